package app

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/diagnose"
	"github.com/poolwatch/poolwatch/internal/model"
)

// earlier is what the backfill concluded about the time before the dashboard started.
type earlier struct {
	until    time.Time
	findings []model.Finding
	alerts   []model.Alert
	advice   map[model.PoolKey]model.Advice
}

// findingsBeside returns those of the last hour that the dashboard did not see for itself.
func (e *earlier) findingsBeside(report *model.Report) (findings []model.Finding) {
	for _, f := range e.findings {
		until := f.Until.Or(e.until)
		seen := slices.ContainsFunc(report.Findings, func(own model.Finding) bool {
			vaguer := own.Cause == model.CauseUnexplained && f.Cause != model.CauseUnexplained
			return own.PoolKey == f.PoolKey && !vaguer && own.Since.Before(until) && own.Until.Or(report.Now).After(f.Since)
		})
		if !seen && report.Now.Sub(until) <= diagnose.KeptFor {
			f.Until = model.Known(until)
			findings = append(findings, f)
		}
	}
	return findings
}

// alertsBeside does the same for the pools' alerts. They are listed as resolved, and sent to nobody.
func (e *earlier) alertsBeside(report *model.Report) (alerts []model.Alert) {
	for _, a := range e.alerts {
		until := a.Until.Or(e.until)
		seen := slices.ContainsFunc(report.Alerts, func(own model.Alert) bool {
			return own.Name == a.Name && own.Labels == a.Labels && own.Since.Before(until)
		})
		if !seen && a.Labels.Pool != "" && a.State != model.AlertPending && report.Now.Sub(until) <= diagnose.KeptFor {
			a.State, a.Until = model.AlertResolved, model.Known(until)
			alerts = append(alerts, a)
		}
	}
	return alerts
}

// adviceBeside returns the last advice on pools that had a peak and are not running now, such as a nightly job's.
func (e *earlier) adviceBeside(report *model.Report) []model.Advice {
	if report.Now.Sub(e.until) > defaultBackfill {
		return nil
	}
	stopped := maps.Clone(e.advice)
	for _, advice := range report.Advice {
		delete(stopped, advice.PoolKey)
	}
	return slices.SortedFunc(maps.Values(stopped), func(a, b model.Advice) int { return cmp.Compare(a.String(), b.String()) })
}
