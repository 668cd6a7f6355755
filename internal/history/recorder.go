package history

import (
	"cmp"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

const (
	// packDelay is how long after its end a minute is left open for late frames.
	packDelay = 10 * time.Second
	// latestFound is how much of a new instance's past is added to its service's. A report holds more.
	latestFound = time.Minute
	// A large fleet's rollups are spread over the minute, so that no write is held up: each
	// takes packsAtOnce, or as many as gets all done in packWrites.
	packsAtOnce, packWrites = 100, 45
	// A write takes the frames of about instancesAtOnce instances, or of as many as gets round all in
	// mostTurns writes. Several seconds of a pool cost little more than one.
	instancesAtOnce, mostTurns = 500, 8
)

// recorder is how far the writing has got. All of it can be read back from the database.
type recorder struct {
	options  Options
	loaded   time.Time
	series   map[seriesKey]*series
	captures []*capture
	findings findingLog
	// deploys are each pool's as they were last written. Like named, it only saves writes.
	deploys map[frame.PoolKey][]report.Deploy
	// named has the hour for which each name was last written. It only saves writes.
	named        map[nameKey]int64
	namesExpired time.Time
	expired      time.Time
	// searched is the time of the last report that was searched for incidents.
	searched time.Time
	// livesLeft is how many more closed connections this write may store.
	livesLeft int
	// writes counts the reports that it has taken.
	writes int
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
	written                  time.Time
	oldestLoose, newestLoose int64
	// conns has those that each instance of a whole service had open at the last write.
	conns map[string][]frame.Conn
}

var rollUps = map[string]func(*transaction, int64, time.Time){
	poolKind.name: poolKind.rollUp, gateKind.name: gateKind.rollUp, saleKind.name: saleKind.rollUp, sessionsKind.name: sessionsKind.rollUp,
	profileKind.name: profileKind.rollUp,
}

func loadRecorder(db *transaction, options Options, now time.Time) *recorder {
	r := &recorder{options: options, loaded: now, series: map[seriesKey]*series{}, named: map[nameKey]int64{}, expired: now}
	var key seriesKey
	var s series
	var written int64
	columns := []any{&s.id, &key.kind, &key.Service, &key.Pool, &key.Instance, &key.Database, &s.facts, &s.oldestLoose, &written}
	db.each("list series", nil, columns, func() {
		if rollUps[key.kind] == nil {
			db.note(errUnreadable)
			return
		}
		s.written, s.newestLoose = time.Unix(written, 0), written
		r.series[key] = new(s)
	})
	r.captures = loadCaptures(db, now)
	return r
}

// record writes a report: all that is new in it if it is the last, and otherwise what has its turn.
func (r *recorder) record(db *transaction, rep *report.Report, known []report.Incident, last bool) {
	due := *rep
	if !last {
		due.Pools = r.takeTurn(rep.Pools)
	}
	r.recordFrames(db, &due)
	r.recordIncidents(db, rep, known, last)
	r.findings.record(db, rep, last)
	r.recordDeploys(db, rep)
	r.pack(db, rep.Now)
	if rep.Now.Sub(r.expired) >= expireInterval {
		r.expire(db, rep.Now)
		r.expired = rep.Now
	}
}

// takeTurn returns the pools whose frames are written now. Neighbours go together, since they share pages.
func (r *recorder) takeTurn(pools []report.PoolWindow) []report.PoolWindow {
	instances := 0
	for i := range pools {
		instances += len(pools[i].Instances)
	}
	turns := min(mostTurns, 1+(instances-1)/instancesAtOnce)
	r.writes++
	turn := r.writes % turns
	return pools[len(pools)*turn/turns : len(pools)*(turn+1)/turns]
}

func (r *recorder) recordFrames(db *transaction, rep *report.Report) {
	r.livesLeft = livesAtOnce
	for _, w := range rep.Pools {
		var written time.Time
		if s := r.series[seriesKey{poolKind.name, report.Subject{PoolKey: w.PoolKey}}]; s != nil {
			written = s.written
		}
		// A lone instance is the whole service.
		if served := w.Served(); len(served) > 1 {
			for i, in := range served {
				one, of := w, report.Subject{PoolKey: w.PoolKey, Instance: in.Instance}
				one.Instances, one.Departed = served[i:i+1], nil
				if r.series[seriesKey{poolKind.name, of}] == nil && len(in.Frames) > 0 {
					r.reopen(w, in.Frames[0].Start())
				}
				r.recordPool(db, of, one)
			}
		}
		r.recordPool(db, report.Subject{PoolKey: w.PoolKey}, w)
		r.recordLives(db, w, written)
	}
	for _, w := range rep.Sales {
		n := seriesUpdate[frame.SaleFrame]{of: report.Subject{PoolKey: frame.PoolKey{Service: w.Service}}}
		for _, in := range w.Served() {
			n.add(in.Presence, in.Frames, in.Events)
		}
		saleKind.write(db, r, n)
	}
	for _, d := range rep.Databases {
		n := seriesUpdate[report.DatabaseSample]{of: report.Subject{Database: d.Name()}}
		n.add(report.Presence{Stale: d.Silent(rep.Now)}, d.Samples, nil)
		sessionsKind.write(db, r, n)
	}
}

// reopen has the whole service written again since an instance began that was found only later.
func (r *recorder) reopen(w report.PoolWindow, since time.Time) {
	step := max(time.Second, w.Step().Round(time.Second))
	// Those that left before this recorder began are in history alone, and must not be written over.
	since = stepStart(frame.Later(since, frame.Later(w.Now.Add(-latestFound), r.loaded.Add(step))), step)
	for _, name := range []string{poolKind.name, gateKind.name, profileKind.name} {
		if s := r.series[seriesKey{name, report.Subject{PoolKey: w.PoolKey}}]; s != nil && s.written.After(since) {
			s.written = since
		}
	}
}

func (r *recorder) recordPool(db *transaction, of report.Subject, w report.PoolWindow) {
	pools := seriesUpdate[frame.PoolFrame]{of: of, facts: w.Facts()}
	gates := seriesUpdate[frame.GateFrame]{of: of}
	profiles := seriesUpdate[frame.Profile]{of: of}
	var written time.Time
	if s := r.series[seriesKey{profileKind.name, of}]; s != nil {
		written = s.written
	}
	for _, in := range w.Served() {
		pools.add(in.Presence, in.Frames, in.Events)
		// Among many probes, only the whole service's profiles are kept: they are most of history's work and size.
		if of.Instance == "" || !in.Coarsened() {
			profiles.add(in.Presence, in.Profiles, nil)
			r.putNames(db, in.Names, frame.After(in.Profiles, written))
		}
		for _, gate := range in.Gates {
			gates.add(in.Presence, gate.Frames, gate.Events)
		}
	}
	poolKind.write(db, r, pools)
	gateKind.write(db, r, gates)
	profileKind.write(db, r, profiles)
}

// seriesUpdate is what a report holds of one series, from each of its instances.
type seriesUpdate[F frame.Framed] struct {
	of     report.Subject
	facts  frame.Facts
	frames [][]F
	events [][]frame.Event
	// resolution is that of the coarsest instance, and step that of the slots.
	resolution, step time.Duration
	// fromAll is how far every live instance has reported, and fromAny how far any has.
	fromAll, fromAny time.Time
}

func (n *seriesUpdate[F]) add(from report.Presence, frames []F, events []frame.Event) {
	if len(frames) == 0 {
		return
	}
	n.frames = append(n.frames, frames)
	n.events = append(n.events, events)
	n.resolution = max(n.resolution, frame.FrameLength, from.Resolution)
	n.step = max(n.step, time.Second, from.Resolution.Round(time.Second))
	end := frames[len(frames)-1].When().End
	n.fromAny = frame.Later(n.fromAny, end)
	if !from.Stale || from.Behind {
		n.fromAll = frame.Earlier(n.fromAll, end)
	}
}

// write stores every slot that is not final yet, so an unfinished one is written again next time.
func (k kind[F]) write(db *transaction, r *recorder, n seriesUpdate[F]) {
	if len(n.frames) == 0 {
		return
	}
	s := r.putSeries(db, seriesKey{k.name, n.of}, n.facts)
	final := n.fromAny
	if !n.fromAll.IsZero() {
		final = stepStart(n.fromAll, n.step)
	}
	if !k.peaksAddUp {
		n.resolution = n.step
	}
	k.putLoose(db, s, frame.AddUp(n.frames, s.written, n.fromAny, n.resolution, n.step, k.merge), n.step, final)
	for _, events := range n.events {
		for _, event := range events {
			if event.IsLandmark() && !event.At.Before(s.written.Add(-packDelay)) {
				db.exec("put event", s.id, event.At.Unix(), string(db.toJSON(event)))
			}
		}
	}
	s.written = frame.Later(s.written, final)
}

// putLoose stores frames of one step each. Those of a minute that are final, and later than any slot so far, share a slot.
func (k kind[F]) putLoose(db *transaction, s *series, frames []F, step time.Duration, final time.Time) {
	for len(frames) > 0 {
		at, n := stepStart(frames[0].When().End.Add(-1), step), 1
		if at.Unix() >= s.newestLoose {
			until := frame.Earlier(final, stepStart(at, time.Minute).Add(time.Minute))
			n = max(1, len(frames)-len(frame.After(frames, until)))
		}
		db.exec("put slot", s.id, tierLoose, at.Unix(), 0, k.encode(frames[:n]...))
		s.oldestLoose, s.newestLoose = min(cmp.Or(s.oldestLoose, at.Unix()), at.Unix()), max(s.newestLoose, at.Unix())
		frames = frames[n:]
	}
}

// putSeries returns a series, and stores it if it is new or its facts are.
func (r *recorder) putSeries(db *transaction, key seriesKey, facts frame.Facts) *series {
	if r.series[key] == nil {
		r.series[key] = &series{}
	}
	s := r.series[key]
	if s.id == 0 || s.facts != facts {
		s.facts = facts
		s.id = integer(db, "put series", append(key.columns(), facts)...)
	}
	return s
}

// pack rolls up the minutes that are over.
func (r *recorder) pack(db *transaction, now time.Time) {
	over := stepStart(now.Add(-packDelay), time.Minute).Unix()
	packs, most := 0, max(packsAtOnce, len(r.series)/packWrites)
	for key, s := range r.series {
		for ; s.oldestLoose != 0 && s.oldestLoose < over && packs < most; packs++ {
			rollUps[key.kind](db, s.id, stepStart(time.Unix(s.oldestLoose, 0), time.Minute))
			s.oldestLoose = integer(db, "oldest slot", s.id, tierLoose)
		}
	}
}
