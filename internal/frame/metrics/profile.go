package metrics

import (
	"sync"

	"github.com/poolwatch/poolwatch/internal/frame"
)

// ProfileTally adds up one pool's profiles by route and activity. The zero value is ready, and is safe for concurrent use.
type ProfileTally struct {
	mu     sync.Mutex
	names  routeNames
	routes routeSet
}

// Add counts one more profile, whose paths are in names.
func (t *ProfileTally) Add(p frame.Profile, names frame.Names) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.names.learn(&p, names)
	t.routes.advance(p.Period)
	for _, row := range p.Rows {
		held := secondsOf(row.Connections, p.Period)
		t.routes.charge(t.names.of(row.Path, names), held).held[row.Doing] += held
	}
	for _, use := range p.Paths {
		waited := secondsOf(use.Waiting, p.Period)
		route := t.routes.charge(t.names.of(use.Path, names), waited)
		route.waited += waited
		route.acquires += use.Attempts
		route.releases += use.Released
	}
}

// secondsOf turns a mean over a period into seconds. A damaged feed cannot take a counter back.
func secondsOf(mean float32, p frame.Period) float64 { return max(0, float64(mean)*p.Span.Seconds()) }

func (t *ProfileTally) sums() []routeSums {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.routes.sums()
}

// collect sends the series of a pool's probe. Each activity that a probe can tell starts
// at zero, so that rate() sees the first time that a route is in it.
func (t *ProfileTally) collect(e Emitter) {
	for _, route := range t.sums() {
		for doing := range frame.Activities {
			if doing == frame.DoingServer || doing.InApplication() {
				e.countSince(route.created, PoolRouteHeld, route.held[doing], route.name, doing.String())
			}
		}
		e.countSince(route.created, PoolRouteWaited, route.waited, route.name)
		e.countSince(route.created, PoolRouteAcquires, float64(route.acquires), route.name)
		e.countSince(route.created, PoolRouteReleases, float64(route.releases), route.name)
	}
}

// CollectHeld sends the connection-seconds of every activity, as a family whose last labels are LabelRoute and LabelDoing.
func (t *ProfileTally) CollectHeld(e Emitter, f *Family) {
	for _, route := range t.sums() {
		for doing := range frame.Activities {
			e.countSince(route.created, f, route.held[doing], route.name, doing.String())
		}
	}
}
