package app

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/judge/diagnose"
	"github.com/poolwatch/poolwatch/internal/report"
)

// earlier is what the backfill concluded about the time before the dashboard started.
type earlier struct {
	until    time.Time
	findings []report.Finding
	alerts   []report.Alert
	advice   map[frame.PoolKey]report.Advice
}

// findingsBeside returns those of the last hour that the dashboard did not see for itself.
func (e *earlier) findingsBeside(rep *report.Report) (findings []report.Finding) {
	for _, f := range e.findings {
		until := f.Until.Or(e.until)
		seen := slices.ContainsFunc(rep.Findings, func(own report.Finding) bool {
			vaguer := own.Cause == report.CauseUnexplained && f.Cause != report.CauseUnexplained
			return own.PoolKey == f.PoolKey && !vaguer && own.Since.Before(until) && own.Until.Or(rep.Now).After(f.Since)
		})
		if !seen && rep.Now.Sub(until) <= diagnose.KeptFor {
			f.Until = frame.Known(until)
			findings = append(findings, f)
		}
	}
	return findings
}

// alertsBeside does the same for the pools' alerts. They are listed as resolved, and sent to nobody.
func (e *earlier) alertsBeside(rep *report.Report) (alerts []report.Alert) {
	for _, a := range e.alerts {
		until := a.Until.Or(e.until)
		seen := slices.ContainsFunc(rep.Alerts, func(own report.Alert) bool {
			return own.Name == a.Name && own.Labels == a.Labels && own.Since.Before(until)
		})
		if !seen && a.Labels.Pool != "" && a.State != report.AlertPending && rep.Now.Sub(until) <= diagnose.KeptFor {
			a.State, a.Until = report.AlertResolved, frame.Known(until)
			alerts = append(alerts, a)
		}
	}
	return alerts
}

// adviceBeside returns the last advice on pools that had a peak and are not running now, such as a nightly job's.
func (e *earlier) adviceBeside(rep *report.Report) []report.Advice {
	if rep.Now.Sub(e.until) > defaultBackfill {
		return nil
	}
	stopped := maps.Clone(e.advice)
	for _, advice := range rep.Advice {
		delete(stopped, advice.PoolKey)
	}
	return slices.SortedFunc(maps.Values(stopped), func(a, b report.Advice) int { return cmp.Compare(a.String(), b.String()) })
}
