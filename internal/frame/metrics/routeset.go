package metrics

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
)

const (
	// MaxRoutes is how many of a pool's routes have series at one time, besides "other".
	MaxRoutes = 32

	// A route without series gets them once it has had contenderShare of the pool's use in two reviews
	// running. A route with an id in its name never lasts so long, so those cause no churn of series.
	reviewEvery    = 10 * time.Second
	contenderShare = 0.01
	// It must also have lead times the use of the route that it replaces, so that two do not take turns.
	lead = 2
	// smoothing is the weight of one review in a route's usual use, which so covers some minutes.
	smoothing = 0.05

	// maxContenders is more than can each have half of contenderShare.
	maxContenders = 256
	// maxReplaced is how many replaced routes keep their counts, to go on from there if they return.
	maxReplaced = 2 * MaxRoutes
)

// routeSums are one route's counters.
type routeSums struct {
	name               string
	created            time.Time
	held               [frame.Activities]float64
	waited             float64
	acquires, releases int64

	// use is the seconds held and waited since the last review, and usual their mean over the earlier ones.
	use, usual float64
}

// routeSet chooses the routes that have series: the first to come, until others matter more.
type routeSet struct {
	shown    map[string]*routeSums
	other    routeSums
	replaced []*routeSums // oldest first

	now, reviewed time.Time
	// use is the whole pool's since the last review, and contenders has that of the routes without series.
	use        float64
	contenders map[string]float64
	// qualified has the routes that had contenderShare at the last review.
	qualified map[string]bool
}

// advance moves on to the time of the next profile.
func (s *routeSet) advance(p frame.Period) {
	if s.shown == nil {
		s.shown, s.contenders = map[string]*routeSums{}, map[string]float64{}
		s.other = routeSums{name: frame.OtherPaths, created: p.Start()}
	}
	s.now = p.Start()
	// One instance's profiles may lag another's. Anything older than they can be is a step of the clock.
	if passed := s.now.Sub(s.reviewed); passed >= reviewEvery || passed < -frame.ProfileKept {
		s.review()
	}
}

// charge notes some seconds of a route's use, and returns the counters that it goes into.
func (s *routeSet) charge(name string, seconds float64) *routeSums {
	s.use += seconds
	if name == frame.OtherPaths {
		return &s.other
	}
	route := s.shown[name]
	if route == nil && len(s.shown) < MaxRoutes {
		route = s.show(name)
	}
	if route != nil {
		route.use += seconds
		return route
	}
	if len(s.contenders) >= maxContenders {
		maps.DeleteFunc(s.contenders, func(_ string, use float64) bool { return use <= s.use*contenderShare/2 })
	}
	s.contenders[name] += seconds
	return &s.other
}

func (s *routeSet) show(name string) *routeSums {
	route := &routeSums{name: name, created: s.now}
	if i := slices.IndexFunc(s.replaced, func(r *routeSums) bool { return r.name == name }); i >= 0 {
		route = s.replaced[i]
		s.replaced = slices.Delete(s.replaced, i, i+1)
	}
	s.shown[name] = route
	return route
}

func (s *routeSet) review() {
	for _, route := range s.shown {
		route.usual += smoothing * (route.use - route.usual)
	}
	greatestFirst := func(a, b string) int { return cmp.Or(cmp.Compare(s.contenders[b], s.contenders[a]), cmp.Compare(a, b)) }
	qualified := map[string]bool{}
	for _, name := range slices.SortedFunc(maps.Keys(s.contenders), greatestFirst) {
		use := s.contenders[name]
		if use <= contenderShare*s.use {
			break
		}
		qualified[name] = true
		if s.qualified[name] {
			s.challenge(name, use)
		}
	}
	for _, route := range s.shown {
		route.use = 0
	}
	clear(s.contenders)
	s.reviewed, s.use, s.qualified = s.now, 0, qualified
}

// challenge gives a route the place of the least used one, if it is well ahead of that.
// What the replaced route has counted does not move to "other", where rate() would take it for a burst.
func (s *routeSet) challenge(name string, use float64) {
	least := slices.MinFunc(slices.Collect(maps.Values(s.shown)), func(a, b *routeSums) int {
		return cmp.Or(cmp.Compare(a.standing(), b.standing()), cmp.Compare(a.name, b.name))
	})
	if use <= lead*least.standing() {
		return
	}
	delete(s.shown, least.name)
	s.show(name).usual = use
	least.use = 0
	s.replaced = append(s.replaced, least)
	s.replaced = slices.Delete(s.replaced, 0, max(0, len(s.replaced)-maxReplaced))
}

func (r *routeSums) standing() float64 { return max(r.use, r.usual) }

// sums returns a copy of the counters that have series. There are none before the first profile.
func (s *routeSet) sums() []routeSums {
	if s.shown == nil {
		return nil
	}
	sums := append(make([]routeSums, 0, len(s.shown)+1), s.other)
	for _, route := range s.shown {
		sums = append(sums, *route)
	}
	return sums
}
