// Package advise says what to set. Measure reduces a pool's window to its Load;
// Advise turns the subjects of one database into recommendations that fit its
// budget together; Forecast runs recorded load through a model of the pool.
// Each setting has a file.
//
// The package is pure: time comes from the snapshot.
package advise

import (
	"fmt"
	"slices"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/judge/diagnose"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

// plan is the advice on one subject, in the making. Later settings follow from earlier ones.
type plan struct {
	*Subject
	// knee is each instance's share of the database's, or 0; curve is where it came from.
	knee  int
	curve *report.Knee
	// room is the most that the budget lets each instance have, under which limit, and why.
	room      frame.Maybe[int]
	roomLimit *report.Budget
	roomWhy   string
	// nothingFits is set if one connection for each instance is already too many.
	nothingFits bool

	max, permits, minIdle, lifetime, jitter, keepalive report.Recommendation
}

// Advise returns the advice on each subject, in their order.
func Advise(subjects []Subject) []report.Advice {
	plans := make([]*plan, len(subjects))
	for i := range subjects {
		plans[i] = &plan{Subject: &subjects[i]}
	}
	shareKnees(plans)
	for _, p := range plans {
		p.max = p.wantedMax()
	}
	shareBudgets(plans)
	advice := make([]report.Advice, len(plans))
	for i, p := range plans {
		advice[i] = p.finish()
	}
	return advice
}

func (p *plan) finish() report.Advice {
	p.max = p.maxWithinBudget()
	p.permits = p.advisePermits()
	p.minIdle = p.adviseMinIdle()
	p.lifetime = p.adviseLifetime()
	p.jitter = p.adviseJitter()
	p.keepalive = p.adviseKeepalive()
	p.max.Inputs = p.sayLoad()
	if p.ServerIdleHidden {
		p.lifetime.Why += " The server's idle timeout is not known: the monitor's own login overrides it."
	}
	advice := report.Advice{
		PoolKey: p.PoolKey, Driver: p.Driver.Name, Instances: p.Instances, Knee: p.curve,
		Settings: []report.Recommendation{
			p.permits, p.max, p.minIdle, p.lifetime, p.jitter,
			p.adviseIdleTimeout(), p.keepalive, p.adviseAcquireTimeout(), p.adviseQueueCapacity(),
		},
	}
	advice.First = p.first(advice)
	advice.Paste = paste(advice, p.Driver)
	return advice
}

// first picks the change to make first: whatever frees the budget, then the cure, then the rest in order.
func (p *plan) first(advice report.Advice) string {
	var order []report.Setting
	if p.overBudget() {
		order = append(order, report.SettingMax)
	}
	order = append(order, diagnose.Of(p.Load.Cause).Cures...)
	for _, r := range advice.Settings {
		order = append(order, r.Name)
	}
	i := slices.IndexFunc(order, func(name report.Setting) bool { return advice.Setting(name).IsChange() })
	if i < 0 {
		return ""
	}
	r := advice.Setting(order[i])
	value, verb := r.Recommended.Or(0), "Set"
	if current, known := r.Current.Get(); known && value < current {
		verb = "Lower"
	} else if known && current > 0 {
		verb = "Raise"
	}
	text := fmt.Sprintf("%s %s to %s", verb, words.Spaced(r.Name), r.Name.Say(value))
	if r.Name == report.SettingMax && verb == "Raise" && p.room.IsKnown() {
		text += ", after any pool on this database that must shrink has done so"
	}
	return text + "."
}
