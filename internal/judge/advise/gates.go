package advise

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/judge/diagnose"
	"github.com/poolwatch/poolwatch/internal/report"
)

const (
	// surge is how many times its ordinary load makes a route the one that a peak came from.
	surge = 2
	// refusedShare of ordinary callers is as good as none.
	refusedShare = 0.0005
)

// gatePlan is a gate that the pool has or needs, with the routes behind it.
type gatePlan struct {
	Gate
	exists bool
	routes []Route
	// curve is the routes' knee over the whole service, knee each instance's share of it, and
	// throughput the callers a second that it stands for, if that is known.
	curve      *report.Knee
	knee       int
	throughput float64

	permits report.Recommendation
}

// placeGates puts each route behind its gate, behind one that it needs, or beside them all.
func (p *plan) placeGates(routes []Route) {
	p.seen, p.routes, p.beside, p.gates = routes, slices.Clone(routes), slices.Clone(routes), nil
	take := func(g *gatePlan, belongs func(Route) bool) {
		for _, r := range p.beside {
			if belongs(r) {
				g.routes = append(g.routes, r)
			}
		}
		p.beside = slices.DeleteFunc(p.beside, belongs)
	}
	for _, gate := range p.Gates {
		g := &gatePlan{Gate: gate, exists: true}
		take(g, func(r Route) bool {
			// The sale's submissions belong to its gate, even if they were seen only while that was off.
			return slices.Contains(p.Load.gate(gate.Name).Routes, r.Name) || gate.Name == frame.SaleGate && r.Name == frame.SaleSubmitRoute
		})
		p.gates = append(p.gates, g)
	}
	atHand := p.gateWithoutRoutes()
	needy := p.needingGates(atHand != nil)
	if atHand != nil {
		take(atHand, func(r Route) bool { return slices.Contains(needy, r.Name) })
	} else {
		for _, name := range needy {
			g := &gatePlan{Gate: Gate{Name: name}}
			take(g, func(r Route) bool { return r.Name == name })
			p.gates = append(p.gates, g)
		}
	}
	if len(p.gates) == 0 && p.Given.Knee != nil {
		p.gates = []*gatePlan{{}}
	}
	for _, g := range p.gates {
		g.MaxWait = cmp.Or(g.MaxWait, frame.DefaultWaitBudget)
		for _, r := range g.routes {
			if r.Knee != nil && (g.curve == nil || r.Knee.Concurrency > g.curve.Concurrency) {
				g.curve, g.throughput = &r.Knee.Knee, r.Knee.Throughput
			}
		}
	}
	slices.SortStableFunc(p.gates, func(a, b *gatePlan) int { return cmp.Compare(b.urgency(), a.urgency()) })
}

// gateWithoutRoutes returns a gate that no route was seen behind, and that must be where one is needed:
// it has the callers of a busy route, or it was added after the last trouble and has had none yet, or nothing can be seen of it.
func (p *plan) gateWithoutRoutes() (likeliest *gatePlan) {
	for _, g := range p.gates {
		load := p.Load.gate(g.Name)
		added := g.Unseen || load.Peak.Callers == 0 && !load.Since.Before(p.Load.lastTrouble().Since)
		busier := likeliest == nil || load.Peak.PerSecond > p.Load.gate(likeliest.Name).Peak.PerSecond
		if len(g.routes) == 0 && (added || p.isBusy(g)) && busier {
			likeliest = g
		}
	}
	return likeliest
}

// isBusy reports whether a good part of the pool's peak went through a gate.
func (p *plan) isBusy(g *gatePlan) bool {
	const goodPart = 0.2
	return p.Load.gate(g.Name).Peak.PerSecond > goodPart*p.Load.Whole.Peak.PerSecond
}

// urgency puts first the gate that a measured knee is most likely for.
func (g *gatePlan) urgency() (excess float64) {
	for _, r := range g.routes {
		if r.Knee != nil {
			excess += 1 + r.Knee.Excess
		}
	}
	return excess
}

// needingGates names the routes that have a knee and no gate or, on a pool with neither, the route that its peak came from.
func (p *plan) needingGates(gateAtHand bool) (names []string) {
	surges := func(r Route) bool { return r.Peak.PerSecond >= surge*r.Ordinary.PerSecond }
	// One that queued for locks at its ordinary pace, during another's rush, was only in the way.
	bystander := func(r Route) bool {
		return slices.ContainsFunc(p.routes, func(rush Route) bool {
			return rush.Knee != nil && rush.Knee.Locked && surges(rush) && rush.Knee.At.Sub(r.Knee.At).Abs() < time.Minute
		})
	}
	for _, r := range p.beside {
		if r.Knee != nil && (surges(r) || r.Knee.Locked && !bystander(r)) {
			names = append(names, r.Name)
		}
	}
	if len(names) > 0 || len(p.beside) < len(p.routes) {
		return names
	}
	overload, overloaded := p.Load.trouble(diagnose.Overload)
	// An overload that a bigger pool has since cured calls for no gate.
	overloaded = overloaded && p.Settings.Max.Or(0) <= cmp.Or(overload.Limit, math.MaxInt)
	busiest := p.routes[0]
	others := p.demandOf(p.routes[1:], atPeak)
	alone := busiest.connections()/float64(p.running()) > 2*others.connections
	wanted := overloaded || p.Given.Knee != nil || gateAtHand
	if wanted && (len(p.routes) == 1 || surges(busiest) && alone) {
		return []string{busiest.Name}
	}
	return nil
}

