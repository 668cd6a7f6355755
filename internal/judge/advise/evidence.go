package advise

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// How loads add up. A figure gives way only to a clearly greater one, or to the same one
// seen much more fully. So advice holds still while the load does.

const (
	// EvidenceKept is how long a figure counts after it was last seen.
	EvidenceKept = 30 * 24 * time.Hour
	// seenAgainAfter spares history a write each time that a figure is only confirmed.
	seenAgainAfter = 24 * time.Hour
	// Figures within a factor of alike are the same, seen twice.
	alike = 1.2
	// A figure is fuller with so many times the observations.
	fuller = 1.25
	// sureHolds is enough calm holds to show that a route has become quicker or slower.
	sureHolds = 500
)

// With adds what another window showed.
func (l Load) With(next Load) Load {
	hadPeak := l.Peak
	l.Whole = l.Whole.with(next.Whole)
	l.Routes = withRoutes(l.Routes, next.Routes)
	l.Gates = withGates(l.Gates, next)
	l.Troubles = withTroubles(l.Troubles, next.Troubles)

	l.UsualActive, l.Ungated = greater(l.UsualActive, next.UsualActive), greater(l.Ungated, next.Ungated)
	l.Dial, l.SlowDial, l.Patience = cmp.Or(l.Dial, next.Dial), greater(l.SlowDial, next.SlowDial), greater(l.Patience, next.Patience)
	l.Closing = greater(l.Closing, next.Closing)
	if next.Dial > 2*l.Dial {
		l.Dial = next.Dial
	}
	if next.DiedAfter > 0 {
		l.DiedAfter = min(cmp.Or(l.DiedAfter, next.DiedAfter), next.DiedAfter)
	}
	if next.Queue.Drain > 0 && next.Queue.Backlog > scaled(l.Queue.Backlog, fuller) {
		l.Queue = next.Queue
	}
	if next.Peak || !l.Peak {
		l.MostAtOnce, l.PeakGap = greater(l.MostAtOnce, next.MostAtOnce), greater(l.PeakGap, next.PeakGap)
	}
	if next.Peak {
		l.Peak, l.Spiky, l.Replay = true, l.Spiky || next.Spiky, l.Replay.with(next.Replay)
	}
	if next.Peak && (!hadPeak || next.At.Sub(l.At) > seenAgainAfter) || l.At.IsZero() {
		l.At = next.At
	}
	return l
}

// since leaves out what has not been seen since a time.
func (l Load) since(oldest time.Time) Load {
	if l.At.Before(oldest) {
		l = Load{Whole: l.Whole, Routes: l.Routes, Gates: l.Gates, Troubles: l.Troubles}
	}
	l.Whole, l.Routes, l.Gates = l.Whole.since(oldest), slices.Clone(l.Routes), slices.Clone(l.Gates)
	for i, r := range l.Routes {
		l.Routes[i] = r.since(oldest)
	}
	for i, g := range l.Gates {
		l.Gates[i].Route = g.since(oldest)
	}
	l.Routes = slices.DeleteFunc(l.Routes, func(r Route) bool { return r.Peak.Callers+r.Ordinary.Callers == 0 && r.Knee == nil })
	l.Troubles = slices.DeleteFunc(slices.Clone(l.Troubles), func(t Trouble) bool { return t.Since.Before(oldest) })
	if l.Replay != nil && l.Replay.At.Before(oldest) {
		l.Replay = nil
	}
	return l
}

func (r Route) since(oldest time.Time) Route {
	for _, rate := range []*Rate{&r.Peak, &r.Ordinary} {
		if rate.At.Before(oldest) {
			*rate = Rate{}
		}
	}
	if r.Knee != nil && r.Knee.At.Before(oldest) {
		r.Knee = nil
	}
	return r
}

func greater[N float64 | time.Duration](kept, next N) N {
	if float64(next) > alike*float64(kept) {
		return next
	}
	return kept
}

