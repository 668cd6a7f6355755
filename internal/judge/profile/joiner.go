// Package profile joins the pools' profiles with the database's view. A probe knows
// only that a caller is blocked on the socket; the view says whether the server runs the
// statement, waits for a lock or its log, or has not got it. A pool that has no
// profile gets one from the view alone.
package profile

import (
	"slices"
	"sync"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

// Joiner keeps the joined profiles, since the view's sessions last only seconds.
// The zero value is ready, and is safe for concurrent use.
type Joiner struct {
	mu    sync.Mutex
	pools map[frame.PoolKey]*pool
}

type pool struct {
	instances map[string]*instance
	// shared stands in for the instances' own looks where their sessions cannot be told apart.
	shared looks
}

type instance struct {
	profiles []frame.Profile
	// names are those that came from the view.
	names frame.Names
	looks looks
}

// Join replaces the profiles of every pool that has a database.
func (j *Joiner) Join(snapshot *report.Snapshot) {
	j.mu.Lock()
	defer j.mu.Unlock()
	pools := map[frame.PoolKey]*pool{}
	for i := range snapshot.Pools {
		w := &snapshot.Pools[i]
		if w.Database == nil {
			continue
		}
		p := j.pools[w.PoolKey]
		if p == nil {
			p = &pool{}
		}
		p.join(w)
		pools[w.PoolKey] = p
	}
	j.pools = pools
}

func (p *pool) join(w *report.PoolWindow) {
	w.Instances = slices.Clone(w.Instances)
	ours := w.Sessions()
	if !ours.ByPID {
		p.shared.catchUp(w.Database, w.Fresh(), ours)
	}
	instances := make(map[string]*instance, len(w.Instances))
	for i := range w.Instances {
		in := &w.Instances[i]
		state := p.instances[in.Instance]
		if state == nil {
			state = &instance{}
		}
		instances[in.Instance] = state
		switch {
		case !in.Facts.Has(frame.FactProfile):
			state.addFromView(w, in, ours)
		case ours.ByPID:
			state.looks.catchUp(w.Database, w.Instances[i:i+1], ours)
			state.addSplit(in, state.looks)
		default:
			state.addSplit(in, p.shared)
		}
	}
	// Only now, since the looks above are compared with what the probes themselves saw.
	for i := range w.Instances {
		in, state := &w.Instances[i], instances[w.Instances[i].Instance]
		if len(in.Frames) > 0 {
			state.profiles = frame.After(state.profiles, in.Frames[0].Start())
		}
		if in.Coarsened() {
			state.profiles = frame.Thinned(state.profiles)
		}
		in.Profiles, in.Names = slices.Clip(state.profiles), in.Names.With(state.names)
	}
	p.keepDeparted(w, instances)
	p.instances = instances
}

// keepDeparted gives those that have left their joined profiles, or their past would change as they go.
func (p *pool) keepDeparted(w *report.PoolWindow, instances map[string]*instance) {
	w.Departed = slices.Clone(w.Departed)
	for i := range w.Departed {
		in := &w.Departed[i]
		state := p.instances[in.Instance]
		if state == nil || len(in.Frames) == 0 || instances[in.Instance] != nil {
			continue
		}
		state.addSplit(in, state.looks)
		state.profiles = frame.After(state.profiles, in.Frames[0].Start())
		in.Profiles, in.Names = slices.Clip(state.profiles), in.Names.With(state.names)
		instances[in.Instance] = state
	}
}

func (s *instance) end() time.Time {
	if len(s.profiles) == 0 {
		return time.Time{}
	}
	return s.profiles[len(s.profiles)-1].End
}

func (s *instance) addSplit(in *report.InstanceWindow, seen looks) {
	for _, p := range frame.After(in.Profiles, s.end()) {
		split, statements := seen.around(p.End).split(p, in.Names)
		s.add(split, frame.Names{Statements: statements})
	}
}

// addFromView makes a profile of each new sample, by role and application. Held connections that the server sees as idle are not in it.
func (s *instance) addFromView(w *report.PoolWindow, in *report.InstanceWindow, ours report.PoolSessions) {
	for _, sample := range frame.After(w.Database.Samples, s.end()) {
		if in.Stale || !usable(sample) {
			continue
		}
		share, isOurs := float32(1), ours.On(*in)
		if !ours.ByPID {
			share = shareOf(w, in)
		}
		var b frame.ProfileBuilder
		names := frame.Names{Paths: map[frame.ID]frame.Path{}, Statements: map[frame.ID]string{}}
		for i := range sample.Sessions {
			session := &sample.Sessions[i]
			if session.State == report.SessionIdle || !isOurs(session) {
				continue
			}
			path := frame.Path{Route: frame.FitName(session.Client())}
			key := frame.RowKey{Path: path.ID(), Statement: frame.IDOf(session.Statement), Doing: session.Doing()}
			names.Paths[key.Path], names.Statements[key.Statement] = path, session.Statement
			b.AddRow(key, share)
		}
		s.add(frame.Profile{Period: sample.Period, Rows: b.Rows(frame.MaxProfileRows)}, names)
	}
}

// shareOf is the instance's part of the connections that the pool holds now.
func shareOf(w *report.PoolWindow, in *report.InstanceWindow) float32 {
	const idle = 0.01 // so that idle instances share alike
	held := func(in report.InstanceWindow) float32 {
		latest, _ := in.Latest()
		return latest.Active.Mean + idle
	}
	var all float32
	for _, peer := range w.Fresh() {
		all += held(peer)
	}
	return held(*in) / max(all, held(*in))
}

// add only ever appends, since earlier snapshots share the profiles.
func (s *instance) add(p frame.Profile, names frame.Names) {
	s.profiles = append(s.profiles, p)
	s.names = s.names.Extended(names, s.profiles)
}

func usable(sample report.DatabaseSample) bool {
	return sample.Complete() && sample.Counts[report.SessionHidden] == 0
}
