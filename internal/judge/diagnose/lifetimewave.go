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

// lifetimeWave: connections that were opened together retired together.
func lifetimeWave(e *exam) *suspicion {
	if e.coarse() || e.lately.Closed[frame.CloseLifetime] < 2 {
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
				Cause: report.CauseLifetimeWave, Since: start,
				Summary: fmt.Sprintf("%d of %d connections reached their lifetime together, and callers waited up to %s for new ones", retired, had, say(longest)),
				Evidence: []string{
					fmt.Sprintf("The total dipped from %d to %d. The connections were closed for their age: none leaked.", had, wave.Total.Min),
					e.sayLifetime(),
				},
				Do:    "Add jitter to the lifetime, so that connections retire one at a time.",
				Avoid: "Hunting for a leak: the dip is connections being replaced.",
			})
		}
	}
	return nil
}

func (e *exam) sayLifetime() string {
	lifetime, known := e.Settings.MaxLifetime.Get()
	if !known {
		return "This source does not tell the lifetime."
	}
	return fmt.Sprintf("The lifetime is %s, with %s of jitter.", say(lifetime), say(e.Settings.LifetimeJitter.Or(0)))
}
