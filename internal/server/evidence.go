package server

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/collect/fleet"
	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/judge/advise"
	"github.com/poolwatch/poolwatch/internal/judge/diagnose"
	"github.com/poolwatch/poolwatch/internal/pause"
	"github.com/poolwatch/poolwatch/internal/report"
)

const (
	// recallEvery is how often new pools, and the operator's choices, are looked for.
	recallEvery = time.Second
	// pastPeaks is how many of a pool's busiest episodes are read from history.
	pastPeaks = 3
)

// Forecast answers the Advice page's what-if, from the peak that the advice is drawn from.
func (s *Server) Forecast(_ context.Context, ask report.WhatIf) (report.Forecast, error) {
	rep, _ := s.Latest()
	live, _ := cmp.Or(rep, &report.Report{}).Pool(ask.PoolKey)
	if len(live.Fresh()) == 0 {
		return report.Forecast{}, errors.New("this pool is not reporting")
	}
	peak, load, seen := s.judge.Peak(ask.PoolKey)
	if !seen {
		peak, load = live, advise.Measure(&live, rep.Findings)
	}
	return advise.Forecast(peak, load, live.Fresh()[0], live.Given, ask)
}

// recallEvidence hands the judge each pool's usual behaviour, its past peaks, and the recording
// that the operator chose. It reads the disk, so it runs beside the evaluation.
func (s *Server) recallEvidence(ctx context.Context) {
	recalled := map[frame.PoolKey]string{}
	for pause.For(ctx, recallEvery) {
		rep, _ := s.Latest()
		if rep == nil {
			continue
		}
		incidents := s.history.Incidents()
		chosen := map[frame.PoolKey]string{}
		for _, incident := range incidents {
			if incident.Evidence {
				chosen[incident.PoolKey] = incident.ID
			}
		}
		present := make(map[frame.PoolKey]string, len(rep.Pools))
		for _, pool := range rep.Pools {
			id, known := recalled[pool.PoolKey]
			present[pool.PoolKey] = chosen[pool.PoolKey]
			if known && id == chosen[pool.PoolKey] {
				continue
			}
			if known {
				s.judge.Forget(pool.PoolKey)
			} else if err := s.recallUsual(ctx, pool); err != nil && ctx.Err() == nil {
				s.log.Warn("diagnosis goes without history", "pool", pool.PoolKey, "error", err)
			}
			if err := s.recall(ctx, pool, chosen[pool.PoolKey], incidents); err != nil && ctx.Err() == nil {
				s.log.Warn("advice goes without history", "pool", pool.PoolKey, "error", err)
			}
		}
		recalled = present
	}
}

// recallUsual gives diagnosis the hours before the pool's window.
func (s *Server) recallUsual(ctx context.Context, pool report.PoolWindow) error {
	until := pool.Now.Add(-fleet.Span)
	past, err := s.history.Usual(ctx, pool.PoolKey, report.Range{From: until.Add(-diagnose.BaselineSpan), To: until})
	past.Pool = frame.Assessed(past.Pool, pool.WaitBudget)
	s.judge.RecallUsual(pool.PoolKey, past)
	return err
}

// recall takes the recording with the chosen id or, if that is empty, the pool's peaks.
func (s *Server) recall(ctx context.Context, pool report.PoolWindow, chosen string, incidents []report.Incident) error {
	if chosen != "" {
		recording, err := s.history.Recording(ctx, chosen)
		if err == nil {
			s.judge.Recall(&recording.Report, true)
		}
		return err
	}
	var findings []report.Finding
	for _, i := range incidents {
		findings = append(findings, report.Finding{PoolKey: i.PoolKey, Cause: i.Cause, Since: i.Since, Until: i.Until})
	}
	peaks, err := s.history.Peaks(ctx, pool, pastPeaks)
	for _, peak := range slices.Backward(peaks) {
		past := report.Report{Snapshot: report.Snapshot{Now: peak.Now, Pools: []report.PoolWindow{peak}}, Findings: findings}
		s.judge.Recall(&past, false)
	}
	return err
}
