// Package verdict decides whether all is well. Green needs knowledge: whatever
// a verdict rests on and cannot see makes it another colour.
package verdict

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/model"
)

var ok = model.Verdict{Word: model.VerdictOK}

// Of judges a report that has its findings and alerts.
func Of(report *model.Report) model.Verdicts {
	findings, alerts := map[model.PoolKey][]model.Finding{}, map[model.PoolKey][]model.Alert{}
	for _, f := range report.Findings {
		findings[f.PoolKey] = append(findings[f.PoolKey], f)
	}
	fleet := ofSources(report)
	for _, a := range report.Alerts {
		key := model.PoolKey{Service: a.Labels.Service, Pool: a.Labels.Pool}
		alerts[key] = append(alerts[key], a)
		// A pool's alerts come in with the pool, and ofSources has those about a source.
		if a.Labels.Pool == "" && a.Labels.Target == "" {
			fleet = worse(fleet, ofAlerts([]model.Alert{a}))
		}
	}

	verdicts := model.Verdicts{Pools: make(map[model.PoolKey]model.Verdict, len(report.Pools)), Sales: map[string]model.Verdict{}}
	for _, w := range report.Pools {
		v := OfPool(w, findings[w.PoolKey], alerts[w.PoolKey], report.Now)
		verdicts.Pools[w.PoolKey], fleet = v, worse(fleet, v)
	}
	for _, w := range report.Sales {
		v := worse(ofSale(w, report.Now), ofAlerts(alerts[model.PoolKey{Service: w.Service}]))
		if pool, reports := verdicts.Pools[model.PoolKey{Service: w.Service, Pool: w.Instances[0].Pool}]; reports {
			v = worse(v, pool)
		}
		verdicts.Sales[w.Service], fleet = v, worse(fleet, v)
	}
	verdicts.Fleet = fleet
	return verdicts
}

var stateReasons = map[model.State]string{
	model.StateExhausted: "it is full, and callers wait too long or give up",
	model.StateStrained:  "callers wait too long, or dials fail",
	model.StateStale:     "an instance has stopped reporting",
	model.StateUnknown:   "its source cannot tell whether callers are harmed",
}

// OfPool judges one pool, or some of its instances, with its own findings and alerts.
func OfPool(w model.PoolWindow, findings []model.Finding, alerts []model.Alert, now time.Time) model.Verdict {
	state := w.State()
	v := model.Verdict{Word: model.VerdictWord(state), Pool: w.PoolKey}
	if state != model.StateOK {
		v.Subject, v.Reason = w.String(), stateReasons[state]
	}
	if active := slices.IndexFunc(findings, model.Finding.Active); active >= 0 && state != model.StateStale {
		v.Subject, v.Reason = w.String(), findings[active].Summary
		if state.Rank() < model.StateStrained.Rank() {
			v.Word = model.VerdictAtRisk
		}
	}
	if v.Word != model.VerdictOK && v.Word != model.VerdictUnknown {
		return v
	}
	v = worse(v, ofAlerts(alerts))
	if w.Database != nil && w.Database.ProblemAt(now) != "" {
		v = worse(v, unseenDatabase(w.Database.Name(), w.Database.ProblemAt(now)))
	}
	v.Pool = w.PoolKey
	return v
}

func ofSale(w model.SaleWindow, now time.Time) model.Verdict {
	if i := slices.IndexFunc(w.Instances, func(in model.SaleInstance) bool { return in.Stale }); i >= 0 {
		return model.Verdict{Word: model.VerdictStale, Subject: w.Service, Reason: "the sale has no news from " + w.Instances[i].Instance}
	}
	if unseen := w.Unseen(now); unseen != "" {
		return model.Verdict{Word: model.VerdictIncomplete, Subject: w.Service, Reason: unseen}
	}
	return ok
}

// ofAlerts leaves out a pool's alert that only lingers: the pool's own state is the newer news.
func ofAlerts(alerts []model.Alert) model.Verdict {
	v := ok
	for i, a := range alerts {
		if a.State == model.AlertFiring && a.Labels.Severity != model.SeverityNone && (a.Labels.Pool == "" || !a.Lingering) {
			v = worse(v, model.Verdict{Word: model.VerdictAlert, Subject: a.Name, Reason: a.Annotations.Summary, Alert: &alerts[i]})
		}
	}
	return v
}

func ofSources(report *model.Report) model.Verdict {
	unseen := slices.DeleteFunc(report.Sources(), model.Target.Seen)
	down := slices.IndexFunc(unseen, func(t model.Target) bool { return t.Down })
	v := ok
	switch {
	case len(unseen) > 0:
		v = unseenSource(unseen[max(0, down)])
		if len(unseen) > 1 {
			v.Subject += fmt.Sprintf(" and %s more", model.SayNumber(len(unseen)-1))
		}
	case len(report.Absent) > 0:
		v = model.Verdict{Word: model.VerdictIncomplete, Subject: report.Absent[0], Reason: "the settings expect it, and no source has it"}
	}
	if len(report.Pools) == 0 {
		v.Word = model.VerdictNoPools
		if down >= 0 {
			v.Word = model.VerdictNoData
		}
	}
	return v
}

func unseenSource(t model.Target) model.Verdict {
	if t.Kind == model.TargetDatabase {
		return unseenDatabase(t.Name, t.Problem)
	}
	return model.Verdict{Word: model.VerdictIncomplete, Subject: t.Name, Reason: cmp.Or(t.Problem, "it does not answer")}
}

func unseenDatabase(name, problem string) model.Verdict {
	return model.Verdict{Word: model.VerdictIncomplete, Subject: "The database " + name, Reason: problem}
}

// worse returns a, unless b is more urgent.
func worse(a, b model.Verdict) model.Verdict {
	if Urgency(b) > Urgency(a) {
		return b
	}
	return a
}

// byUrgency has an alert twice: a warning ranks below what cannot be seen, and a critical above what is only at risk.
var byUrgency = []model.VerdictWord{
	model.VerdictOK, model.VerdictNoPools, model.VerdictUnknown, model.VerdictAlert, model.VerdictIncomplete, model.VerdictNoData,
	model.VerdictStale, model.VerdictAtRisk, criticalAlert, model.VerdictStrained, model.VerdictExhausted,
}

const criticalAlert model.VerdictWord = "critical alert"

// Urgency orders verdicts from fine (0) to worst.
func Urgency(v model.Verdict) int {
	if v.Alert != nil && v.Alert.Labels.Severity == model.SeverityCritical {
		return slices.Index(byUrgency, criticalAlert)
	}
	return slices.Index(byUrgency, v.Word)
}
