package advise

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

const (
	// maxRoutes are measured apart in one window. The rest are one more.
	maxRoutes = 24
	// lockedShare of a step's lock waits, or of the excess of the most contended route, makes a route hot.
	lockedShare = 0.3
)

// profiles is a window's routes, step by step, the busiest first.
type profiles []*routeSeries

type routeSeries struct {
	name string
	path frame.ID
	// gate is the one that it was seen behind.
	gate   string
	points []point
}

// profilesOf splits the pool's steps by route. It is empty unless a probe counts each route's callers.
func profilesOf(w *report.PoolWindow, whole []point, step time.Duration) profiles {
	if len(whole) == 0 || !w.Facts().Has(frame.FactProfile) {
		return nil
	}
	steps := stepsOf(whole, step)
	all, byPath := seriesByPath(w, whole)
	for i := range w.Instances {
		for _, profile := range frame.After(w.Instances[i].Profiles, whole[0].Start()) {
			for at, share := range steps.within(profile.Period) {
				for _, use := range profile.Paths {
					p := &byPath[use.Path].points[at]
					p.came += share.of(use.Attempts)
					p.holds += share.of(use.Released)
					p.held += time.Duration(share.of(int64(use.Hold)))
				}
				for _, row := range profile.Rows {
					p, connections := &cmp.Or(byPath[row.Path], all[len(all)-1]).points[at], float64(row.Connections)*share.ofStep
					p.active += connections
					switch row.Doing {
					case frame.DoingLock:
						p.lockWaits += connections
					case frame.DoingRunning, frame.DoingCommit, frame.DoingIdleInTransaction:
						p.working += connections
					default:
					}
				}
			}
		}
	}
	all.finish(whole)
	all.addRefused(w, steps)
	return all
}

// seriesByPath makes an empty series for each of the busiest routes, and a last one for the rest.
func seriesByPath(w *report.PoolWindow, whole []point) (profiles, map[frame.ID]*routeSeries) {
	held := map[frame.ID]time.Duration{}
	for i := range w.Instances {
		for _, profile := range frame.After(w.Instances[i].Profiles, whole[0].Start()) {
			for _, use := range profile.Paths {
				held[use.Path] += use.Hold
			}
		}
	}
	titleOf := report.Timeline{Names: w.Names()}.Titles()
	total := map[string]time.Duration{}
	for id, d := range held {
		total[titleOf(id)] += d
	}
	delete(total, frame.OtherPaths)
	names := slices.SortedFunc(maps.Keys(total), func(a, b string) int { return cmp.Or(cmp.Compare(total[b], total[a]), cmp.Compare(a, b)) })
	names = append(names[:min(len(names), maxRoutes)], frame.OtherPaths)

	all, byPath := make(profiles, len(names)), map[frame.ID]*routeSeries{}
	for i, name := range names {
		all[i] = &routeSeries{name: name, points: emptyLike(whole)}
	}
	rest := all[len(all)-1]
	for _, id := range slices.Sorted(maps.Keys(held)) {
		s, _ := find(all, func(s *routeSeries) bool { return s.name == titleOf(id) })
		byPath[id] = cmp.Or(s, rest)
		if s != nil && s != rest && (s.path == 0 || held[id] > held[s.path]) {
			s.path = id
		}
	}
	for i := range w.Instances {
		for _, gate := range w.Instances[i].Gates {
			for _, id := range gate.Paths {
				if s := byPath[id]; s != nil && s != rest {
					s.gate = gate.Name
				}
			}
		}
	}
	return all, byPath
}

// finish shares out what is known only of the whole pool.
func (all profiles) finish(whole []point) {
	for at, pool := range whole {
		var lockWaits float64
		for _, s := range all {
			lockWaits += s.points[at].lockWaits
		}
		for _, s := range all {
			p := &s.points[at]
			p.done = p.holds - p.holds*(pool.holds-min(pool.holds, pool.done))/max(1, pool.holds)
			if pool.lockWaits > 0 {
				p.working = min(p.working, pool.working)
			}
			mostlyLocked := p.lockWaits > max(1, p.active/2)
			p.locked = mostlyLocked || pool.locked && lockWaits > 0 && p.lockWaits >= lockedShare*lockWaits
			// A step in which the view saw no lock says nothing of whose it is.
			if pool.locked && lockWaits == 0 && at > 0 {
				p.locked = s.points[at-1].locked
			}
		}
	}
}

