package advise

import (
	"fmt"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

func (p *plan) advisePermits() report.Recommendation {
	const name = report.SettingPermits
	current := count(p.Permits)
	size, sized := settled(p.max)
	bound := max(1, min(floor(frame.GatedShare*size), int(size)-p.backOffice()))
	now, gated := p.Permits.Get()
	switch why := p.unknowable(); {
	case p.Driver.Lacks[name] != "":
		return withhold(name, current, "%s", p.Driver.Lacks[name])
	case why != "" && sized && p.max.IsChange() && now > bound:
		return set(name, current, float64(bound), "The smaller pool has room for %d beside the back office.", bound)
	case why != "":
		return withhold(name, current, "%s", why)
	case !sized:
		return withhold(name, current, "This source does not tell the maximum.")
	}

	connections := words.Count(int(size), "connection")
	target, why := bound, fmt.Sprintf("80%% of %s, less what the back office needs, is %d. With no knee known, that is only the upper bound.", connections, bound)
	if p.curve != nil {
		target = min(bound, p.knee)
		why = fmt.Sprintf("The %s knee, %d, gives each instance %d; 80%% of %s would be %d.", sayOrigin(p.curve), p.curve.Concurrency, p.knee, connections, max(1, floor(frame.GatedShare*size)))
	}
	measured := p.curve != nil && p.curve.Measured
	switch {
	case !gated, now > bound, measured:
	case now > target && now <= 2*target:
		return keep(name, current, "%d is within a factor of two of the estimated knee, which is no more exact than that.", now)
	case now < target && !p.gateTooTight() && !p.max.IsChange():
		return keep(name, current, "Nothing shows that more than %d would get more done. The upper bound is %d.", now, target)
	case now < target && !p.gateTooTight() && size < p.max.Current.Or(0):
		return keep(name, current, "%d fit the smaller pool, and nothing shows that more would get more done.", now)
	}
	return set(name, current, float64(target), "%s", why)
}

// gateTooTight reports whether the gate is still as tight as when that was the finding.
func (p *plan) gateTooTight() bool {
	return p.Load.Cause == report.CauseGateTooTight && p.Permits.Or(0) <= p.Load.Permits
}

func sayOrigin(knee *report.Knee) string {
	if knee.Measured {
		return "measured"
	}
	return "estimated"
}