// unnamed is set where the source cannot tell the gate's callers from the others.
func (g *gatePlan) unnamed() bool { return len(namesOf(g.routes)) == 0 }

// besideDemand is that of the callers outside the gates, at their busiest.
func (p *plan) besideDemand() demand {
	if p.routes[0].Name != "" || len(p.beside) > 0 {
		return p.demandOf(p.beside, atPeak)
	}
	// With no routes to go by, the ordinary load is theirs, less what goes through a gate.
	whole := p.routes[0]
	for _, g := range p.Gates {
		whole.Ordinary.PerSecond -= min(whole.Ordinary.PerSecond, p.Load.gate(g.Name).Ordinary.PerSecond)
	}
	used := slices.ContainsFunc(p.Gates, func(g Gate) bool { return p.Load.gate(g.Name).Peak.Callers > 0 })
	if !used && !p.hasKnee() {
		return demand{}
	}
	return p.demandOf([]Route{whole}, ordinarily)
}

// besideNeed is the connections that the gates must leave.
func (p *plan) besideNeed() int {
	need := max(1, p.needOf(p.besideDemand()), roundUp(p.Load.Ungated/float64(p.running())))
	if p.Load.Whole.Hold == 0 && p.hasKnee() {
		return max(need, roundUp(withChance(p.Load.UsualActive/float64(p.running()))))
	}
	return need
}

func (p *plan) hasKnee() bool {
	return slices.ContainsFunc(p.gates, func(g *gatePlan) bool { return g.curve != nil })
}

// demandAt is that of a gate's own callers, in permits.
func (p *plan) demandAt(g *gatePlan, when func(Route) Rate) demand {
	return p.demandOf([]Route{p.Load.gate(g.Name).Route}, when)
}

// connectionsFor is what a gate's routes can use at their peak.
func (p *plan) connectionsFor(g *gatePlan) int {
	need := p.needOf(p.demandOf(g.routes, atPeak))
	if g.exists && g.unnamed() && (len(p.Gates) > 1 || len(g.routes) == 0) {
		need = p.needOf(p.demandAt(g, atPeak))
	} else if len(g.routes) == len(p.routes) {
		need = p.need()
	}
	if g.knee > 0 && (need == 0 || g.knee < need) {
		return g.knee
	}
	return max(1, need)
}

// ordinaryNeed is the connections with which a gate refuses none of its routes' ordinary callers, at so many times that load.
func (p *plan) ordinaryNeed(g *gatePlan, factor float64) int {
	if g.unnamed() {
		return 0
	}
	return p.ordinaryAtMost(g.routes, factor).servers(g.MaxWait/2, refusedShare)
}

// ordinaryAtMost is so many times some routes' ordinary load. Beyond the load that was seen, it allows for how roughly
// a few callers give that: three standard errors, of their rate and of their hold.
func (p *plan) ordinaryAtMost(routes []Route, factor float64) demand {
	var callers float64
	for _, r := range routes {
		callers += r.Ordinary.Callers
	}
	if factor > 1 {
		factor *= 1 + 3*math.Sqrt(2/max(fewestHolds, callers))
	}
	return p.demandOf(routes, ordinarily).times(factor)
}

// ordinaryPermits is the same in permits, which a caller may keep for longer than a connection.
func (p *plan) ordinaryPermits(g *gatePlan, factor float64) int {
	// The routes' own figures are the surer, where they tell the same story.
	if !g.unnamed() && p.stretch(g) == 1 {
		return p.ordinaryNeed(g, factor)
	}
	return max(p.ordinaryNeed(g, factor), p.demandAt(g, ordinarily).times(factor).servers(g.MaxWait/2, refusedShare))
}

// stretch is how many times as long as a connection the gate's callers keep a permit, if that is much longer.
func (p *plan) stretch(g *gatePlan) float64 {
	permits := p.demandAt(g, ordinarily).connections
	connections := p.demandOf(g.routes, ordinarily).connections
	if connections == 0 || p.Load.gate(g.Name).CalmHolds < fewestHolds || permits < contendedHold*connections {
		return 1
	}
	return permits / connections
}
