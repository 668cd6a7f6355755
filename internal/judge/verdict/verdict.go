// Package verdict decides whether all is well. Green needs knowledge: whatever
// a verdict rests on and cannot see makes it another colour.
package verdict

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

var ok = report.Verdict{Word: report.VerdictOK}

// Of judges a report that has its findings and alerts.
func Of(rep *report.Report) report.Verdicts {
	findings, alerts := report.ByPool(rep.Findings), report.ByPool(rep.Alerts)
	fleet := ofSources(rep)
	for _, a := range rep.Alerts {
		// A pool's alerts come in with the pool, and ofSources has those about a source.
		if a.Labels.Pool == "" && a.Labels.Target == "" {
			fleet = worse(fleet, ofAlerts([]report.Alert{a}))
		}
	}

	verdicts := report.Verdicts{Pools: make(map[frame.PoolKey]report.Verdict, len(rep.Pools)), Sales: map[string]report.Verdict{}}
	for _, w := range rep.Pools {
		v := OfPool(w, findings[w.PoolKey], alerts[w.PoolKey], rep.Now)
		verdicts.Pools[w.PoolKey], fleet = v, worse(fleet, v)
	}
	for _, w := range rep.Sales {
		v := worse(ofSale(w, rep.Now), ofAlerts(alerts[frame.PoolKey{Service: w.Service}]))
		if pool, reports := verdicts.Pools[frame.PoolKey{Service: w.Service, Pool: w.Instances[0].Pool}]; reports {
			v = worse(v, pool)
		}
		verdicts.Sales[w.Service], fleet = v, worse(fleet, v)
	}
	verdicts.Fleet = fleet
	return verdicts
}

var stateReasons = map[report.State]string{
	report.StateExhausted: "it is full, and callers wait too long or give up",
	report.StateStrained:  "callers wait too long, or dials fail",
	report.StateStale:     "an instance has stopped reporting",
	report.StateUnknown:   "its source cannot tell whether callers are harmed",
}

// OfPool judges one pool, or some of its instances, with its own findings and alerts.
func OfPool(w report.PoolWindow, findings []report.Finding, alerts []report.Alert, now time.Time) report.Verdict {
	state := w.State()
	v := report.Verdict{Word: report.VerdictWord(state), Pool: w.PoolKey}
	if state != report.StateOK {
		v.Subject, v.Reason = w.String(), stateReasons[state]
	}
	if active := slices.IndexFunc(findings, report.Finding.Active); active >= 0 && state != report.StateStale {
		v.Subject, v.Reason = w.String(), findings[active].Summary
		if state.Rank() < report.StateStrained.Rank() {
			v.Word = report.VerdictAtRisk
		}
		if state == report.StateOK && harmedLately(w) {
			v.Reason = "callers are served in time again. A moment ago: " + v.Reason
		}
	}
	if shed := w.Shedding(report.ShedSpan); shed.Exceeds(report.ShedShare) {
		v = worse(v, report.Verdict{Word: report.VerdictShedding, Subject: w.String(), Reason: shed.String(), Pool: w.PoolKey})
	}
	if v.Word != report.VerdictOK && v.Word != report.VerdictUnknown && v.Word != report.VerdictShedding {
		return v
	}
	v = worse(v, ofAlerts(alerts))
	if w.Database != nil && w.Database.ProblemAt(now) != "" {
		v = worse(v, unseenDatabase(w.Database.Name(), w.Database.ProblemAt(now)))
	}
	v.Pool = w.PoolKey
	return v
}

// findingLag is how long a finding may outlast its harm, in words that no longer fit the pool's figures.
const findingLag = 10 * time.Second

func harmedLately(w report.PoolWindow) bool {
	for i := range w.Instances {
		in := &w.Instances[i]
		if !in.Faultless && slices.ContainsFunc(in.Recent(findingLag), func(f frame.PoolFrame) bool { return f.Harm.Hurts() }) {
			return true
		}
	}
	return false
}

func ofSale(w report.SaleWindow, now time.Time) report.Verdict {
	if i := slices.IndexFunc(w.Instances, func(in report.SaleInstance) bool { return in.Stale }); i >= 0 {
		return report.Verdict{Word: report.VerdictStale, Subject: w.Service, Reason: "the sale has no news from " + w.Instances[i].Instance}
	}
	if unseen := w.Unseen(now); unseen != "" {
		return report.Verdict{Word: report.VerdictIncomplete, Subject: w.Service, Reason: unseen}
	}
	return ok
}

// ofAlerts leaves out a pool's alert that only lingers: the pool's own state is the newer news.
func ofAlerts(alerts []report.Alert) report.Verdict {
	v := ok
	for i, a := range alerts {
		if a.State == report.AlertFiring && a.Labels.Severity != report.SeverityNone && (a.Labels.Pool == "" || !a.Lingering) {
			v = worse(v, report.Verdict{Word: report.VerdictAlert, Subject: a.Name, Reason: a.Annotations.Summary, Alert: &alerts[i]})
		}
	}
	return v
}

func ofSources(rep *report.Report) report.Verdict {
	unseen := slices.DeleteFunc(rep.Sources(), report.Target.Seen)
	down := slices.IndexFunc(unseen, func(t report.Target) bool { return t.Down })
	v := ok
	switch {
	case len(unseen) > 0:
		v = unseenSource(unseen[max(0, down)])
		if len(unseen) > 1 {
			v.Subject += fmt.Sprintf(" and %s more", words.Number(len(unseen)-1))
		}
	case len(rep.Absent) > 0:
		v = report.Verdict{Word: report.VerdictIncomplete, Subject: rep.Absent[0], Reason: "the settings expect it, and no source has it"}
	}
	if len(rep.Pools) == 0 {
		v.Word = report.VerdictNoPools
		if down >= 0 {
			v.Word = report.VerdictNoData
		}
	}
	return v
}

func unseenSource(t report.Target) report.Verdict {
	if t.Kind == report.TargetDatabase {
		return unseenDatabase(t.Name, t.Problem)
	}
	return report.Verdict{Word: report.VerdictIncomplete, Subject: t.Name, Reason: cmp.Or(t.Problem, "it does not answer")}
}

func unseenDatabase(name, problem string) report.Verdict {
	return report.Verdict{Word: report.VerdictIncomplete, Subject: "The database " + name, Reason: problem}
}

// worse returns a, unless b is more urgent.
func worse(a, b report.Verdict) report.Verdict {
	if Urgency(b) > Urgency(a) {
		return b
	}
	return a
}

// byUrgency has an alert twice: a warning ranks below what cannot be seen, and a critical above what is only at risk.
var byUrgency = []report.VerdictWord{
	report.VerdictOK, report.VerdictNoPools, report.VerdictUnknown, report.VerdictAlert, report.VerdictIncomplete, report.VerdictNoData,
	report.VerdictStale, report.VerdictAtRisk, report.VerdictShedding, criticalAlert, report.VerdictStrained, report.VerdictExhausted,
}

const criticalAlert report.VerdictWord = "critical alert"

// Urgency orders verdicts from fine (0) to worst.
func Urgency(v report.Verdict) int {
	if v.Alert != nil && v.Alert.Labels.Severity == report.SeverityCritical {
		return slices.Index(byUrgency, criticalAlert)
	}
	return slices.Index(byUrgency, v.Word)
}
