package history

import (
	"context"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

// Findings returns those of a pool that overlap r, latest first, each as it was worded at its worst.
// All have an end: that of one which goes on is when it was last stored.
func (s *Store) Findings(ctx context.Context, pool frame.PoolKey, r report.Range) (findings []report.KeptFinding, err error) {
	err = s.read(ctx, func(db *transaction) {
		for _, text := range list[[]byte](db, "read findings", pool.Service, pool.Pool, r.From.UnixMilli(), r.To.UnixMilli()) {
			findings = append(findings, fromJSON[report.KeptFinding](db, text))
		}
	})
	return findings, err
}

type findingKey struct {
	frame.PoolKey
	cause report.Cause
}

// openFinding is an active finding, as far as it has been followed.
type openFinding struct {
	report.KeptFinding
	// harmed counts the callers who were harmed at the moment whose words are kept.
	harmed       int64
	seen, stored time.Time
}

// findingLog stores each finding as it begins and ends, and in turns meanwhile.
type findingLog struct {
	open map[findingKey]*openFinding
	// ended has the start of each that is still listed in the reports, and needs no further write.
	ended map[endedFinding]bool
}

type endedFinding struct {
	findingKey
	since int64
}

func (l *findingLog) record(db *transaction, rep *report.Report, storeAll bool) {
	if len(rep.Findings)+len(l.open) == 0 {
		return
	}
	if l.open == nil {
		l.open = map[findingKey]*openFinding{}
	}
	l.recordEnded(db, rep)
	windows := make(map[frame.PoolKey]*report.PoolWindow, len(rep.Pools))
	for i := range rep.Pools {
		windows[rep.Pools[i].PoolKey] = &rep.Pools[i]
	}
	for _, f := range rep.Findings {
		if f.Active() {
			l.follow(db, f, windows[f.PoolKey], rep.Now)
		}
	}
	rest := restAmong(len(l.open))
	for key, o := range l.open {
		// One that a better explanation replaced is in no report, and alerts may have linked to it.
		gone := !o.seen.Equal(rep.Now)
		if gone || storeAll || rep.Now.Sub(o.stored) >= rest {
			o.store(db, o.seen)
		}
		if gone {
			delete(l.open, key)
		}
	}
}

func (l *findingLog) recordEnded(db *transaction, rep *report.Report) {
	ended := make(map[endedFinding]bool, len(l.ended))
	for _, f := range rep.Findings {
		until, over := f.Until.Get()
		if !over {
			continue
		}
		key := endedFinding{findingKey{f.PoolKey, f.Cause}, f.Since.UnixMilli()}
		ended[key] = true
		if l.ended[key] {
			continue
		}
		o := l.open[key.findingKey]
		if o != nil && !o.Since.After(until) && !f.Since.After(o.seen) {
			o.begin(db, f.Since)
			delete(l.open, key.findingKey)
		} else {
			o = &openFinding{KeptFinding: report.KeptFinding{Finding: f}}
		}
		o.store(db, until)
	}
	l.ended = ended
}

// follow takes the finding's words and blockers if this is the worst moment so far that shows its cause. w is nil for a pool that has gone.
func (l *findingLog) follow(db *transaction, f report.Finding, w *report.PoolWindow, now time.Time) {
	key := findingKey{f.PoolKey, f.Cause}
	o := l.open[key]
	if o == nil {
		o = &openFinding{KeptFinding: report.KeptFinding{Finding: f}}
		l.open[key] = o
	}
	o.seen = now
	o.begin(db, f.Since)
	if w == nil {
		return
	}
	harmed := harmedNow(w)
	worse := harmed >= o.harmed && !f.Faded
	if worse {
		f.Since = o.Since
		o.Finding, o.harmed = f, harmed
	}
	if worse || len(o.Blockers) == 0 {
		if blockers := w.Blockers(); len(blockers) > 0 {
			o.Blockers = blockers
		}
	}
}

func harmedNow(w *report.PoolWindow) (harmed int64) {
	for i := range w.Instances {
		frames := w.Instances[i].Recent(writeInterval)
		for j := range frames {
			harmed += frames[j].Harm.Harmed()
		}
	}
	return harmed
}

// begin moves the finding's start, since diagnosis may find that it began earlier.
func (o *openFinding) begin(db *transaction, since time.Time) {
	if since.Before(o.Since) {
		db.exec("drop finding", o.Service, o.Pool, o.Cause, o.Since.UnixMilli())
		o.Since, o.stored = since, time.Time{}
	}
}

func (o *openFinding) store(db *transaction, until time.Time) {
	kept := o.KeptFinding
	kept.Until, o.stored = frame.Known(until), until
	db.exec("put finding", o.Service, o.Pool, o.Cause, o.Since.UnixMilli(), until.UnixMilli(), string(db.toJSON(kept)))
}
