package app

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/collect/source"
	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/judge/verdict"
	"github.com/poolwatch/poolwatch/internal/report"
)

// evaluateOffset is how long after a frame's end the fleet is judged: enough for the feeds to have been read.
const evaluateOffset = 90 * time.Millisecond

func (a *App) evaluateForever(ctx context.Context) {
	for {
		a.reports.publish(a.evaluate(time.Now()))
		select {
		case <-ctx.Done():
			return
		case <-time.After(source.UntilNext(frame.FrameLength, evaluateOffset)):
		}
	}
}

// evaluate is the way that data flows: what is known, why it hurts, what to set, and whom to tell.
func (a *App) evaluate(now time.Time) *report.Report {
	rep := &report.Report{Snapshot: a.snapshot(now)}
	past := cmp.Or(a.earlier.Load(), &earlier{})
	rep.Findings = a.findings.Update(rep.Snapshot)
	rep.Findings = append(rep.Findings, past.findingsBeside(rep)...)
	rep.Advice = a.advising.update(a.settings.Load(), rep)
	rep.Advice = slices.Concat(rep.Advice, past.adviceBeside(rep))
	rep.Controls = a.controls.Statuses(rep.Snapshot)
	rep.Alerts = a.alerting.judge(a.settings.Load(), rep)
	rep.Alerts = slices.Concat(rep.Alerts, past.alertsBeside(rep))
	rep.Warnings = a.notices.list()
	a.addHistoryWarning(rep)
	a.settings.Load().noteUnmatched(rep)
	rep.Verdicts = verdict.Of(rep)
	a.outages.log(a.log, rep.Snapshot)
	a.exported.Add(rep)
	return rep
}

// snapshot is the fleet's, with what the settings add to each pool.
func (a *App) snapshot(now time.Time) report.Snapshot {
	settings := a.settings.Load()
	snapshot := a.fleet.Snapshot(now)
	for i := range snapshot.Pools {
		snapshot.Pools[i].IdleCutoff = time.Duration(settings.forPool(snapshot.Pools[i].PoolKey).IdleCutoff)
	}
	views := a.databases.addTo(&snapshot, settings)
	settings.addBudgets(&snapshot, views)
	return snapshot
}
