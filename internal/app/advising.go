package app

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/judge/advise"
	"github.com/poolwatch/poolwatch/internal/report"
)

const (
	// adviceEvery spares a large fleet the work on every frame.
	adviceEvery = time.Second
	// pastPeaks is how many of a pool's busiest episodes are read from history.
	pastPeaks = 3
)

// advising is the Advisor, shared by the evaluation loop, history and what-if.
type advising struct {
	mu      sync.Mutex
	advisor advise.Advisor
	advice  []report.Advice
	at      time.Time
}

func (a *advising) update(settings *Settings, rep *report.Report) []report.Advice {
	a.mu.Lock()
	defer a.mu.Unlock()
	if rep.Now.Sub(a.at) >= adviceEvery-frame.FrameLength/2 {
		a.at = rep.Now
		a.advice = a.advisor.Update(rep, func(key frame.PoolKey) advise.Given { return settings.forPool(key).given() })
	}
	return a.advice
}

func (a *advising) use(do func(*advise.Advisor)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	do(&a.advisor)
}

// Forecast answers the Advice page's what-if, from the peak that the advice is drawn from.
func (a *App) Forecast(_ context.Context, ask report.WhatIf) (report.Forecast, error) {
	rep, _ := a.Latest()
	if rep == nil {
		rep = &report.Report{}
	}
	live, _ := rep.Pool(ask.PoolKey)
	if len(live.Fresh()) == 0 {
		return report.Forecast{}, errors.New("this pool is not reporting")
	}
	var peak report.PoolWindow
	var load advise.Load
	var seen bool
	a.advising.use(func(advisor *advise.Advisor) { peak, load, seen = advisor.Peak(ask.PoolKey) })
	if !seen {
		peak, load = live, advise.Measure(&live, rep.Findings)
	}
	return advise.Forecast(peak, load, live.Fresh()[0], a.settings.Load().forPool(ask.PoolKey).given(), ask)
}

// recallEvidence hands the Advisor each pool's past peaks, and the recording
// that the operator chose. It reads the disk, so it runs beside the evaluation.
func (a *App) recallEvidence(ctx context.Context) {
	recalled := map[frame.PoolKey]string{}
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(adviceEvery):
		}
		rep, _ := a.Latest()
		if rep == nil {
			continue
		}
		incidents := a.history.Incidents()
		chosen := map[frame.PoolKey]string{}
		for _, incident := range incidents {
			if incident.Evidence {
				chosen[incident.PoolKey] = incident.ID
			}
		}
		present := make(map[frame.PoolKey]string, len(rep.Pools))
		for _, pool := range rep.Pools {
			id, known := recalled[pool.PoolKey]
			if present[pool.PoolKey] = chosen[pool.PoolKey]; known && id == chosen[pool.PoolKey] {
				continue
			}
			if known {
				a.advising.use(func(advisor *advise.Advisor) { advisor.Forget(pool.PoolKey) })
			}
			if err := a.recall(ctx, pool, incidents); err != nil && ctx.Err() == nil {
				a.log.Warn("advice goes without history", "pool", pool.PoolKey, "error", err)
			}
		}
		recalled = present
	}
}

func (a *App) recall(ctx context.Context, pool report.PoolWindow, incidents []report.Incident) error {
	chosen, err := a.history.Chosen(ctx, pool.PoolKey)
	if err != nil {
		return err
	}
	if chosen != nil {
		a.advising.use(func(advisor *advise.Advisor) { advisor.Recall(&chosen.Report, true) })
		return nil
	}
	var findings []report.Finding
	for _, i := range incidents {
		findings = append(findings, report.Finding{PoolKey: i.PoolKey, Cause: i.Cause, Since: i.Since, Until: i.Until})
	}
	peaks, err := a.history.Peaks(ctx, pool, pastPeaks)
	for _, peak := range slices.Backward(peaks) {
		past := report.Report{Snapshot: report.Snapshot{Now: peak.Now, Pools: []report.PoolWindow{peak}}, Findings: findings}
		a.advising.use(func(advisor *advise.Advisor) { advisor.Recall(&past, false) })
	}
	return err
}
