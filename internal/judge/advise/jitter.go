package advise

import (
	"time"

	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

const (
	jitterShare = 0.1
	// Lifetime and jitter together stay within cutoffShare of a cut-off.
	cutoffShare = 0.95
)

func (p *plan) adviseJitter() report.Recommendation {
	a := timer(report.SettingLifetimeJitter, p.Settings.LifetimeJitter)
	seconds, _ := afterAdvice(p.lifetime)
	lifetime := duration(seconds)
	if !p.Driver.Has(a.Name) || lifetime == 0 {
		return p.lacking(a, "jitter")
	}
	size, _ := afterAdvice(p.max)
	apart := time.Duration(size) * p.Load.Dial
	widest := lifetime
	if c, known := p.cutoff(); known && lifetime < c.after {
		widest = min(widest, time.Duration(cutoffShare*float64(c.after))-lifetime)
	}
	// pgxpool draws its jitter in whole seconds.
	enough := min(time.Duration(roundUp(max(jitterShare*lifetime.Seconds(), apart.Seconds())))*time.Second, widest.Truncate(time.Second))
	if now, known := p.Settings.LifetimeJitter.Get(); known && now >= enough && now <= widest {
		return a.keep("%s is enough to keep connections from all being replaced at once.", say(now))
	}
	return a.set(enough.Seconds(), "Without it, connections that opened together close together. This is at least a tenth of the lifetime, and time enough for %s one after another.",
		words.Count(int(size), "dial"))
}
