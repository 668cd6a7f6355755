package advise

import (
	"cmp"
	"math"
	"time"

	"github.com/poolwatch/poolwatch/internal/report"
)

const (
	// idleMargin keeps it clear of the lifetime, for a driver that would turn it off.
	idleMargin       = 2 * time.Second
	usualIdleTimeout = 10 * time.Minute
)

// idleTimeouts are the values that advice picks from: gaps between peaks are known no better.
var idleTimeouts = []time.Duration{10 * time.Second, time.Minute, usualIdleTimeout}

func (p *plan) adviseIdleTimeout() report.Recommendation {
	a := timer(report.SettingIdleTimeout, p.Settings.IdleTimeout)
	now, known := p.Settings.IdleTimeout.Get()
	size, sized := afterAdvice(p.max)
	minIdle, minKnown := afterAdvice(p.minIdle)
	c, cut := p.cutoff()
	switch {
	case !p.Driver.Has(a.Name):
		return p.lacking(a, "such timer")
	case p.Driver.MinIdleIsLimit && cut && c.safe() < UsualLifetime:
		if now > 0 && now <= c.safe() {
			return a.keep("%s is safely below %s.", say(now), c)
		}
		return a.set(c.share(0.5).Seconds(), "Half of %s: %s has no keepalive, so it must close idle connections first.", c, p.Driver.Title)
	case !p.Driver.MinIdleIsLimit && sized && minKnown && minIdle >= size:
		return a.keep("It has no effect while the minimum equals the maximum.")
	}

	seconds, _ := afterAdvice(p.lifetime)
	longest := time.Duration(math.MaxInt64)
	if p.Driver.TimersBelowLifetime && seconds > 0 {
		longest = duration(seconds) - idleMargin
	}
	outlasting, _ := find(idleTimeouts, func(d time.Duration) bool { return d >= 2*p.Load.PeakGap })
	enough := min(max(cmp.Or(outlasting, roundTimer(2*p.Load.PeakGap)), p.shortest(a.Name)), longest)
	switch {
	case known && now > longest && p.Load.PeakGap == 0:
		return a.set(min(usualIdleTimeout, roundTimer(longest/2)).Seconds(), "%s turns off an %s that is not below the lifetime.", p.Driver.Title, p.Driver.Settings[a.Name].Name)
	case p.Load.PeakGap == 0:
		return a.withhold("It should be longer than the gap between two peaks, and fewer than two have been seen.")
	case known && now <= longest && (now == 0 || now >= min(p.Load.PeakGap, enough)):
		return a.keep("It keeps connections through the gap between peaks, %s.", say(p.Load.PeakGap))
	}
	return a.set(enough.Seconds(), "Peaks come %s apart. At least twice that, if the lifetime allows, keeps the connections open for the next peak.", say(p.Load.PeakGap))
}
