package app

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/model"
	"github.com/poolwatch/poolwatch/internal/source"
	"github.com/poolwatch/poolwatch/internal/verdict"
)

// evaluateOffset is how long after a frame's end the fleet is judged: enough for the feeds to have been read.
const evaluateOffset = 90 * time.Millisecond

func (a *App) evaluateForever(ctx context.Context) {
	for {
		a.reports.publish(a.evaluate(time.Now()))
		select {
		case <-ctx.Done():
			return
		case <-time.After(source.UntilNext(model.FrameLength, evaluateOffset)):
		}
	}
}

// evaluate is the way that data flows: what is known, why it hurts, what to set, and whom to tell.
func (a *App) evaluate(now time.Time) *model.Report {
	report := &model.Report{Snapshot: a.snapshot(now)}
	past := cmp.Or(a.earlier.Load(), &earlier{})
	report.Findings = a.findings.Update(report.Snapshot)
	report.Findings = append(report.Findings, past.findingsBeside(report)...)
	report.Advice = a.advising.update(a.settings.Load(), report)
	report.Advice = slices.Concat(report.Advice, past.adviceBeside(report))
	report.Controls = a.controls.Statuses(report.Snapshot)
	report.Alerts = a.alerting.judge(a.settings.Load(), report)
	report.Alerts = slices.Concat(report.Alerts, past.alertsBeside(report))
	report.Warnings = a.notices.list()
	a.addHistoryWarning(report)
	a.settings.Load().noteUnmatched(report)
	report.Verdicts = verdict.Of(report)
	a.outages.log(a.log, report.Snapshot)
	a.exported.Add(report)
	return report
}

// snapshot is the fleet's, with what the settings add to each pool.
func (a *App) snapshot(now time.Time) model.Snapshot {
	settings := a.settings.Load()
	snapshot := a.fleet.Snapshot(now)
	for i := range snapshot.Pools {
		snapshot.Pools[i].IdleCutoff = time.Duration(settings.forPool(snapshot.Pools[i].PoolKey).IdleCutoff)
	}
	views := a.databases.addTo(&snapshot, settings)
	settings.addBudgets(&snapshot, views)
	return snapshot
}
