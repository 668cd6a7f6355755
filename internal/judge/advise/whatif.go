package advise

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

const (
	// maxCallers bounds one run of the model to about a second of one processor.
	maxCallers = 2_000_000
	// The search for headroom runs the model searchSteps times, up to mostHeadroom times the load.
	searchSteps  = 7
	mostHeadroom = 20
)

// asked is the load that a what-if is about. The zero value is the load that was seen.
type asked struct {
	factor   float64
	route    string
	ordinary bool
}

func (a asked) factorOf(route string) float64 {
	if a.route == "" || a.route == route {
		return a.factor
	}
	return 1
}

// raise gives a route the load that was asked about, and reports whether that is more than it has had.
func (a asked) raise(r *Route) bool {
	factor, seen := a.factorOf(r.Name), r.Peak.PerSecond
	if a.ordinary {
		r.Peak.PerSecond = max(seen, factor*r.Ordinary.PerSecond)
		// A gate already carries safeFactor times the ordinary load.
		r.Ordinary.PerSecond *= max(1, factor/safeFactor)
	} else {
		r.Peak.PerSecond *= max(1, factor)
	}
	return r.Peak.PerSecond > seen
}

// Forecast runs a pool's recorded load through a model of it: with the present settings, the
// proposed ones, and those that the advice would be for that load. It is the same each time.
func Forecast(fleet []Subject, ask report.WhatIf) (report.Forecast, error) {
	i := slices.IndexFunc(fleet, func(s Subject) bool { return s.PoolKey == ask.PoolKey })
	if i < 0 {
		return report.Forecast{}, errors.New("this pool is not reporting")
	}
	fleet = slices.Clone(fleet)
	fleet[i].asked = asked{factor: ask.Load, route: ask.Route, ordinary: ask.Ordinary}
	p := plansOf(fleet)[i]
	p.finish()
	// Where no gate is needed one can still be tried, in front of the route that is asked about or the busiest.
	if len(p.gates) == 0 {
		route, found := find(p.routes, func(r Route) bool { return r.Name == ask.Route })
		if !found {
			route = p.routes[0]
		}
		p.gates = []*gatePlan{{Gate: Gate{MaxWait: frame.DefaultWaitBudget}, routes: []Route{route}}}
	}
	m, err := newPoolModel(p)
	if err != nil {
		return report.Forecast{}, err
	}
	if ask.Load <= 0 || m.callers(ask.Load) > maxCallers {
		return report.Forecast{}, fmt.Errorf("the load must be above 0 and at most %s times the recorded one", words.Number(maxCallers/max(1, m.callers(1))))
	}
	current := p.sizes(func(r report.Recommendation) float64 { return r.Current.Or(0) })
	proposed, err := propose(current, ask)
	if err != nil {
		return report.Forecast{}, err
	}
	advised := p.sizes(func(r report.Recommendation) float64 { return r.Recommended.Or(r.Current.Or(0)) })
	f := report.Forecast{
		Span: m.replay.span(), Rate: m.callers(1) / m.replay.span().Seconds(),
		Current: m.predict(current, ask.Load), Proposed: m.predict(proposed, ask.Load), Advised: m.predict(advised, ask.Load),
	}
	f.Caveats = m.caveats(f, ask)
	return f, nil
}

func (p *plan) sizes(value func(report.Recommendation) float64) report.Sizes {
	s := report.Sizes{Max: int(value(p.max)), MinIdle: int(value(p.minIdle))}
	for _, g := range p.gates {
		s.Permits = append(s.Permits, int(value(g.permits)))
	}
	return s
}

