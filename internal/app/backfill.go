package app

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/alerts"
	"github.com/poolwatch/poolwatch/internal/advise"
	"github.com/poolwatch/poolwatch/internal/diagnose"
	"github.com/poolwatch/poolwatch/internal/fleet"
	"github.com/poolwatch/poolwatch/internal/history"
	"github.com/poolwatch/poolwatch/internal/model"
	"github.com/poolwatch/poolwatch/internal/source"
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
	advice   map[model.PoolKey]model.Advice
}

// backfill judges a range of Prometheus's past as if it were happening, and gives the result to history and advice.
func (a *App) backfill(ctx context.Context, src *source.Prometheus, into *history.Backfill, r model.Range) (err error) {
	defer func() { err = errors.Join(err, into.Finish(context.WithoutCancel(ctx))) }()
	settings, renamed := a.settings.Load(), a.namesOfTargets(ctx)
	past := rerun{fleet: fleet.New(), alerts: alerts.NewEvaluator(settings.AlertOptions()), advice: map[model.PoolKey]model.Advice{}}
	past.fleet.SetWaitBudgets(settings.waitBudget)
	past.fleet.AddTarget(src.Name(), firstPoll, r.From)

	var report model.Report
	var unrecorded, instances int
	var alerting bool
	record := func() error {
		unrecorded = 0
		past.conclude(settings, &report)
		alerting = slices.ContainsFunc(report.Alerts, func(a model.Alert) bool { return a.Labels.Pool != "" && a.State != model.AlertResolved })
		if r.To.Sub(report.Now) < defaultBackfill {
			a.advising.use(func(advisor *advise.Advisor) { advisor.Recall(&report, false) })
		}
		return errors.Join(ctx.Err(), into.Record(ctx, report))
	}
	for moment, err := range src.Past(ctx, r) {
		// An instance that leaves takes its frames with it.
		if err == nil && len(moment.Feeds) < instances {
			err = record()
		}
		if err != nil {
			return err
		}
		report, instances = past.see(settings, src.Name(), moment, renamed), len(moment.Feeds)
		if unrecorded++; unrecorded >= calmReadings || alerting || into.Capturing() || troubled(&report) {
			if err := record(); err != nil {
				return err
			}
		}
	}
	err = record()
	a.earlier.Store(&earlier{until: r.To, findings: report.Findings, alerts: report.Alerts, advice: past.advice})
	return err
}

// namesOfTargets waits for the targets to answer, and returns what they call Prometheus's services.
func (a *App) namesOfTargets(ctx context.Context) map[string]string {
	ctx, cancel := context.WithTimeout(ctx, targetsPatience)
	defer cancel()
	for ctx.Err() == nil {
		_, newer := a.Latest()
		if !slices.ContainsFunc(a.fleet.Snapshot(time.Now()).Targets, func(t model.Target) bool { return t.LastSeen.IsZero() }) {
			break
		}
		select {
		case <-ctx.Done():
		case <-newer:
		}
	}
	return a.fleet.Renamed()
}

func (p *rerun) see(settings *Settings, target string, moment source.Moment, renamed map[string]string) model.Report {
	for i := range moment.Feeds {
		if name, ok := renamed[moment.Feeds[i].Service]; ok {
			moment.Feeds[i].Service = name
		}
	}
	p.fleet.Ingest(target, moment.Reading, moment.At)
	snapshot := p.fleet.Snapshot(moment.At)
	settings.addBudgets(&snapshot, nil)
	return model.Report{Snapshot: snapshot, Findings: p.findings.Update(snapshot)}
}

func (p *rerun) conclude(settings *Settings, report *model.Report) {
	report.Advice = p.advisor.Update(report, func(key model.PoolKey) advise.Given { return settings.forPool(key).given() })
	report.Alerts = p.alerts.Evaluate(report.Snapshot, report.Findings, report.Advice)
	for _, advice := range report.Advice {
		if _, _, peaked := p.advisor.Peak(advice.PoolKey); peaked {
			p.advice[advice.PoolKey] = advice
		}
	}
}

func troubled(report *model.Report) bool {
	return slices.ContainsFunc(report.Findings, model.Finding.Active) ||
		slices.ContainsFunc(report.Pools, func(w model.PoolWindow) bool { return w.State().Rank() >= model.StateStrained.Rank() })
}
