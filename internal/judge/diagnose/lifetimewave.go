package diagnose

import (
	"fmt"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

const (
	// A wave retires waveShare of the pool within waveSpan.
	waveShare = 0.4
	waveSpan  = 1500 * time.Millisecond
)

// LifetimeWave is when connections that were opened together retired together.
var LifetimeWave = register(Cause{
	Name: "lifetime_wave", rank: 110,
	check: lifetimeWave, order: 130, needs: frame.FactCloses,
	do:    "Add jitter to the lifetime, so that connections retire one at a time.",
	avoid: "Hunting for a leak: the dip is connections being replaced.",
	Cures: []report.Setting{report.SettingLifetimeJitter},
})

func lifetimeWave(e *evidence) *detection {
	if e.coarse() || e.recentSum.Closed[frame.CloseLifetime] < 2 {
		return nil
	}
	for i := range e.recent {
		if e.recent[i].Closed[frame.CloseLifetime] == 0 {
			continue
		}
		start := e.recent[i].Start()
		wave := merge(frame.Between(e.recent, start, start.Add(max(waveSpan, e.recent[i].Span))))
		retired, had := wave.Closed[frame.CloseLifetime], wave.Total.Max
		dipped := float64(wave.Total.Min) <= (1-waveShare)*float64(had)
		if retired < 2 || float64(retired) < waveShare*float64(had) || !dipped {
			continue
		}
		// Unless callers felt the dials, it is only a dip on a chart.
		felt := merge(e.recent[i:])
		if longest := max(felt.DialWait.Max, felt.Wait.Max); longest >= e.budget/2 && (felt.DialWait.Count > 0 || !e.Facts.Has(frame.FactWaitSplit)) {
			return e.found(report.Finding{
				Since:   start,
				Summary: fmt.Sprintf("%d of %d connections reached their lifetime together, and callers waited up to %s for new ones", retired, had, say(longest)),
				Evidence: []string{
					fmt.Sprintf("The total dipped from %d to %d. The connections were closed for their age: none leaked.", had, wave.Total.Min),
					e.sayLifetime(),
				},
			})
		}
	}
	return nil
}

func (e *evidence) sayLifetime() string {
	lifetime, known := e.Settings.MaxLifetime.Get()
	if !known {
		return "This source does not tell the lifetime."
	}
	return fmt.Sprintf("The lifetime is %s, with %s of jitter.", say(lifetime), say(e.Settings.LifetimeJitter.Or(0)))
}
