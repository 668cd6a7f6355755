package preflight

import (
	"fmt"
	"time"

	"github.com/poolwatch/poolwatch/internal/driver"
	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/judge/advise"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

func share(d time.Duration, of float64) time.Duration {
	return time.Duration(of * float64(d)).Truncate(time.Second)
}

// checkMinIdle warns of a pool that will have shrunk by the time that the event starts.
func checkMinIdle(p *driver.Pool) {
	size, sized := p.Settings.Max.Get()
	minIdle, known := p.Settings.MinIdle.Get()
	if !sized || !known || minIdle >= size {
		return
	}
	d, manner, minimum := driver.Of(p.Driver), "", "the minimum"
	if name := d.Settings[report.SettingMinIdle].Name; name != "" {
		minimum = name
	}
	if d.SerialDialPause > 0 {
		manner = ", one at a time"
	}
	p.Warning(driver.RuleColdFloor, report.SettingMinIdle).
		Says("After a quiet spell it has %d of %d connections, so a peak waits for %s%s.", minIdle, size, words.Count(size-minIdle, "dial"), manner).
		Fix("For an event, raise %s to the maximum. To save connections, cut the maximum.", minimum)
}

// longestSilence is how long one of the pool's connections can go without a packet; 0 is for ever.
func longestSilence(p *driver.Pool) frame.Maybe[time.Duration] {
	s := p.Settings
	limits := []time.Duration{p.IdleLimit}
	if lifetime := s.MaxLifetime.Or(0); lifetime > 0 {
		limits = append(limits, lifetime+s.LifetimeJitter.Or(0))
	}
	// A default keepalive depends on the version, so only a written one is relied on.
	if !p.KeepaliveAssumed {
		limits = append(limits, s.Keepalive.Or(0))
	}
	if s.MinIdle.Or(1) == 0 || driver.Of(p.Driver).MinIdleIsLimit {
		limits = append(limits, s.IdleTimeout.Or(0))
	}
	var shortest time.Duration
	for _, limit := range limits {
		if limit > 0 && (shortest == 0 || limit < shortest) {
			shortest = limit
		}
	}
	// A keepalive that is written and unknown may be shorter than any of these.
	keepaliveUnknown := p.Wrote(report.SettingKeepalive) && !s.Keepalive.IsKnown()
	return frame.KnownIf(!keepaliveUnknown && (shortest > 0 || s.MaxLifetime.IsKnown()), shortest)
}

// against starts a problem if connections can be silent until cutoff, or nearly.
func against(p *driver.Pool, cutoff time.Duration, rule string, setting report.Setting, what string) (problem driver.Draft, found bool) {
	silence, known := longestSilence(p).Get()
	switch {
	case cutoff == 0 || !known || silence > 0 && float64(silence) <= report.LifetimeShare*float64(cutoff):
		return problem, false
	case silence == 0:
		return p.Error(rule, setting).Says("A connection can stay idle for ever, but %s after %s: callers will get dead ones.", what, say(cutoff)), true
	case silence >= cutoff:
		return p.Error(rule, setting).Says("A connection can stay idle for %s, but %s after %s: callers will get dead ones.", say(silence), what, say(cutoff)), true
	}
	return p.Warning(rule, setting).Says("A connection can stay idle for %s, and %s after %s, which leaves little room.", say(silence), what, say(cutoff)), true
}

func checkServerTimeout(p *driver.Pool, w *report.PoolWindow) {
	if w.Database == nil {
		return
	}
	cutoff, known := w.SessionSettings().IdleSession.Get()
	if !known {
		p.Warning(driver.RuleUnknown, report.SettingMaxLifetime).Says("The server's %s cannot be read, because the monitor's own login overrides it.", report.ServerIdleSession).
			Fix("Reset it for the monitor, which is never idle.")
	}
	if problem, found := against(p, cutoff, ruleServerIdle, report.SettingMaxLifetime, "the server ends it"); found {
		if lifetime := min(advise.UsualLifetime, share(cutoff, report.LifetimeShare)); lifetime >= advise.ShortestLifetime {
			problem.Fix("%s", setLifetime(p, lifetime))
		} else {
			problem.Fix("Raise the server's idle timeout to a minute or more, and keep the lifetime under it.")
		}
	}
}

func checkIdleCutoff(p *driver.Pool, cutoff time.Duration) {
	problem, found := against(p, cutoff, ruleIdleCutoff, report.SettingKeepalive, "the path drops it")
	d := driver.Of(p.Driver)
	lifetime := share(cutoff, report.LifetimeShare)
	switch shortest := d.Settings[report.SettingMaxLifetime].Shortest; {
	case !found:
	case shortest > lifetime:
		problem.Fix("Raise the cut-off: %s has no timer below %s.", d.Title, say(shortest))
	case d.KeepaliveFix != nil:
		problem.Fix("%s", d.KeepaliveFix(share(cutoff, report.KeepaliveShare), lifetime))
	default:
		problem.Fix("%s", setLifetime(p, lifetime))
	}
}

// setLifetime has the line to paste for a Java pool, since each has its own name and unit for it.
func setLifetime(p *driver.Pool, lifetime time.Duration) string {
	if d := driver.Of(p.Driver); d.Java != nil {
		return fmt.Sprintf("Set the lifetime to %s, as in %s.", say(lifetime), d.Settings[report.SettingMaxLifetime].Paste(lifetime.Seconds()))
	}
	return fmt.Sprintf("Set the lifetime to %s.", say(lifetime))
}
