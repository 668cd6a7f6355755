package history

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

// maxWindowFrames bounds a window read from history, over all its instances; a longer one is coarser.
const maxWindowFrames = 40_000

// snapshotOf returns a range of a pool: from the report if that holds it all, else from history.
func (s *Store) snapshotOf(ctx context.Context, live report.PoolWindow, rep *report.Report, r report.Range) (kept report.Snapshot, err error) {
	live = withDeparted(live, r.From)
	kept = framesOf(live, rep, r)
	profiled := live
	if live.Database != nil {
		d := *live.Database
		d.Samples = withoutSessions(frame.Between(d.Samples, r.From, r.To))
		kept.Databases = []report.Database{d}
	}
	if extent(live).From.After(r.From.Add(time.Second)) {
		var stored report.PoolWindow
		err = s.read(ctx, func(db *transaction) { stored = readWindow(db, live, r, true) })
		// History adds nothing while the dashboard is younger than the report's frames.
		if len(stored.Instances) > 0 && extent(stored).From.Before(extent(live).From.Add(-time.Second)) {
			kept = report.Snapshot{Pools: []report.PoolWindow{stored}}
			profiled = stored
			if stored.Database != nil {
				kept.Databases = []report.Database{*stored.Database}
			}
		}
	}
	w := &kept.Pools[0]
	names := addProfiles(w, profiled, report.Range{From: r.From, To: frame.Later(r.To, w.LastEnd())})
	w.Instances = slices.DeleteFunc(w.Instances, func(in report.InstanceWindow) bool { return len(in.Frames) == 0 })
	*w = withNames(*w, names)
	if err == nil && len(w.Instances) == 0 {
		err = errors.New("the pool has no data in that range")
	}
	w.Now = w.LastEnd()
	kept.Now = w.Now
	return kept, err
}

// readWindow returns a pool as it was during r, with no instance if nothing is
// stored. The maximum and the permits are those of the time; live lends the rest.
func readWindow(db *transaction, live report.PoolWindow, r report.Range, withProfiles bool) report.PoolWindow {
	w := report.PoolWindow{PoolKey: live.PoolKey, WaitBudget: live.WaitBudget, Expected: live.Expected, Surge: live.Surge, Path: live.Path}
	names := list[string](db, "list instances", live.Service, live.Pool, r.From.Unix(), r.To.Unix())
	if len(names) == 0 {
		names = []string{""}
	}
	step := time.Second
	if r.Length()/step*time.Duration(len(names)) > maxWindowFrames {
		step = r.Step()
	}
	for _, name := range names {
		of := report.Subject{PoolKey: live.PoolKey, Instance: name}
		t := readTimeline(db, of, r, step)
		if withProfiles {
			t.Profiles, t.Names = readProfiles(db, of, r, step)
		}
		if len(t.Pool) > 0 {
			w.Instances = append(w.Instances, instanceOf(name, t, live.Instances[0]))
		}
	}
	w.Now, w.Deploys = w.LastEnd(), readDeploys(db, live.PoolKey, r)
	w.Assess()
	if live.Database != nil {
		d := *live.Database
		d.Samples = readTimeline(db, report.Subject{Database: d.Name()}, r, step).Sessions
		w.Database = &d
	}
	return w
}

func instanceOf(name string, t report.Timeline, like report.InstanceWindow) report.InstanceWindow {
	last := t.Pool[len(t.Pool)-1]
	in := report.InstanceWindow{
		Presence: report.Presence{Instance: cmp.Or(name, like.Instance), Resolution: max(t.Pool[len(t.Pool)/2].Span, time.Second), LastSeen: last.End},
		PoolFeed: frame.PoolFeed{PoolStatus: like.PoolStatus, Frames: t.Pool, Events: t.Events, Profiles: t.Profiles, Names: t.Names},
	}
	in.Facts = t.Facts
	in.Callers, in.Conns = frame.Callers{}, nil
	if last.Limit > 0 {
		in.Settings.Max = frame.Known(int(last.Limit))
	}
	if len(t.Gate) > 0 {
		gate := frame.GateFeed{GateStatus: frame.GateStatus{Name: "gate", Pool: like.Name}, Frames: t.Gate}
		if len(like.Gates) > 0 {
			gate.GateStatus = like.Gates[0].GateStatus
		}
		gate.Permits = int(t.Gate[len(t.Gate)-1].Permits)
		if !gate.Adaptive {
			gate.Own = gate.Permits
		}
		in.Gates = []frame.GateFeed{gate}
	}
	return in
}
