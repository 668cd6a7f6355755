package app

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/alerts"
	"github.com/poolwatch/poolwatch/internal/collect/fleet"
	"github.com/poolwatch/poolwatch/internal/collect/source"
	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/history"
	"github.com/poolwatch/poolwatch/internal/judge/advise"
	"github.com/poolwatch/poolwatch/internal/judge/diagnose"
	"github.com/poolwatch/poolwatch/internal/report"
)

const (
	// calmReadings is how many readings of a calm past go into one report. The fleet keeps twice as much.
	calmReadings = 48
	// targetsPatience is how long the other targets get to tell their names for Prometheus's services.
	targetsPatience = 2 * time.Second
)

// rerun is a second dashboard, with the past for its clock. It pages nobody.
type rerun struct {
	fleet    *fleet.Fleet
	findings diagnose.Tracker
	advisor  advise.Advisor
	alerts   *alerts.Evaluator
	advice   map[frame.PoolKey]report.Advice
}

// backfill judges a range of Prometheus's past as if it were happening, and gives the result to history and advice.
func (a *App) backfill(ctx context.Context, src *source.Prometheus, into *history.Backfill, r report.Range) (err error) {
	defer func() { err = errors.Join(err, into.Finish(context.WithoutCancel(ctx))) }()
	settings, renamed := a.settings.Load(), a.namesOfTargets(ctx)
	past := rerun{fleet: fleet.New(), alerts: alerts.NewEvaluator(settings.AlertOptions()), advice: map[frame.PoolKey]report.Advice{}}
	past.fleet.SetWaitBudgets(settings.waitBudget)
	past.fleet.AddTarget(src.Name(), firstPoll, r.From)

	var rep report.Report
	var unrecorded, instances int
	var alerting bool
	record := func() error {
		unrecorded = 0
		past.conclude(settings, &rep)
		alerting = slices.ContainsFunc(rep.Alerts, func(a report.Alert) bool { return a.Labels.Pool != "" && a.State != report.AlertResolved })
		if r.To.Sub(rep.Now) < defaultBackfill {
			a.advising.use(func(advisor *advise.Advisor) { advisor.Recall(&rep, false) })
		}
		return errors.Join(ctx.Err(), into.Record(ctx, rep))
	}
	for moment, err := range src.Past(ctx, r) {
		// An instance that leaves takes its frames with it.
		if err == nil && len(moment.Feeds) < instances {
			err = record()
		}
		if err != nil {
			return err
		}
		rep, instances = past.see(settings, src.Name(), moment, renamed), len(moment.Feeds)
		if unrecorded++; unrecorded >= calmReadings || alerting || into.Capturing() || troubled(&rep) {
			if err := record(); err != nil {
				return err
			}
		}
	}
	err = record()
	a.earlier.Store(&earlier{until: r.To, findings: rep.Findings, alerts: rep.Alerts, advice: past.advice})
	return err
}

// namesOfTargets waits for the targets to answer, and returns what they call Prometheus's services.
func (a *App) namesOfTargets(ctx context.Context) map[string]string {
	ctx, cancel := context.WithTimeout(ctx, targetsPatience)
	defer cancel()
	for ctx.Err() == nil {
		_, newer := a.Latest()
		if !slices.ContainsFunc(a.fleet.Snapshot(time.Now()).Targets, func(t report.Target) bool { return t.LastSeen.IsZero() }) {
			break
		}
		select {
		case <-ctx.Done():
		case <-newer:
		}
	}
	return a.fleet.Renamed()
}

func (p *rerun) see(settings *Settings, target string, moment source.Moment, renamed map[string]string) report.Report {
	for i := range moment.Feeds {
		if name, ok := renamed[moment.Feeds[i].Service]; ok {
			moment.Feeds[i].Service = name
		}
	}
	p.fleet.Ingest(target, moment.Reading, moment.At)
	snapshot := p.fleet.Snapshot(moment.At)
	settings.addBudgets(&snapshot, nil)
	return report.Report{Snapshot: snapshot, Findings: p.findings.Update(snapshot)}
}

func (p *rerun) conclude(settings *Settings, rep *report.Report) {
	rep.Advice = p.advisor.Update(rep, func(key frame.PoolKey) advise.Given { return settings.forPool(key).given() })
	rep.Alerts = p.alerts.Evaluate(rep.Snapshot, rep.Findings, rep.Advice)
	for _, advice := range rep.Advice {
		if _, _, peaked := p.advisor.Peak(advice.PoolKey); peaked {
			p.advice[advice.PoolKey] = advice
		}
	}
}

func troubled(rep *report.Report) bool {
	return slices.ContainsFunc(rep.Findings, report.Finding.Active) ||
		slices.ContainsFunc(rep.Pools, func(w report.PoolWindow) bool { return w.State().Rank() >= report.StateStrained.Rank() })
}
