package advise

import (
	"cmp"
	"time"

	"github.com/poolwatch/poolwatch/internal/report"
)

const (
	// longestAcquire is ample behind a gate, which leaves a connection for each permit.
	longestAcquire = 3 * time.Second
	usualGateWait  = 100 * time.Millisecond
)

func (p *plan) adviseAcquireTimeout() report.Recommendation {
	const name = report.SettingAcquireTimeout
	current := timer(p.Settings.AcquireTimeout)
	_, gated := settled(p.permits)
	bound, why := longestAcquire, "Behind a gate a connection is always near, so 3 s is ample, and a longer wait only hides a fault."
	if caller := p.Given.CallerTimeout; caller > 0 {
		var gateWait time.Duration
		if gated {
			gateWait = cmp.Or(p.GateWait, usualGateWait)
		}
		if left := round(caller - gateWait - 2*p.Load.Hold); left < bound || !gated {
			bound, why = left, "The caller's "+say(caller)+", less "+say(gateWait)+" at the gate and twice the hold of "+say(p.Load.Hold)+"."
		}
	}
	now := p.Settings.AcquireTimeout.Or(0)
	switch {
	case !p.Driver.Has(name):
		return withhold(name, current, "This driver has none: a caller waits for as long as its context lives. Give that a deadline of %s at most.", say(max(bound, p.Load.Hold)))
	case !gated && p.Given.CallerTimeout == 0:
		return withhold(name, current, "It depends on how long callers wait. Give that as the pool's caller_timeout in the settings.")
	case bound < p.shortest(name):
		return withhold(name, current, "The caller's timeout leaves less than the %s that %s needs. Lengthen it.", say(p.shortest(name)), p.Driver.Title)
	case now > 0 && now >= p.shortest(name) && now <= bound:
		return keep(name, current, "%s is within the %s that callers can spare.", say(now), say(bound))
	}
	return set(name, current, bound.Seconds(), "%s", why)
}
