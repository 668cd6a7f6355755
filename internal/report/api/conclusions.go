package api

import (
	"slices"

	"github.com/poolwatch/poolwatch/internal/report"
)

// Findings is the body of GET /api/v1/findings: the active ones, root cause
// first, then those of the last hour.
type Findings struct {
	Findings []report.Finding `json:"findings"`
}

// FindingsOf wraps findings, which it leaves as they are.
func FindingsOf(findings []report.Finding) Findings {
	findings = orEmpty(slices.Clone(findings))
	for i := range findings {
		findings[i].Instances = orEmpty(findings[i].Instances)
		findings[i].Evidence = orEmpty(findings[i].Evidence)
	}
	return Findings{Findings: findings}
}

// Advice is the body of GET /api/v1/advice, and of `advise --json`. It decodes
// back into the advice that it was made from.
type Advice struct {
	Advice []report.Advice `json:"advice"`
}

// AdviceOf wraps advice, which it leaves as it is.
func AdviceOf(advice []report.Advice) Advice {
	advice = orEmpty(slices.Clone(advice))
	for i := range advice {
		advice[i].Settings = orEmpty(advice[i].Settings)
	}
	return Advice{Advice: advice}
}

// Alerts is the body of GET /api/v1/alerts: the firing, the pending and the recently resolved.
type Alerts struct {
	Alerts []report.Alert `json:"alerts"`
}

// AlertsOf wraps alerts.
func AlertsOf(alerts []report.Alert) Alerts { return Alerts{Alerts: orEmpty(alerts)} }

func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}