func (r Route) with(next Route) Route {
	r.Name, r.Path = next.Name, cmp.Or(next.Path, r.Path)
	r.Peak, r.Knee = r.Peak.with(next.Peak), r.Knee.with(next.Knee)
	// Holds that grow with the load are contended, though nobody was harmed yet.
	busier := next.Ordinary.PerSecond > contendedHold*r.Ordinary.PerSecond
	if swollen := r.CalmHolds > 0 && next.Hold > contendedHold*r.Hold; swollen && busier && r.Ordinary.Callers > 0 {
		return r
	}
	r.Ordinary = r.Ordinary.with(next.Ordinary)
	differs := next.Hold > scaled(r.Hold, 1.5) || r.Hold > scaled(next.Hold, 1.5)
	switch {
	case next.Hold == 0:
	case r.CalmHolds < sureHolds && float64(next.CalmHolds) > fuller*float64(r.CalmHolds), differs && next.CalmHolds >= sureHolds:
		r.Hold, r.CalmHolds = next.Hold, next.CalmHolds
	case r.CalmHolds == 0 && (r.Hold == 0 || scaled(next.Hold, alike) < r.Hold):
		r.Hold = next.Hold
	}
	return r
}

func (r Rate) with(next Rate) Rate {
	same := next.PerSecond*alike >= r.PerSecond-3*r.chance()
	switch {
	case next.PerSecond-2*next.chance() > alike*r.PerSecond, same && next.Callers > fuller*r.Callers:
		return next
	case same && next.Callers > 0 && next.At.Sub(r.At) > seenAgainAfter:
		r.At = next.At
	}
	return r
}

// chance is the rate's standard error.
func (r Rate) chance() float64 { return r.PerSecond / math.Sqrt(max(1, r.Callers)) }

// with keeps a hot row's knee over any other, and of two of a kind the one that more was seen of.
func (k *Knee) with(next *Knee) *Knee {
	switch {
	case next == nil, k != nil && k.Locked && !next.Locked:
		return k
	case k == nil, next.Locked && !k.Locked, next.At.Sub(k.At) > EvidenceKept/2:
		return next
	case k.Concurrency > 2*next.Concurrency && next.Excess*10 > k.Excess:
		return next // The route has since met a hotter row.
	case next.Concurrency <= 2*k.Concurrency && next.Excess > fuller*k.Excess:
		return next
	}
	return k
}

func withRoutes(kept, next []Route) []Route {
	all := slices.Clone(kept)
	for _, r := range next {
		i := slices.IndexFunc(all, func(k Route) bool { return k.Name == r.Name })
		if i < 0 {
			i = slices.IndexFunc(all, func(k Route) bool { return k.Path == r.Path && r.Path != 0 })
		}
		if i < 0 {
			all = append(all, r)
			continue
		}
		if all[i].Name == r.Name && all[i].Peak.with(r.Peak) == all[i].Peak {
			r.Path = all[i].Path
		}
		all[i] = all[i].with(r)
	}
	slices.SortFunc(all, busiestFirst)
	for i := len(all) - 1; i >= 0 && len(all) > 2*maxRoutes; i-- {
		if all[i].Knee == nil {
			all = slices.Delete(all, i, i+1)
		}
	}
	return all
}

// withGates takes the next window's word on the routes that were busy in it, and on those behind its gates.
func withGates(kept []GateLoad, next Load) []GateLoad {
	placed := func(name string) bool {
		return slices.ContainsFunc(next.Routes, func(r Route) bool { return r.Name == name && r.Peak.Callers >= fewestHolds }) ||
			slices.ContainsFunc(next.Gates, func(g GateLoad) bool { return slices.Contains(g.Routes, name) })
	}
	all := slices.Clone(kept)
	for i := range all {
		all[i].Routes = slices.DeleteFunc(slices.Clone(all[i].Routes), placed)
	}
	for _, g := range next.Gates {
		i := slices.IndexFunc(all, func(k GateLoad) bool { return k.Name == g.Name })
		if i < 0 {
			all = append(all, g)
			continue
		}
		all[i].Route = all[i].with(g.Route)
		all[i].Routes = slices.Sorted(slices.Values(append(all[i].Routes[:min(len(all[i].Routes), maxRoutes)], g.Routes...)))
	}
	return all[max(0, len(all)-maxRoutes):]
}

func withTroubles(kept, next []Trouble) []Trouble {
	all := slices.Concat(kept, next)
	slices.SortStableFunc(all, func(a, b Trouble) int { return b.Since.Compare(a.Since) })
	var latest []Trouble
	for _, t := range all {
		if !slices.ContainsFunc(latest, func(l Trouble) bool { return l.Cause == t.Cause && l.Gate == t.Gate }) {
			latest = append(latest, t)
		}
	}
	return latest
}

func scaled(d time.Duration, factor float64) time.Duration { return time.Duration(factor * float64(d)) }
