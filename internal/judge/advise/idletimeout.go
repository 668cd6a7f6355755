package advise

import (
	"math"
	"time"

	"github.com/poolwatch/poolwatch/internal/report"
)

const (
	// shortestIdleTimeout holds however close the peaks are.
	shortestIdleTimeout = 10 * time.Second
	// idleMargin keeps it clear of the lifetime, for a driver that would turn it off.
	idleMargin       = 2 * time.Second
	usualIdleTimeout = 10 * time.Minute
)

func (p *plan) adviseIdleTimeout() report.Recommendation {
	const name = report.SettingIdleTimeout
	current := timer(p.Settings.IdleTimeout)
	now, known := p.Settings.IdleTimeout.Get()
	size, sized := settled(p.max)
	minIdle, minKnown := settled(p.minIdle)
	c, cut := p.cutoff()
	switch {
	case !p.Driver.Has(name):
		return withhold(name, current, "Timers are advised for %s.", driversWith(name))
	case p.Driver.MinIdleIsLimit && cut && c.share(report.LifetimeShare) < UsualLifetime:
		if now > 0 && now <= c.share(report.LifetimeShare) {
			return keep(name, current, "%s is inside %s.", say(now), c)
		}
		return set(name, current, c.share(0.5).Seconds(), "Half of %s: %s has no keepalive, so it must close idle connections first.", c, p.Driver.Title)
	case !p.Driver.MinIdleIsLimit && sized && minKnown && minIdle >= size:
		return keep(name, current, "It has no effect while the minimum equals the maximum.")
	}

	seconds, _ := settled(p.lifetime)
	longest := time.Duration(math.MaxInt64)
	if p.Driver.TimersBelowLifetime && seconds > 0 {
		longest = duration(seconds) - idleMargin
	}
	enough := min(max(round(2*p.Load.Lull), shortestIdleTimeout, p.shortest(name)), longest)
	switch {
	case known && now > longest && p.Load.Lull == 0:
		return set(name, current, min(usualIdleTimeout, round(longest/2)).Seconds(), "%s turns off an %s that is not below the lifetime.", p.Driver.Title, p.Driver.Settings[name].Name)
	case p.Load.Lull == 0:
		return withhold(name, current, "It should outlast the gaps between peaks, and no two peaks have been seen.")
	case known && now <= longest && (now == 0 || now >= min(p.Load.Lull, enough)):
		return keep(name, current, "It outlasts the gap between peaks, %s.", say(p.Load.Lull))
	}
	return set(name, current, enough.Seconds(), "Twice the gap between peaks, %s, as far as the lifetime allows, so that the pool is still there for the next.", say(p.Load.Lull))
}