func propose(s report.Sizes, ask report.WhatIf) (report.Sizes, error) {
	s.Permits, s.Max, s.MinIdle = slices.Clone(s.Permits), ask.Max.Or(s.Max), ask.MinIdle.Or(s.MinIdle)
	for i, permits := range ask.Permits {
		switch {
		case permits.Or(0) < 0:
			return s, errors.New("no setting may be negative")
		case i < len(s.Permits):
			s.Permits[i] = permits.Or(s.Permits[i])
		case permits.Or(0) > 0:
			return s, fmt.Errorf("there are permits for more than this pool's %s", words.Count(len(s.Permits), "gate"))
		}
	}
	if ask.Max.Or(1) < 1 || s.MinIdle < 0 {
		return s, errors.New("the maximum must be at least 1, and no setting may be negative")
	}
	s.MinIdle = min(s.MinIdle, cmp.Or(s.Max, s.MinIdle))
	return s, nil
}

// predict averages several draws if they are cheap: one p99 is much luck.
func (m *poolModel) predict(s report.Sizes, factor float64) report.Prediction {
	draws := min(8, max(1, int64(maxCallers/20/max(1, m.callers(factor)))))
	total := newTally(m)
	prediction := report.Prediction{Sizes: s}
	for draw := range draws {
		prediction.PeakConnections = newSimulation(m, s, total, uint64(draw)).run(factor)
	}
	prediction.WaitP99 = total.waits.Sketch().Quantile(0.99)
	for i, fates := range total.fates {
		fates = report.Fates{Served: fates.Served / draws, Refused: fates.Refused / draws, Failed: fates.Failed / draws, Late: fates.Late / draws}
		prediction.Routes = append(prediction.Routes, report.RouteFates{Route: m.streams[i].title, Fates: fates})
		all := &prediction.Fates
		all.Served, all.Refused, all.Failed, all.Late = all.Served+fates.Served, all.Refused+fates.Refused, all.Failed+fates.Failed, all.Late+fates.Late
	}
	prediction.HoldsTo, prediction.Unbounded = m.headroom(s)
	return prediction
}

// headroom finds the greatest factor that the settings hold to, by halving on a scale of ratios.
func (m *poolModel) headroom(s report.Sizes) (factor float64, unbounded bool) {
	holds := func(factor float64) bool {
		t := newTally(m)
		t.tolerated = int64(lateShare * m.callers(factor))
		newSimulation(m, s, t, 0).run(factor)
		return t.harmed <= t.tolerated
	}
	low, high := 1.0, max(2, min(mostHeadroom, maxCallers/5/max(1, m.callers(1))))
	switch {
	case !holds(1):
		low, high = 1.0/mostHeadroom, 1
		if !holds(low) {
			return 0, false
		}
	case holds(high):
		return high, true
	}
	for range searchSteps {
		if middle := math.Sqrt(low * high); holds(middle) {
			low = middle
		} else {
			high = middle
		}
	}
	return low, false
}

func (m *poolModel) caveats(f report.Forecast, ask report.WhatIf) (caveats []string) {
	say := func(text string, args ...any) { caveats = append(caveats, fmt.Sprintf(text, args...)) }
	if seen, most := m.replay.Seen, max(f.Proposed.PeakConnections, f.Advised.PeakConnections); seen > 0 && most > seen*5/4 {
		say("No more than %d connections were seen in use. The model assumes that holds stay as short with %d; poolwatch knee would tell.", seen, most)
	}
	for _, s := range m.streams {
		if s.serial > 0 && s.HotTo > 0 {
			say("In a rush the database serves %s no more than %s callers a second, whatever the settings.", s.title, words.Number(1/s.serial.Seconds()))
		}
	}
	if m.split {
		say("This source does not tell routes apart. The ordinary load is taken to pass beside the gate, and the rest through it.")
	}
	if m.deadline == longestPatience && max(f.Current.WaitP99, f.Proposed.WaitP99) > m.WaitBudget {
		say("No caller was seen to give up, so in the model they wait %s. Give the pool's caller_timeout in the settings.", words.Duration(longestPatience))
	}
	if m.replay.Step > peakSpan {
		say("The source is too coarse to show bursts, so real waits may be longer.")
	}
	if ask.Load > 1 {
		say("The application's own CPU time is not modelled, and may run out first.")
	}
	return caveats
}
