package preflight

import (
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

func share(d time.Duration, of float64) time.Duration {
	return time.Duration(of * float64(d)).Truncate(time.Second)
}

// checkFloor warns of a pool that will have shrunk by the time that the event starts.
func (p *pool) checkFloor() {
	size, sized := p.Settings.Max.Get()
	floor, known := p.Settings.MinIdle.Get()
	if !sized || !known || floor >= size {
		return
	}
	manner := ""
	if p.Driver == frame.DriverHikari {
		manner = ", one at a time"
	}
	p.warning(ruleColdFloor, report.SettingMinIdle).
		says("After a quiet spell it has %d of %d connections, so a peak waits for %s%s.", floor, size, words.Count(size-floor, "dial"), manner).
		fix("For an event, raise the floor to the maximum. To save connections, cut the maximum.")
}

// assumesKeepalive: a default keepalive depends on the version, so only a written one is relied on.
func (p *pool) assumesKeepalive() bool { return p.written != nil && !p.wrote(report.SettingKeepalive) }

// longestSilence is how long one of the pool's connections can go without a packet; 0 is for ever.
func (p *pool) longestSilence() frame.Maybe[time.Duration] {
	s := p.Settings
	var limits []time.Duration
	if lifetime := s.MaxLifetime.Or(0); lifetime > 0 {
		limits = append(limits, lifetime+s.LifetimeJitter.Or(0))
	}
	if !p.assumesKeepalive() {
		limits = append(limits, s.Keepalive.Or(0))
	}
	if s.MinIdle.Or(1) == 0 || p.Driver == frame.DriverSQL {
		limits = append(limits, s.IdleTimeout.Or(0))
	}
	var shortest time.Duration
	for _, limit := range limits {
		if limit > 0 && (shortest == 0 || limit < shortest) {
			shortest = limit
		}
	}
	return frame.KnownIf(shortest > 0 || s.MaxLifetime.IsKnown(), shortest)
}

// against starts a problem if connections can be silent until cutoff, or nearly.
func (p *pool) against(cutoff time.Duration, rule string, setting report.Setting, what string) (problem note, found bool) {
	silence, known := p.longestSilence().Get()
	switch {
	case cutoff == 0 || !known || silence > 0 && float64(silence) <= report.LifetimeShare*float64(cutoff):
		return problem, false
	case silence == 0:
		return p.error(rule, setting).says("A connection can stay idle for ever, but %s after %s: callers will get dead ones.", what, say(cutoff)), true
	case silence >= cutoff:
		return p.error(rule, setting).says("A connection can stay idle for %s, but %s after %s: callers will get dead ones.", say(silence), what, say(cutoff)), true
	}
	return p.warning(rule, setting).says("A connection can stay idle for %s, and %s after %s, which leaves little room.", say(silence), what, say(cutoff)), true
}

func (p *pool) checkServerTimeout(w *report.PoolWindow) {
	if w.Database == nil {
		return
	}
	cutoff, known := w.SessionSettings().IdleSession.Get()
	if !known {
		p.warning(ruleUnknown, report.SettingMaxLifetime).says("The server's %s cannot be read, because the monitor's own login overrides it.", report.ServerIdleSession).
			fix("Reset it for the monitor, which is never idle.")
	}
	if problem, found := p.against(cutoff, ruleServerIdle, report.SettingMaxLifetime, "the server ends it"); found {
		if lifetime := min(hikariLifetime, share(cutoff, report.LifetimeShare)); lifetime >= hikariShortestTimer {
			problem.fix("Set the lifetime to %s.", say(lifetime))
		} else {
			problem.fix("Raise the server's idle timeout to a minute or more, and keep the lifetime under it.")
		}
	}
}

func (p *pool) checkIdleCutoff(cutoff time.Duration) {
	problem, found := p.against(cutoff, ruleIdleCutoff, report.SettingKeepalive, "the path drops it")
	switch keepalive := share(cutoff, report.KeepaliveShare); {
	case !found:
	case p.Driver == frame.DriverHikari && float64(hikariShortestTimer) > report.LifetimeShare*float64(cutoff):
		problem.fix("Raise the cut-off: HikariCP has no timer below 30 s.")
	case p.Driver == frame.DriverHikari:
		problem.fix("Set keepaliveTime to %d; it is off by default before HikariCP 6.2.1.", max(keepalive, hikariShortestTimer).Milliseconds())
	case p.Driver == frame.DriverPgx:
		problem.fix("Use pgxwatch.WithKeepalive at %s, or keep lifetime and jitter together under %s.", say(keepalive), say(share(cutoff, report.LifetimeShare)))
	default:
		problem.fix("Set the lifetime to %s.", say(share(cutoff, report.LifetimeShare)))
	}
}
