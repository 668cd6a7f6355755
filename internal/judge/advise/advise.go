// Package advise says what to set. Measure reduces a pool's window to its Load, route by route,
// and loads add up to the evidence that an Advisor keeps. Advise turns the subjects of one database into recommendations that fit its
// budget together; Forecast runs recorded load through a model of the pool.
// Each setting has a file.
//
// The package is pure: time comes from the snapshot.
package advise

import (
	"fmt"
	"math"
	"slices"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/judge/diagnose"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

// plan is the advice on one subject, in the making. Later settings follow from earlier ones.
type plan struct {
	*Subject
	// routes have the load that is planned for: expectsMore is set if that is more than was seen.
	seen, routes []Route
	expectsMore  bool
	// Each route is behind one of the gates, or beside them.
	gates  []*gatePlan
	beside []Route
	// room is the most that the budget lets each instance have, under which limit, and why.
	room      frame.Maybe[int]
	roomLimit *report.Budget
	roomWhy   string
	// nothingFits is set if one connection for each instance is already too many.
	nothingFits bool

	max, minIdle, lifetime, jitter, keepalive report.Recommendation
}

func newPlan(s *Subject) *plan {
	p := &plan{Subject: s}
	p.placeGates(s.Load.routes())
	// A gate's callers are on some route. If it is not known on which, the routes say nothing of who is beside it.
	if slices.ContainsFunc(p.gates, func(g *gatePlan) bool { return len(g.routes) == 0 && p.isBusy(g) }) {
		p.placeGates([]Route{s.Load.Whole})
	}
	seen := p.demandOf(p.routes, atPeak).rate * float64(p.running())
	for _, routes := range p.routeLists() {
		for i := range routes {
			if r := &routes[i]; s.Given.PeakRate > seen && seen > 0 {
				r.Peak.PerSecond *= s.Given.PeakRate / seen
				p.expectsMore = true
			}
			p.expectsMore = s.asked.raise(&routes[i]) || p.expectsMore
		}
	}
	return p
}

// routeLists returns every list that has a copy of some routes.
func (p *plan) routeLists() [][]Route {
	lists := [][]Route{p.routes, p.beside}
	for _, g := range p.gates {
		lists = append(lists, g.routes)
	}
	return lists
}

// Advise returns the advice on each subject, in their order.
func Advise(subjects []Subject) []report.Advice {
	advice := make([]report.Advice, len(subjects))
	for i, p := range plansOf(subjects) {
		advice[i] = p.finish()
	}
	return advice
}

// plansOf goes as far as the subjects depend on each other.
func plansOf(subjects []Subject) []*plan {
	plans := make([]*plan, len(subjects))
	for i := range subjects {
		plans[i] = newPlan(&subjects[i])
	}
	shareKnees(plans)
	for _, p := range plans {
		p.max = p.wantedMax()
	}
	shareBudgets(plans)
	return plans
}

func (p *plan) finish() report.Advice {
	p.max = p.maxWithinBudget()
	permits := p.advisePermits()
	p.max.Why += p.sayMaxCarries()
	p.minIdle = p.adviseMinIdle()
	p.minIdle.Why += p.sayWarmCarries()
	p.minIdle.Temporary = p.Warmed
	p.lifetime = p.adviseLifetime()
	p.jitter = p.adviseJitter()
	p.keepalive = p.adviseKeepalive()
	p.max.Inputs, p.max.ForUser, p.max.Unlimited = p.sayLoad(), p.SizedByUser, p.Settings.Unlimited
	if p.ServerIdleHidden {
		p.lifetime.Why += " The server's idle timeout is not known: the monitor's own login overrides it."
	}
	advice := report.Advice{
		PoolKey: p.PoolKey, Driver: p.Driver.Name, Instances: p.Instances, Routes: namesOf(p.routes),
		Settings: append(permits, p.max, p.minIdle, p.lifetime, p.jitter,
			p.adviseIdleTimeout(), p.keepalive, p.adviseAcquireTimeout(), p.adviseQueueCapacity()),
	}
	if len(p.gates) > 0 {
		advice.Knee = p.gates[0].curve
	}
	cures := diagnose.Of(p.Load.Cause()).Cures
	if first, found := p.first(advice, cures); found {
		advice.First, advice.Upkeep = p.sayChange(first), first.Name.IsDuration() && !slices.Contains(cures, first.Name)
	}
	advice.Nodes = p.Settings.Nodes
	advice.Paste = paste(advice, p.Driver)
	return advice
}

// first picks the change to make first: whatever frees the budget, then the cure, then the rest in order.
func (p *plan) first(advice report.Advice, cures []report.Setting) (report.Recommendation, bool) {
	var order []report.Setting
	if p.overBudget() {
		order = append(order, report.SettingMax)
	}
	if p.hasKnee() {
		order = append(order, report.SettingPermits)
	}
	order = append(order, cures...)
	// While the code is at fault, no other setting comes before mending it.
	if p.Distortion == "" {
		for _, r := range advice.Settings {
			order = append(order, r.Name)
		}
	}
	for _, name := range order {
		// More permits wait for the pool that they need, and so does a minimum above today's maximum.
		due := func(r report.Recommendation) bool {
			raised := r.Name == report.SettingPermits && r.Recommended.Or(0) > r.Current.Or(math.Inf(1))
			aboveMax := r.Name == report.SettingMinIdle && r.Recommended.Or(0) > p.max.Current.Or(math.Inf(1))
			return r.Name == name && r.IsChange() && (!raised && !aboveMax || !p.max.IsChange())
		}
		if r, found := find(advice.Settings, due); found {
			return r, true
		}
	}
	return report.Recommendation{}, false
}

func (p *plan) sayChange(r report.Recommendation) string {
	if r.NewGate {
		return fmt.Sprintf("Put a gate of %s in front of %s.", words.Count(int(r.Recommended.Or(0)), "permit"), r.SayRoutes())
	}
	value, verb := r.Recommended.Or(0), "Set"
	if current, known := r.Current.Get(); known && value < current {
		verb = "Lower"
	} else if known && current > 0 {
		verb = "Raise"
	}
	text := fmt.Sprintf("%s %s to %s", verb, r.Label(), r.Name.Say(value))
	if r.Name == report.SettingMax && verb == "Raise" && p.room.IsKnown() {
		text += ". If another pool on this database must shrink, do that one first"
	}
	return text + "."
}
