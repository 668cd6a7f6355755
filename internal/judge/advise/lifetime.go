package advise

import (
	"time"

	"github.com/poolwatch/poolwatch/internal/report"
)

const (
	// UsualLifetime is for a pool with no cut-off near.
	UsualLifetime = 30 * time.Minute
	// A lifetime of dialsInLifetime dials makes redialling cost nothing.
	dialsInLifetime = 200
	// ShortestLifetime holds even where dials are instant: a new session has cold caches.
	ShortestLifetime = 30 * time.Second
)

func (p *plan) adviseLifetime() report.Recommendation {
	a := timer(report.SettingMaxLifetime, p.Settings.MaxLifetime)
	if !p.Driver.Has(a.Name) {
		return p.lacking(a, "such timer")
	}
	longest, why := UsualLifetime, "After 30 min a connection follows a failover or a change of address, and replacing it that seldom costs next to nothing. Nothing is known to drop it sooner."
	least := min(UsualLifetime, max(ShortestLifetime, p.shortest(a.Name), dialsInLifetime*p.Load.Dial))
	c, known := p.cutoff()
	if known && c.safe() < UsualLifetime {
		switch {
		case c.safe() >= least, !p.guardsIdle(c) && c.safe() >= p.shortest(a.Name):
			longest, why = c.safe(), "80% of "+c.String()+", so that the pool closes a connection before anything else does."
		case p.guardsIdle(c):
			why = "A lifetime under " + c.String() + ", would redial all the time. The idle timers below deal with it instead."
		default:
			return a.withhold("%s takes no lifetime under %s, so none fits under %s. Raise that to a minute or more.", p.Driver.Title, say(p.shortest(a.Name)), c)
		}
	} else if known && p.Settings.MaxLifetime.Or(0) > c.safe() {
		why = "It is too close to " + c.String() + ": the server would close first. 30 min is well clear of it."
	}
	if now := p.Settings.MaxLifetime.Or(0); now <= longest && now >= min(longest, max(least, longest/6)) {
		return a.keep("Nothing is known to drop a connection within %s, and replacing it that seldom costs next to nothing.", say(now))
	}
	return a.set(longest.Seconds(), "%s", why)
}

// shortest is the least that the driver takes for a timer.
func (p *plan) shortest(name report.Setting) time.Duration { return p.Driver.Settings[name].Shortest }

// guardsIdle reports whether the driver has another timer that keeps connections from idling until c.
func (p *plan) guardsIdle(c cutoff) bool {
	return p.Driver.MinIdleIsLimit || p.hasKeepalive() && c.safe() >= p.shortest(report.SettingKeepalive)
}
