package advise

import (
	"fmt"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/judge/diagnose"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

// nearEnough is how far two estimates of one knee may differ.
const nearEnough = 3

// twoLoads is how many times its knee a gate may need for its ordinary load, and still serve a rush well.
const twoLoads = 2

// advisePermits returns the advice on each gate, or says why the pool needs none.
func (p *plan) advisePermits() (all []report.Recommendation) {
	if p.Driver.Lacks[report.SettingPermits] != "" {
		return []report.Recommendation{p.lacking(answer{Name: report.SettingPermits}, "gate")}
	}
	for _, g := range p.gates {
		g.permits = p.permitsAt(g)
		if g.exists || g.permits.Recommended.IsKnown() {
			g.permits.Gate, g.permits.Routes, g.permits.NewGate = g.Name, namesOf(g.routes), !g.exists
			g.permits.Temporary = g.Control
			all = append(all, g.permits)
		}
	}
	if len(all) > 0 {
		return all
	}
	a := answer{Name: report.SettingPermits}
	if len(p.gates) > 0 {
		return []report.Recommendation{p.gates[0].permits}
	} else if why := p.whyNoDemand(); why != "" {
		return []report.Recommendation{a.withhold("%s", why)}
	}
	if p.Load.Whole.Hold == 0 {
		return []report.Recommendation{a.withhold("This source does not tell how long connections are held, so it cannot show where more of them stop helping. poolwatch knee measures that.")}
	}
	return []report.Recommendation{a.withhold("No route needs a gate: none was seen to slow down as it got busier, or to crowd the others out.")}
}

// forGates is the connections that all gates together may take. A pool that is too small for everybody is shared by demand.
func (p *plan) forGates(size int) int {
	all, most := p.gated(p.safeConnections), roundDown(frame.GatedShare*float64(size))
	return max(1, min(most, size-p.besideNeed()), most*all/(all+p.besideNeed()))
}

// bound is one gate's part of those. Each first gets what its busy ordinary day needs, then what it can use at its peak, and then a share of the rest.
func (p *plan) bound(g *gatePlan, size int) int {
	busyDay := func(g *gatePlan) int { return max(1, p.ordinaryNeed(g, safeFactor)) }
	first, all, forGates := p.gated(busyDay), p.gated(p.safeConnections), p.forGates(size)
	var bound int
	switch {
	case forGates < first:
		bound = forGates * busyDay(g) / first
	case forGates < all:
		bound = busyDay(g) + (forGates-first)*(p.safeConnections(g)-busyDay(g))/(all-first)
	default:
		bound = forGates * p.safeConnections(g) / all
	}
	// A gate with no knee has never clogged the pool, so nothing is gained by holding its ordinary callers back.
	if g.curve == nil {
		bound = max(bound, min(roundDown(frame.GatedShare*float64(size)), busyDay(g)))
	}
	return max(1, bound)
}

// safeConnections is what a gate's routes need for their peak, and for a busy ordinary day.
func (p *plan) safeConnections(g *gatePlan) int {
	return max(p.connectionsFor(g), p.ordinaryNeed(g, safeFactor))
}

// tooWide reports whether a gate clearly leaves the other routes too little. Their need is known only to a connection or so.
// Gates are seldom all full at once, so one that no knee holds to account may keep more than its part.
func (p *plan) tooWide(g *gatePlan, size int) bool {
	limit, connections := p.bound(g, size), float64(g.Permits.Or(0))/p.stretch(g)
	if g.curve == nil || g.Adaptive {
		limit = max(limit, p.forGates(size))
	}
	return connections > max(1, frame.GatedShare*float64(size)) || connections > alike*float64(limit)+1
}

func (p *plan) permitsAt(g *gatePlan) report.Recommendation {
	a := count(report.SettingPermits, g.Permits)
	newMax, sized := afterAdvice(p.max)
	size := int(newMax)
	now, known := g.Permits.Get()
	bound := roundDown(float64(p.bound(g, size)) * p.stretch(g))
	tooWide := p.tooWide(g, size)
	switch why := p.whyNoDemand(); {
	case why != "" && sized && p.max.IsChange() && tooWide:
		return a.set(float64(bound), "The smaller pool has room for %d beside the other routes.", bound)
	case why != "":
		return a.withhold("%s", why)
	case !sized:
		return a.withhold("This source does not tell the maximum.")
	case g.exists && len(g.routes) == 0 && g.curve == nil && !tooWide:
		return a.withhold("No route has been seen behind this gate.")
	}

	target, why := p.targetAt(g, size, bound)
	tooTight := now < target && (p.tooTight(g) || now < p.ordinaryPermits(g, 1))
	measured := g.curve != nil && g.curve.Measured && !g.Adaptive
	if fits := known && !tooWide && !tooTight; fits {
		switch {
		case measured && now != target && now >= g.knee && float64(max(now, target)) <= alike*float64(min(now, target))+1:
			// What the ordinary load needs comes out a permit higher or lower from one run to the next.
			return a.keep("%s %d is near enough.%s", why, now, p.sayGateCarries(g, now))
		case measured:
		case g.Adaptive:
			return a.keep("The gate finds its own limit, and this ceiling leaves the other routes room.%s", p.sayGateCarries(g, now))
		case g.curve == nil:
			return a.keep("Nothing shows that it is too tight, or too wide for the pool.%s", p.sayGateCarries(g, now))
		case now != target && now <= nearEnough*target:
			return a.keep("%s The knee is only an estimate, so %d is near enough.%s", why, now, p.sayGateCarries(g, now))
		}
	}
	if g.Adaptive {
		return a.set(float64(bound), "The gate finds its own limit. A ceiling of %d leaves the other routes what they need.%s", bound, p.sayGateCarries(g, bound))
	}
	r := a.set(float64(target), "%s%s", why, p.sayGateCarries(g, target))
	// Only a Go service can have one of our gates, which reports itself.
	if !g.exists && p.Driver.AdaptiveGate == "" {
		r.Why += " The dashboard cannot see a limit in this service: once you have one, give its size as the pool's permits in the settings."
	}
	if g.curve != nil && target > twoLoads*g.knee && p.stretch(g) == 1 && p.Driver.AdaptiveGate != "" {
		r.Adaptive = r.IsChange()
		r.Why += " An adaptive gate suits both: it keeps this as its ceiling, and goes down to the knee in a rush."
	}
	return r
}

// targetAt is the knee's share, but no less than the gate's ordinary callers need, and no more than its bound.
func (p *plan) targetAt(g *gatePlan, size, bound int) (int, string) {
	who := sayRoutes(g.routes, "The busy path")
	if g.curve == nil {
		return bound, fmt.Sprintf("%s may take %d of the %s, which leaves the other routes what they need. That is an upper bound: poolwatch knee would show whether fewer do as well.",
			who, bound, words.Count(size, "connection"))
	}
	why := fmt.Sprintf("%s gets no more done with more than %s (its %s knee)", who, words.Count(g.curve.Concurrency, "connection"), sayOrigin(g.curve))
	if len(g.routes) == 0 {
		why = fmt.Sprintf("The transaction in the knee file gets no more done with more than %s (its measured knee)", words.Count(g.curve.Concurrency, "connection"))
	}
	if g.knee != g.curve.Concurrency {
		why += fmt.Sprintf(", which is %d for each of %s", g.knee, words.Count(p.running(), "instance"))
	}
	// Callers who keep a permit while they do something else need that many more.
	elsewhere := (p.stretch(g) - 1) * p.demandOf(g.routes, ordinarily).hold().Seconds() * g.throughput / float64(p.running())
	atKnee, ordinary := g.knee+roundUp(elsewhere), p.ordinaryPermits(g, safeFactor)
	switch {
	case ordinary > bound && bound > atKnee:
		return bound, fmt.Sprintf("%s. But it needs more on a busy ordinary day, when its callers do not queue for one row, and the pool has room for %d.", why, bound)
	case max(atKnee, ordinary) > bound:
		return bound, fmt.Sprintf("%s. The pool has room for %d beside the other routes.", why, bound)
	case ordinary > atKnee:
		return ordinary, fmt.Sprintf("%s. But it needs %d on a busy ordinary day, when its callers do not queue for one row.", why, ordinary)
	case atKnee > g.knee:
		return atKnee, fmt.Sprintf("%s. Its callers also keep their permits while they do other work, which takes %d more.", why, atKnee-g.knee)
	}
	return atKnee, why + "."
}

// sayGateCarries says what load gets through so many permits.
func (p *plan) sayGateCarries(g *gatePlan, permits int) (text string) {
	connections := max(1, roundDown(float64(permits)/p.stretch(g)))
	peak := p.demandOf(g.routes, atPeak)
	if peak.connections == 0 {
		return ""
	}
	most := float64(connections*p.running()) / peak.hold().Seconds()
	if g.throughput > 0 && g.throughput < most {
		text = fmt.Sprintf(" In a rush the gate lets through about %s callers a second, which is all that the database can serve, and turns the rest away.", words.Number(g.throughput))
	} else {
		text = fmt.Sprintf(" The gate lets through about %s callers a second if the database keeps up, and turns the rest away.", words.Number(most))
	}
	if ordinary := p.demandOf(g.routes, ordinarily); ordinary.connections > 0 && !g.unnamed() {
		if factor := p.carried(ordinary, connections); factor < safeFactor {
			text += fmt.Sprintf(" Up to %s times the route's ordinary load gets through.", sayFactor(factor))
		} else {
			text += " Three times the route's ordinary load gets through."
		}
	}
	if p.tooTight(g) && g.curve != nil && permits <= g.Permits.Or(0) {
		text += " It has also been too tight for a rush with no hot row. No fixed number suits both: make it adaptive."
	}
	return text
}

// tooTight reports whether the gate is still as tight as when that was the finding.
func (p *plan) tooTight(g *gatePlan) bool {
	t, found := find(p.Load.Troubles, func(t Trouble) bool { return t.Cause == diagnose.GateTooTight && t.Gate == g.Name })
	return found && g.exists && g.Permits.Or(0) <= t.Permits
}

func sayOrigin(knee *report.Knee) string {
	if knee.Measured {
		return "measured"
	}
	return "estimated"
}
