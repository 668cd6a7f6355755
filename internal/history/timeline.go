package history

import (
	"context"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

// Timeline returns a subject's frames within r, none finer than its step or a second. Their harm is not assessed.
func (s *Store) Timeline(ctx context.Context, of report.Subject, r report.Range) (t report.Timeline, err error) {
	err = s.read(ctx, func(db *transaction) {
		step := max(r.Step(), time.Second)
		t = readTimeline(db, of, r, step)
		t.Profiles, t.Names = readProfiles(db, of, r, step)
		t.Deploys = readDeploys(db, of.PoolKey, r)
	})
	return t, err
}

// Instances returns up to most of those that served a pool during r, by name, and how many there were. Each has its
// frames, and its profiles by the minute, since only those count each path's holds. A lone instance is not stored apart.
func (s *Store) Instances(ctx context.Context, pool frame.PoolKey, r report.Range, most int) (each map[string]report.Timeline, count int, err error) {
	each = map[string]report.Timeline{}
	err = s.read(ctx, func(db *transaction) {
		names := list[string](db, "list instances", pool.Service, pool.Pool, r.From.Unix(), r.To.Unix())
		for i, name := range names {
			if len(each) == most {
				count = len(names) - i
				break
			}
			of := report.Subject{PoolKey: pool, Instance: name}
			if t := readTimeline(db, of, r, max(r.Step(), time.Second)); len(t.Pool) > 0 {
				t.Profiles, t.Names = readProfiles(db, of, r, max(r.Step(), time.Minute))
				each[name] = t
			}
		}
	})
	return each, count + len(each), err
}

// Usual returns a service's pool during r by the minute: its frames, its profiles with
// each path's counts, and their names. The frames' harm is not assessed.
func (s *Store) Usual(ctx context.Context, pool frame.PoolKey, r report.Range) (t report.Timeline, err error) {
	err = s.read(ctx, func(db *transaction) {
		of := report.Subject{PoolKey: pool}
		id, facts := findSeries(db, seriesKey{poolKind.name, of})
		t.Facts, t.Pool = facts, poolKind.read(db, id, r, time.Minute)
		t.Profiles, t.Names = readProfiles(db, of, r, time.Minute)
	})
	return t, err
}

func readProfiles(db *transaction, of report.Subject, r report.Range, step time.Duration) ([]frame.Profile, frame.Names) {
	id, _ := findSeries(db, seriesKey{profileKind.name, of})
	profiles := profileKind.read(db, id, r, step)
	return profiles, readNames(db, profiles)
}

// readTimeline leaves out the profiles, which cost the most to read.
func readTimeline(db *transaction, of report.Subject, r report.Range, step time.Duration) (t report.Timeline) {
	// open returns the id of the subject's series of a kind, and adds its facts and events to the timeline.
	open := func(kind string) int64 {
		id, facts := findSeries(db, seriesKey{kind, of})
		t.Facts |= facts
		for _, text := range list[[]byte](db, "read events", id, r.From.Unix(), r.To.Unix()) {
			t.Events = append(t.Events, fromJSON[frame.Event](db, text))
		}
		return id
	}
	switch {
	case of.Database != "":
		t.Sessions = sessionsKind.read(db, open(sessionsKind.name), r, step)
	case of.Pool != "":
		t.Pool = poolKind.read(db, open(poolKind.name), r, step)
		t.Gate = gateKind.read(db, open(gateKind.name), r, step)
	default:
		t.Sale = saleKind.read(db, open(saleKind.name), r, step)
	}
	slices.SortStableFunc(t.Events, func(a, b frame.Event) int { return a.At.Compare(b.At) })
	return t
}

// findSeries returns 0, which has no slot or event, if there is no such series.
func findSeries(db *transaction, key seriesKey) (id int64, facts frame.Facts) {
	db.one("find series", key.columns(), &id, &facts)
	return id, facts
}
