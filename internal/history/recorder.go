package history

import (
	"database/sql"
	"encoding/json"
	"errors"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

const (
	// packDelay is how long after its end a minute is left open for late frames.
	packDelay = 10 * time.Second
	// packsAtOnce spreads a large fleet's rollups over the minute, so that no write is held up.
	packsAtOnce = 250
)

// recorder is how far the writing has got. All of it can be read back from the database.
type recorder struct {
	options  Options
	series   map[seriesKey]*series
	captures []*capture
	expired  time.Time
	// judged is the time of the last report that was searched for incidents.
	judged time.Time
}

type seriesKey struct {
	kind string
	report.Subject
}

func (k seriesKey) columns() []any { return []any{k.kind, k.Service, k.Pool, k.Instance, k.Database} }

type series struct {
	id    int64
	facts frame.Facts
	// Slots that end by written are final. oldestLoose is 0 when all are packed.
	written     time.Time
	oldestLoose int64
}

var rollUps = map[string]func(session, int64, time.Time) error{
	poolKind.name: poolKind.rollUp, gateKind.name: gateKind.rollUp, saleKind.name: saleKind.rollUp, sessionsKind.name: sessionsKind.rollUp,
}

func loadRecorder(db session, options Options, now time.Time) (*recorder, error) {
	r := &recorder{options: options, series: map[seriesKey]*series{}, expired: now}
	err := db.query("list series", nil, func(rows *sql.Rows) error {
		var key seriesKey
		var s series
		var written int64
		err := rows.Scan(&s.id, &key.kind, &key.Service, &key.Pool, &key.Instance, &key.Database, &s.facts, &s.oldestLoose, &written)
		if err != nil || rollUps[key.kind] == nil {
			return errors.Join(errUnreadable, err)
		}
		s.written = time.Unix(written, 0)
		r.series[key] = &s
		return nil
	})
	if err == nil {
		r.captures, err = loadCaptures(db, now)
	}
	return r, err
}

// record reports whether the incidents changed.
func (r *recorder) record(db session, rep *report.Report, known []report.Incident) (bool, error) {
	if err := r.recordFrames(db, rep); err != nil {
		return false, err
	}
	changed, err := r.recordIncidents(db, rep, known)
	if err == nil {
		err = r.pack(db, rep.Now)
	}
	if err == nil && rep.Now.Sub(r.expired) >= expireInterval {
		changed, r.expired, err = true, rep.Now, r.expire(db, rep.Now)
	}
	return changed, err
}

func (r *recorder) recordFrames(db session, rep *report.Report) error {
	for _, w := range rep.Pools {
		if err := r.recordPool(db, report.Subject{PoolKey: w.PoolKey}, w); err != nil {
			return err
		}
		// A lone instance is the whole service.
		for i := 0; i < len(w.Instances) && len(w.Instances) > 1; i++ {
			one := w
			one.Instances = w.Instances[i : i+1]
			if err := r.recordPool(db, report.Subject{PoolKey: w.PoolKey, Instance: w.Instances[i].Instance}, one); err != nil {
				return err
			}
		}
	}
	for _, w := range rep.Sales {
		n := news[frame.SaleFrame]{of: report.Subject{PoolKey: frame.PoolKey{Service: w.Service}}}
		for _, in := range w.Instances {
			n.add(in.Presence, in.Frames, in.Events)
		}
		if err := saleKind.write(db, r, n); err != nil {
			return err
		}
	}
	for _, d := range rep.Databases {
		n := news[report.DatabaseSample]{of: report.Subject{Database: d.Name()}}
		n.add(report.Presence{Stale: d.Silent(rep.Now)}, d.Samples, nil)
		if err := sessionsKind.write(db, r, n); err != nil {
			return err
		}
	}
	return nil
}

func (r *recorder) recordPool(db session, of report.Subject, w report.PoolWindow) error {
	pools, gates := news[frame.PoolFrame]{of: of, facts: w.Facts()}, news[frame.GateFrame]{of: of}
	for _, in := range w.Instances {
		pools.add(in.Presence, in.Frames, in.Events)
		for _, gate := range in.Gates {
			gates.add(in.Presence, gate.Frames, gate.Events)
		}
	}
	if err := poolKind.write(db, r, pools); err != nil {
		return err
	}
	return gateKind.write(db, r, gates)
}

// news is what a report holds of one series, from each of its instances.
type news[F frame.Framed] struct {
	of     report.Subject
	facts  frame.Facts
	frames [][]F
	events [][]frame.Event
	step   time.Duration
	// settled is how far every live instance has reported, and latest how far any has.
	settled, latest time.Time
}

func (n *news[F]) add(from report.Presence, frames []F, events []frame.Event) {
	if len(frames) == 0 {
		return
	}
	n.frames, n.events = append(n.frames, frames), append(n.events, events)
	n.step = max(n.step, time.Second, from.Resolution.Round(time.Second))
	end := frames[len(frames)-1].When().End
	if end.After(n.latest) {
		n.latest = end
	}
	if !from.Stale && (n.settled.IsZero() || end.Before(n.settled)) {
		n.settled = end
	}
}

// write stores every slot that is not final yet, so an unfinished one is written again next time.
func (k kind[F]) write(db session, r *recorder, n news[F]) error {
	if len(n.frames) == 0 {
		return nil
	}
	s, err := r.find(db, seriesKey{k.name, n.of}, n.facts)
	if err != nil {
		return err
	}
	for i, frames := range n.frames {
		n.frames[i] = frame.Between(frames, s.written, n.latest)
	}
	for _, f := range frame.Resample(n.frames, n.step, k.merge) {
		at := floor(f.When().End.Add(-1), n.step).Unix()
		if err := db.exec("put slot", s.id, tierLoose, at, 0, k.encode(f)); err != nil {
			return err
		}
		if s.oldestLoose == 0 || at < s.oldestLoose {
			s.oldestLoose = at
		}
	}
	if err := writeEvents(db, s, n.events); err != nil {
		return err
	}
	final := n.latest
	if !n.settled.IsZero() {
		final = floor(n.settled, n.step)
	}
	if final.After(s.written) {
		s.written = final
	}
	return nil
}

func writeEvents(db session, s *series, instances [][]frame.Event) error {
	for _, events := range instances {
		for _, event := range events {
			if !event.IsLandmark() || event.At.Before(s.written.Add(-packDelay)) {
				continue
			}
			text, err := json.Marshal(event)
			if err == nil {
				err = db.exec("put event", s.id, event.At.Unix(), string(text))
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *recorder) find(db session, key seriesKey, facts frame.Facts) (*series, error) {
	s := r.series[key]
	if s != nil && s.facts == facts {
		return s, nil
	}
	if s == nil {
		s = &series{}
		r.series[key] = s
	}
	s.facts = facts
	return s, db.one("put series", append(key.columns(), facts), &s.id)
}

// pack rolls up the minutes that are over.
func (r *recorder) pack(db session, now time.Time) error {
	over, budget := floor(now.Add(-packDelay), time.Minute).Unix(), packsAtOnce
	for key, s := range r.series {
		for ; s.oldestLoose != 0 && s.oldestLoose < over && budget > 0; budget-- {
			if err := rollUps[key.kind](db, s.id, floor(time.Unix(s.oldestLoose, 0), time.Minute)); err != nil {
				return err
			}
			if err := db.one("oldest slot", []any{s.id, tierLoose}, &s.oldestLoose); err != nil {
				return err
			}
		}
	}
	return nil
}
