package advise

import (
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

const (
	usualLifetime = 30 * time.Minute
	// A lifetime of dialsInLifetime dials makes redialling cost nothing.
	dialsInLifetime = 200
	// shortestLifetime holds even where dials are instant: a new session has cold caches.
	shortestLifetime = 30 * time.Second
)

func (p *plan) adviseLifetime() report.Recommendation {
	const name = report.SettingMaxLifetime
	current := timer(p.Settings.MaxLifetime)
	if !p.hasTimers() {
		return withhold(name, current, "Timers are advised for pgxpool, HikariCP and database/sql.")
	}
	longest, why := usualLifetime, "No cut-off is near. 30 min moves connections to a new server or address in good time, and redialling costs nothing."
	least := min(usualLifetime, max(shortestLifetime, dialsInLifetime*p.Load.Dial))
	if c, known := p.cutoff(); known && c.share(report.LifetimeShare) < usualLifetime {
		switch {
		case c.share(report.LifetimeShare) >= least, !p.guardsIdle(c) && c.share(report.LifetimeShare) >= p.shortestTimer():
			longest, why = c.share(report.LifetimeShare), "80% of "+c.String()+", so that the pool closes a connection before anything else does."
		case p.guardsIdle(c):
			why = "A lifetime under " + c.String() + ", would redial all the time. The idle timers below deal with it instead."
		default:
			return withhold(name, current, "HikariCP takes no lifetime under 30 s, so none fits under %s. Raise that to a minute or more.", c)
		}
	} else if known && p.Settings.MaxLifetime.Or(0) > c.share(report.LifetimeShare) {
		why = "It is too close to " + c.String() + ": the server would close first. 30 min is well clear of it."
	}
	if now := p.Settings.MaxLifetime.Or(0); now <= longest && now >= min(longest, max(least, longest/6)) {
		return keep(name, current, "%s is clear of every known cut-off, and long enough that redialling costs nothing.", say(now))
	}
	return set(name, current, longest.Seconds(), "%s", why)
}

func (p *plan) hasTimers() bool {
	return p.Driver == frame.DriverPgx || p.Driver == frame.DriverHikari || p.Driver == frame.DriverSQL
}

func (p *plan) shortestTimer() time.Duration {
	if p.Driver == frame.DriverHikari {
		return hikariShortestTimer
	}
	return 0
}

// guardsIdle reports whether the driver has another timer that keeps connections from idling until c.
func (p *plan) guardsIdle(c cutoff) bool {
	return p.Driver == frame.DriverSQL || p.hasKeepalive() && c.share(report.LifetimeShare) >= p.shortestTimer()
}
