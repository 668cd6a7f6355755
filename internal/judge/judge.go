// Package judge takes a snapshot to a report: the budgets, where the connections go, why it hurts, what to
// set, whom to tell, and whether all is well. Live data, Prometheus's past and an
// incident file all go through the same steps, in Judge.
//
// It and the packages under it are pure: time comes from the snapshot, and they do no I/O.
package judge

import (
	"slices"
	"sync"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/judge/advise"
	"github.com/poolwatch/poolwatch/internal/judge/budget"
	"github.com/poolwatch/poolwatch/internal/judge/deploys"
	"github.com/poolwatch/poolwatch/internal/judge/diagnose"
	"github.com/poolwatch/poolwatch/internal/judge/profile"
	"github.com/poolwatch/poolwatch/internal/judge/verdict"
	"github.com/poolwatch/poolwatch/internal/report"
)

// adviceEvery spares a large fleet the work on every frame. Half a frame allows for a report that comes early.
const adviceEvery = time.Second - frame.FrameLength/2

// Alerter raises the alerts of successive snapshots.
type Alerter interface {
	Evaluate(report.Snapshot, []report.Finding, []report.Advice) []report.Alert
}

// Judge remembers what one report needs of those before. The zero value is
// ready, and raises no alerts. It is safe for concurrent use.
type Judge struct {
	Alerts Alerter
	// AdviceOnDemand leaves new advice, which is most of the cost of a calm report, to calls of Advise.
	AdviceOnDemand bool

	profiles profile.Joiner

	mu        sync.Mutex
	deploys   deploys.Tracker
	findings  diagnose.Tracker
	advisor   advise.Advisor
	advice    []report.Advice
	advisedAt time.Time
	earlier   Earlier
}

// Report judges the next snapshot.
func (j *Judge) Report(snapshot report.Snapshot) *report.Report {
	budget.OfFleet(&snapshot)
	j.profiles.Join(&snapshot)
	j.markDeploys(&snapshot)
	return j.conclude(snapshot)
}

func (j *Judge) markDeploys(snapshot *report.Snapshot) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.deploys.Mark(snapshot)
}

// conclude judges a snapshot that has its budgets.
func (j *Judge) conclude(snapshot report.Snapshot) *report.Report {
	j.mu.Lock()
	defer j.mu.Unlock()
	r := &report.Report{Snapshot: snapshot}
	r.Findings = j.findings.Update(r.Snapshot)
	r.Findings = append(r.Findings, j.earlier.findingsBeside(r)...)

	if !j.AdviceOnDemand && r.Now.Sub(j.advisedAt) >= adviceEvery {
		j.advice, j.advisedAt = j.advisor.Update(r), r.Now
	}
	r.Advice = append(slices.Clip(j.advice), j.earlier.adviceBeside(j.advice, r.Now)...)

	if j.Alerts != nil {
		r.Alerts = j.Alerts.Evaluate(r.Snapshot, r.Findings, r.Advice)
		r.Alerts = append(slices.Clip(r.Alerts), j.earlier.alertsBeside(r)...)
	}
	r.Verdicts = verdict.Of(r)
	return r
}

// Advise gives the latest report new advice.
func (j *Judge) Advise(latest *report.Report) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.advice = j.advisor.Update(latest)
	latest.Advice = j.advice
}

// Recorded judges a recording's worst moment afresh, with the whole of it as the evidence for advice.
func Recorded(recording *report.Recording) *report.Report {
	budget.OfRecording(recording)
	var j Judge
	j.findings.Resume(recording.Report.Findings, recording.Report.Now)
	j.Choose(recording.Incident.PoolKey, recording)
	return j.conclude(recording.AtWorst().Snapshot)
}

// Recall adds a report from the past to the evidence for advice.
func (j *Judge) Recall(past *report.Report) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.advisor.Recall(past)
}

// Restore gives advice a pool's stored evidence, before the first report.
func (j *Judge) Restore(pool frame.PoolKey, stored advise.Load) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.advisor.Restore(pool, stored)
}

// NewEvidence returns what has changed since the last call.
func (j *Judge) NewEvidence() map[frame.PoolKey]advise.Load {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.advisor.Changes()
}

// RecallUsual offers diagnosis a pool's assessed past, as what is usual for it.
func (j *Judge) RecallUsual(pool frame.PoolKey, past report.Timeline) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.findings.Recall(pool, past)
}

// Choose makes a recording the only evidence for a pool's advice or, with nil, no longer.
func (j *Judge) Choose(pool frame.PoolKey, recording *report.Recording) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.advisor.Choose(pool, recording)
}

// HasPeak reports whether the evidence for a pool's advice has one.
func (j *Judge) HasPeak(pool frame.PoolKey) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.advisor.HasPeak(pool)
}

// Forecast answers a what-if. Reports go on meanwhile.
func (j *Judge) Forecast(ask report.WhatIf) (report.Forecast, error) {
	j.mu.Lock()
	fleet := j.advisor.Subjects()
	j.mu.Unlock()
	return advise.Forecast(fleet, ask)
}

// Inherit adds what was concluded of the time before this Judge began to its reports.
func (j *Judge) Inherit(earlier Earlier) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.earlier = earlier
}
