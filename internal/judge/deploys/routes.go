package deploys

import (
	"cmp"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

const (
	// A version is compared until compareFor after its last instance started. Later trouble has other causes.
	compareFor = 5 * time.Minute
	// comparedAtOnce bounds the instances of one look, when a whole fleet is deployed together.
	comparedAtOnce = 50
	// WarmUp leaves out an instance's first holds, which prepare statements and fill caches.
	WarmUp = 5 * time.Second
	// FewestHolds is how many a mean needs.
	FewestHolds = 30
	// doubled is a little under 2, since part of every hold stays the same. leastGrowth is more than a busy processor adds.
	doubled     = 1.8
	leastGrowth = 2 * time.Millisecond
	// stillDoubled is what a route must fall below to be cleared, so that one near the line does not come and go.
	stillDoubled = 1.5
	maxRoutes    = 20
)

// Doubled reports whether a mean hold is about twice another, or more.
func Doubled(was, is time.Duration) bool {
	return float64(is) >= doubled*float64(was) && is-was >= leastGrowth
}

// comparison is what a version's routes are compared with.
type comparison struct {
	before   halves
	compared time.Time
}

func newComparison(instances []report.InstanceWindow, version string, now time.Time) *comparison {
	return &comparison{before: holdsOf(instances, version), compared: now}
}

// halves has each route's holds in the earlier and the later half of a version's time. A burst is seldom in both.
type halves [2]report.RouteUses

// holdsOf leaves out the moments in which callers were harmed, when every hold is long whatever the version.
func holdsOf(instances []report.InstanceWindow, version string) halves {
	h := halves{{}, {}}
	for i := range instances {
		in := &instances[i]
		if in.Version() != version {
			continue
		}
		profiles := frame.After(in.Profiles, in.Started.Add(WarmUp))
		if !in.Faultless {
			profiles = slices.DeleteFunc(slices.Clone(profiles), func(p frame.Profile) bool {
				return slices.ContainsFunc(frame.Between(in.Frames, p.Start(), p.End), func(f frame.PoolFrame) bool { return f.Harm.Hurts() })
			})
		}
		titleOf := report.Timeline{Names: in.Names}.Titles()
		h[0].Add(profiles[:len(profiles)/2], titleOf)
		h[1].Add(profiles[len(profiles)/2:], titleOf)
	}
	return h
}

// means returns a route's mean hold, and that of its quicker half, if both halves have enough.
func (h halves) means(route string) (whole, quicker time.Duration, known bool) {
	a, b := h[0][route], h[1][route]
	sum := report.RouteUse{Holds: a.Holds + b.Holds, Held: a.Held + b.Held}
	return sum.MeanHold(), min(a.MeanHold(), b.MeanHold()), min(a.Holds, b.Holds) >= FewestHolds/2
}

// comparing is a rollout whose version is still being compared.
type comparing struct {
	window *report.PoolWindow
	*rollout
}

// inTurn returns those that have waited longest.
func inTurn(due []comparing) []comparing {
	slices.SortStableFunc(due, func(a, b comparing) int { return a.comparison.compared.Compare(b.comparison.compared) })
	instances := 0
	for i, c := range due {
		if instances >= comparedAtOnce {
			return due[:i]
		}
		instances += len(c.window.Instances)
	}
	return due
}

func (c comparing) compare(now time.Time) {
	before, after := c.comparison.before, holdsOf(c.window.Instances, c.To)
	// Instances of the old version that still run show what the server and the traffic do to both.
	alongside := holdsOf(c.window.Instances, c.From)
	var changes []report.RouteChange
	for route := range after[0] {
		is, atBest, measured := after.means(route)
		was, _, known := alongside.means(route)
		if !known {
			was, _, known = before.means(route)
		}
		if measured && known && route != frame.OtherPaths {
			slowed := Doubled(was, atBest) || c.hadDoubled(route) && float64(atBest) >= stillDoubled*float64(was)
			changes = append(changes, report.RouteChange{Route: route, Before: was, After: is, Doubled: slowed})
		}
	}
	slices.SortFunc(changes, mostSlowedFirst)
	if len(changes) > 0 {
		c.Routes = changes[:min(len(changes), maxRoutes)]
	}
	c.comparison.compared = now
	if now.Sub(c.Until) > compareFor {
		c.comparison = nil
	}
}

func (r *rollout) hadDoubled(route string) bool {
	return slices.ContainsFunc(r.Routes, func(c report.RouteChange) bool { return c.Route == route && c.Doubled })
}

func mostSlowedFirst(a, b report.RouteChange) int {
	switch {
	case a.Doubled && !b.Doubled:
		return -1
	case b.Doubled && !a.Doubled:
		return 1
	}
	return cmp.Or(cmp.Compare(b.Factor(), a.Factor()), cmp.Compare(a.Route, b.Route))
}
