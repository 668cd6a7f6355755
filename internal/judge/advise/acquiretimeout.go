package advise

import (
	"time"

	"github.com/poolwatch/poolwatch/internal/report"
)

// longestAcquire is ample behind a gate, which leaves a connection for each permit.
const longestAcquire = 3 * time.Second

func (p *plan) adviseAcquireTimeout() report.Recommendation {
	a := timer(report.SettingAcquireTimeout, p.Settings.AcquireTimeout)
	// The callers beside a gate still queue for the pool, and a shorter timeout would only fail more of them.
	var gateWait time.Duration
	for _, g := range p.gates {
		if _, gated := afterAdvice(g.permits); gated {
			gateWait = max(gateWait, g.MaxWait)
		}
	}
	gated, hold := gateWait > 0 && p.besideDemand().rate == 0, p.peak().hold()
	bound, why := longestAcquire, "Behind a gate a connection is soon free, so 3 s is ample, and a longer wait only hides a fault."
	if caller := p.Given.CallerTimeout; caller > 0 {
		if left := roundTimer(caller - gateWait - 2*hold); left < bound || !gated {
			bound, why = left, "A caller waits "+say(caller)+" in all. This leaves "+say(gateWait)+" for the gate, and twice the "+say(hold)+" that its queries take."
		}
	}
	now := p.Settings.AcquireTimeout.Or(0)
	switch {
	case !p.Driver.Has(a.Name) && (!p.Driver.DeadlineEndsQuery || p.Driver.Lacks[a.Name] != ""):
		return p.lacking(a, "such timer")
	case !p.Driver.Has(a.Name):
		return a.withhold("This driver has none: a caller waits for as long as its context lives. Give that a deadline of %s at most.", say(max(bound, hold)))
	case !gated && p.Given.CallerTimeout == 0:
		return a.withhold("It depends on how long callers wait. Give that as the pool's caller_timeout in the settings.")
	case bound < p.shortest(a.Name):
		return a.withhold("The caller's timeout leaves less than the %s that %s needs. Lengthen it.", say(p.shortest(a.Name)), p.Driver.Title)
	case now > 0 && now >= p.shortest(a.Name) && now <= bound:
		return a.keep("%s is within the %s that callers can spare.", say(now), say(bound))
	}
	return a.set(bound.Seconds(), "%s", why)
}