// addRefused gives each gate's routes the callers that it turned away, by their shares of those that it let in.
func (all profiles) addRefused(w *report.PoolWindow, steps steps) {
	for _, name := range w.GateNames() {
		gate := gateSeries(w, name, steps)
		admitted := sumOf(gate)
		for _, s := range all {
			if s.gate != name {
				continue
			}
			perPermit := float64(sumOf(s.points).came) / float64(max(1, admitted.came-admitted.refused))
			for at, g := range gate {
				s.points[at].came += int64(perPermit*float64(g.refused) + 0.5)
				s.points[at].shed = g.shed
			}
		}
	}
}

// routes measures each. Those that only slowed down beside a hot one get no knee.
func (all profiles) routes(whole Route) (routes []Route) {
	var worst float64
	for _, s := range all {
		r := routeOf(where(s.points, showsDemand), whole.Hold)
		r.Name, r.Path = s.name, s.path
		// A route's few holds in a step are too much luck to show contention, unless calm ones say what is usual.
		if r.Knee != nil && !r.Knee.Locked && r.CalmHolds < fewestHolds && r.Knee.Throughput*frame.FrameLength.Seconds() < fewestHolds {
			r.Knee = nil
		}
		// Nor is the quickest hold in a rush an uncontended one. The pool's calm is a better guide, and gave the pool's knee.
		if r.Knee != nil && !r.Knee.Locked && r.CalmHolds < fewestHolds && whole.Knee != nil {
			r.Knee.Knee = whole.Knee.Knee
		}
		if r.Knee != nil {
			worst = max(worst, r.Knee.Excess)
		}
		if r.Peak.Callers > 0 {
			routes = append(routes, r)
		}
	}
	for i, r := range routes {
		if r.Knee != nil && (r.Knee.Excess < lockedShare*worst || r.Name == frame.OtherPaths && len(routes) > 1) {
			routes[i].Knee = nil
		}
	}
	// Without call sites or names there is one path, which is the whole pool.
	if len(routes) == 1 && routes[0].Name == frame.OtherPaths {
		return nil
	}
	slices.SortFunc(routes, busiestFirst)
	return routes
}

func gatesOf(w *report.PoolWindow, whole []point, step time.Duration, all profiles) (gates []GateLoad) {
	for _, name := range w.GateNames() {
		g, points := GateLoad{Since: w.Now}, gateSeries(w, name, stepsOf(whole, step))
		for i := range w.Instances {
			if gate := gateOn(&w.Instances[i], name); len(gate.Frames) > 0 {
				g.Since = frame.Earlier(g.Since, gate.Frames[0].Start())
			}
		}
		for _, s := range all {
			if s.gate == name {
				g.Routes = append(g.Routes, s.name)
				for at := range points {
					points[at].locked = points[at].locked || s.points[at].locked
				}
			}
		}
		g.Route = routeOf(where(points, showsDemand), 0)
		g.Name, g.Knee = name, nil
		slices.Sort(g.Routes)
		gates = append(gates, g)
	}
	return gates
}

func gateSeries(w *report.PoolWindow, name string, steps steps) []point {
	points := emptyLike(steps.whole)
	for i := range w.Instances {
		gate := gateOn(&w.Instances[i], name)
		for j := range gate.Frames {
			f := &gate.Frames[j]
			for at, share := range steps.within(f.Period) {
				p := &points[at]
				p.came += share.of(f.Attempts)
				p.refused += share.of(f.Rejected() + f.Cancelled)
				p.holds += share.of(f.Hold.Count)
				p.held += time.Duration(share.of(int64(f.Hold.Sum)))
				p.active += share.ofStep * float64(f.InUse.Mean)
				p.done, p.shed, p.locked = p.holds, p.shed || f.Rejected() > 0, steps.whole[at].locked
			}
		}
	}
	return points
}

func gateOn(in *report.InstanceWindow, name string) frame.GateFeed {
	gate, _ := find(in.Gates, func(g frame.GateFeed) bool { return g.Name == name })
	return gate
}
