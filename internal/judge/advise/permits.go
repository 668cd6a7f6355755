package advise

import (
	"fmt"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/judge/diagnose"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

func (p *plan) advisePermits() report.Recommendation {
	a := count(report.SettingPermits, p.Permits)
	size, sized := afterAdvice(p.max)
	bound := max(1, min(roundDown(frame.GatedShare*size), int(size)-p.outsideGate()))
	now, gated := p.Permits.Get()
	switch why := p.whyNoDemand(); {
	case p.Driver.Lacks[a.Name] != "":
		return p.lacking(a, "gate")
	case why != "" && sized && p.max.IsChange() && now > bound:
		return a.set(float64(bound), "The smaller pool has room for %d beside the back office.", bound)
	case why != "":
		return a.withhold("%s", why)
	case !sized:
		return a.withhold("This source does not tell the maximum.")
	}

	connections := words.Count(int(size), "connection")
	target, why := bound, fmt.Sprintf("80%% of %s, less what the back office needs, is %d. With no knee known, that is only the upper bound.", connections, bound)
	if p.curve != nil {
		target = min(bound, p.knee)
		why = fmt.Sprintf("The %s knee, %d, gives each instance %d; 80%% of %s would be %d.",
			sayOrigin(p.curve), p.curve.Concurrency, p.knee, connections, max(1, roundDown(frame.GatedShare*size)))
	}
	measured := p.curve != nil && p.curve.Measured
	switch {
	case !gated, now > bound, measured:
	case now > target && now <= 2*target:
		return a.keep("%d is within a factor of two of the estimated knee, which is no more exact than that.", now)
	case now < target && !p.gateTooTight() && !p.max.IsChange():
		return a.keep("Nothing shows that more than %d would get more done. The upper bound is %d.", now, target)
	case now < target && !p.gateTooTight() && size < p.max.Current.Or(0):
		return a.keep("%d fit the smaller pool, and nothing shows that more would get more done.", now)
	}
	return a.set(float64(target), "%s", why)
}

// gateTooTight reports whether the gate is still as tight as when that was the finding.
func (p *plan) gateTooTight() bool {
	return p.Load.Cause == diagnose.GateTooTight && p.Permits.Or(0) <= p.Load.Permits
}

func sayOrigin(knee *report.Knee) string {
	if knee.Measured {
		return "measured"
	}
	return "estimated"
}
