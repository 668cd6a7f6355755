package history

import (
	"database/sql"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

// tier says what a slot holds. statements.sql has the numbers too.
type tier int

const (
	// tierLoose is one second, written as it happens. Once its minute is over, it is packed.
	tierLoose tier = iota
	// tierSeconds is a minute of seconds, compressed together.
	tierSeconds
	tierMinute
	tierHour
)

// floor returns the start of the step that t lies in.
func floor(t time.Time, step time.Duration) time.Time {
	return time.Unix(0, t.UnixNano()/int64(step)*int64(step))
}

// slots returns the frames of the slots that start in [from, to), and their greatest peak.
func (k kind[F]) slots(db session, series int64, t tier, from, to time.Time) (frames []F, peak int64, err error) {
	err = db.query("read slots", []any{series, t, from.Unix(), to.Unix()}, func(rows *sql.Rows) error {
		var slotPeak int64
		var data []byte
		err := rows.Scan(&slotPeak, &data)
		if err == nil && t == tierSeconds {
			data, err = decompress(data)
		}
		if err == nil {
			frames, err = k.decode(frames, data)
		}
		peak = max(peak, slotPeak)
		return err
	})
	return frames, peak, err
}

// rollUp packs one minute's loose seconds, and makes its minute and its hour anew.
// Merged frames keep their peaks, and their sketches give true percentiles.
func (k kind[F]) rollUp(db session, series int64, minute time.Time) error {
	end := minute.Add(time.Minute)
	packed, _, err := k.slots(db, series, tierSeconds, minute, end)
	if err != nil {
		return err
	}
	loose, _, err := k.slots(db, series, tierLoose, minute, end)
	if err != nil || len(loose) == 0 {
		return err
	}
	seconds := overlay(packed, loose)
	var peak int64
	for _, f := range seconds {
		if k.load != nil {
			peak = max(peak, k.load(f))
		}
	}
	if err := db.exec("put slot", series, tierSeconds, minute.Unix(), peak, compress(k.encode(seconds...))); err != nil {
		return err
	}
	if err := db.exec("drop slots", series, tierLoose, end.Unix()); err != nil {
		return err
	}
	if err := db.exec("put slot", series, tierMinute, minute.Unix(), peak, k.encode(k.merge(frame.OverTime, seconds))); err != nil {
		return err
	}
	hour := floor(minute, time.Hour)
	minutes, peak, err := k.slots(db, series, tierMinute, hour, hour.Add(time.Hour))
	if err != nil {
		return err
	}
	return db.exec("put slot", series, tierHour, hour.Unix(), peak, k.encode(k.merge(frame.OverTime, minutes)))
}

// overlay puts newer frames in place of the older ones that they begin before the end of.
func overlay[F frame.Framed](older, newer []F) []F {
	if len(newer) == 0 {
		return older
	}
	start := newer[0].When().Start()
	return append(slices.DeleteFunc(older, func(f F) bool { return f.When().End.Add(-f.When().Span / 2).After(start) }), newer...)
}

// read returns a series' frames within r, merged to step. Where seconds have expired, minutes stand in.
func (k kind[F]) read(db session, series int64, r report.Range, step time.Duration) (frames []F, err error) {
	from, to := floor(r.From, time.Minute), r.To.Add(time.Second)
	add := func(t tier, from, to time.Time) {
		if err == nil {
			var more []F
			more, _, err = k.slots(db, series, t, from, to)
			frames = append(frames, more...)
		}
	}
	switch {
	case step >= time.Hour:
		add(tierHour, floor(from, time.Hour), to)
	case step >= time.Minute:
		add(tierMinute, from, to)
	default:
		var oldest int64
		if err = db.one("oldest slot", []any{series, tierSeconds}, &oldest); oldest == 0 || oldest > to.Unix() {
			oldest = to.Unix()
		}
		add(tierMinute, from, time.Unix(oldest, 0))
		add(tierSeconds, from, to)
	}
	add(tierLoose, from, to)
	slices.SortStableFunc(frames, func(a, b F) int { return a.When().End.Compare(b.When().End) })
	frames = slices.DeleteFunc(frames, func(f F) bool { return !f.When().End.After(r.From) || !f.When().Start().Before(r.To) })
	return frame.Resample([][]F{frames}, step, k.merge), err
}
