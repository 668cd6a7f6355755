package advise

import (
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

const (
	// HikariCP rewrites an idleTimeout under hikariShortestIdle, or within hikariIdleMargin of the lifetime.
	hikariShortestIdle = 10 * time.Second
	hikariIdleMargin   = 2 * time.Second
	usualIdleTimeout   = 10 * time.Minute
)

func (p *plan) adviseIdleTimeout() report.Recommendation {
	const name = report.SettingIdleTimeout
	current := timer(p.Settings.IdleTimeout)
	now, known := p.Settings.IdleTimeout.Get()
	size, sized := settled(p.max)
	floor, floored := settled(p.minIdle)
	c, cut := p.cutoff()
	switch {
	case !p.hasTimers():
		return withhold(name, current, "Timers are advised for pgxpool, HikariCP and database/sql.")
	case p.Driver == frame.DriverSQL && cut && c.share(report.LifetimeShare) < usualLifetime:
		if now > 0 && now <= c.share(report.LifetimeShare) {
			return keep(name, current, "%s is inside %s.", say(now), c)
		}
		return set(name, current, c.share(0.5).Seconds(), "Half of %s: database/sql has no keepalive, so it must close idle connections first.", c)
	case p.Driver != frame.DriverSQL && sized && floored && floor >= size:
		return keep(name, current, "It has no effect while the minimum equals the maximum.")
	}

	seconds, _ := settled(p.lifetime)
	longest := time.Duration(1<<63 - 1)
	if p.Driver == frame.DriverHikari && seconds > 0 {
		longest = duration(seconds) - hikariIdleMargin
	}
	enough := min(max(round(2*p.Load.Lull), hikariShortestIdle), longest)
	switch {
	case known && now > longest && p.Load.Lull == 0:
		return set(name, current, min(usualIdleTimeout, round(longest/2)).Seconds(), "HikariCP turns off an idleTimeout that is not below the lifetime.")
	case p.Load.Lull == 0:
		return withhold(name, current, "It should outlast the gaps between peaks, and no two peaks have been seen.")
	case known && now <= longest && (now == 0 || now >= min(p.Load.Lull, enough)):
		return keep(name, current, "It outlasts the gap between peaks, %s.", say(p.Load.Lull))
	}
	return set(name, current, enough.Seconds(), "Twice the gap between peaks, %s, as far as the lifetime allows, so that the pool is still there for the next.", say(p.Load.Lull))
}
