package history

import (
	"context"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

// Backfill records reports of the past, beside the present ones. It adds only
// what is later than a pool's history was when it began, so nothing is there twice.
type Backfill struct {
	store    *Store
	recorder *recorder
	had      map[frame.PoolKey]time.Time
	// until is where the present reports take over the frames. It is a whole
	// minute, since a minute that is packed again loses its later frames.
	until time.Time
	now   time.Time
}

// Backfill begins one. Call it before the source's first present report is recorded.
func (s *Store) Backfill(ctx context.Context, now time.Time) (*Backfill, error) {
	b := &Backfill{store: s, had: map[frame.PoolKey]time.Time{}, until: stepStart(now, time.Minute)}
	err := s.read(ctx, func(db *transaction) { b.recorder = loadRecorder(db, s.options, now) })
	if err != nil {
		return nil, err
	}
	b.recorder.captures = nil // They are the present's.
	for key, series := range b.recorder.series {
		series.oldestLoose = 0
		if key.kind == poolKind.name && key.Instance == "" {
			b.had[key.PoolKey] = series.written
		}
	}
	return b, nil
}

// Record writes what is new in a report. Reports come in order of time.
func (b *Backfill) Record(ctx context.Context, past report.Report) error {
	b.now = past.Now
	past.Pools = slices.DeleteFunc(slices.Clone(past.Pools), func(w report.PoolWindow) bool { return !past.Now.After(b.had[w.PoolKey]) })
	if len(past.Pools) == 0 && len(b.recorder.captures) == 0 {
		return nil
	}
	return b.store.change(ctx, func(db *transaction) {
		// A rollup by the present would drop loose seconds, so only whole minutes are written, and packed at once.
		whole := frame.Earlier(stepStart(past.Now, time.Minute), b.until)
		b.recorder.recordFrames(db, &report.Report{Snapshot: past.Within(report.Range{To: whole})})
		b.pack(db, whole)
		b.recorder.recordIncidents(db, &past, b.store.Incidents(), true)
		b.recorder.findings.record(db, &past, true)
		b.recorder.recordDeploys(db, &past)
	})
}

func (b *Backfill) pack(db *transaction, until time.Time) {
	for key, s := range b.recorder.series {
		if s.oldestLoose == 0 {
			continue
		}
		for minute := stepStart(time.Unix(s.oldestLoose, 0), time.Minute); minute.Before(until); minute = minute.Add(time.Minute) {
			rollUps[key.kind](db, s.id, minute)
		}
		// The last slot may be unfinished, but its minute is closed.
		s.oldestLoose = 0
		s.written = until
	}
}

// Capturing reports whether an incident is being written, which takes a report every few seconds.
func (b *Backfill) Capturing() bool { return len(b.recorder.captures) > 0 }

// Finish closes the incidents that are still being written. One whose trouble
// goes on into the present is dropped: the present reports have it.
func (b *Backfill) Finish(ctx context.Context) error {
	return b.store.change(ctx, func(db *transaction) {
		for _, c := range b.recorder.captures {
			if c.Troubled.Equal(b.now) && b.now.After(b.until.Add(-quietTime)) {
				db.changeIncidents("drop incident", c.Incident.ID)
				continue
			}
			if !c.Incident.Until.IsKnown() {
				c.end()
			}
			putIncident(db, c.Incident, nil)
		}
	})
}
