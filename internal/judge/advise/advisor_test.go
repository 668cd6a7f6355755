package advise

import (
	"strings"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/judge/budget"
	"github.com/poolwatch/poolwatch/internal/judge/diagnose"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/report/reporttest"
)

var (
	evening = time.Date(2030, 1, 1, 20, 0, 0, 0, time.UTC)
	// rushed triples its callers for ten seconds.
	rushed = reporttest.Shop{PoolKey: frame.PoolKey{Service: "shop", Pool: "orders"}, Rush: report.Range{From: evening, To: evening.Add(10 * time.Second)}}
)

// minuteBefore is what a dashboard has at a moment, with the rush put down to a cause.
func minuteBefore(now time.Time, cause report.Cause) *report.Report {
	rep := &report.Report{Snapshot: report.Snapshot{Now: now, Pools: []report.PoolWindow{rushed.Window(report.Range{From: now.Add(-time.Minute), To: now})}}}
	if now.After(evening) {
		rep.Findings = []report.Finding{{Cause: cause, PoolKey: rushed.PoolKey, Since: evening, Until: frame.KnownIf(now.After(rushed.Rush.To), rushed.Rush.To)}}
	}
	return rep
}

func maxAt(a *Advisor, now time.Time, cause report.Cause) report.Recommendation {
	return a.Update(minuteBefore(now, cause))[0].Setting(report.SettingMax)
}

func TestTheLifetimeFollowsThePoolsOwnIdleTimeout(t *testing.T) {
	after := func(d time.Duration) map[string]report.SessionSettings {
		return map[string]report.SessionSettings{"": {IdleSession: known(d)}}
	}
	for role, want := range map[string]float64{"analyst": 48, "shop": 480, "": 1800} {
		rep := minuteBefore(evening, "")
		rep.Databases = []report.Database{{Overrides: map[string]map[string]report.SessionSettings{"analyst": after(time.Minute), "shop": after(10 * time.Minute)}}}
		rep.Pools[0].Instances[0].Endpoint.Role = role
		budget.OfFleet(&rep.Snapshot)
		advice := new(Advisor).Update(rep)[0]
		if got := advice.Setting(report.SettingMaxLifetime); got.Recommended != frame.Known(want) {
			t.Errorf("role %q: %+v", role, got)
		}
	}
}

func TestAPeakCountsForADayAfterItHasLeftTheWindow(t *testing.T) {
	var a Advisor
	for _, step := range []struct {
		after   time.Duration
		advised bool
	}{{-time.Hour, false}, {20 * time.Second, true}, {18 * time.Hour, true}, {25 * time.Hour, false}} {
		r := maxAt(&a, evening.Add(step.after), diagnose.Overload)
		if r.Recommended.IsKnown() != step.advised || !step.advised && !strings.Contains(r.Why, "no peak seen") {
			t.Errorf("%s after the peak: %+v", step.after, r)
		}
	}
}

func TestAPoolThatDiesUnderLoadKeepsItsAdvice(t *testing.T) {
	var a Advisor
	alive := maxAt(&a, evening.Add(9*time.Second), diagnose.Overload)
	rep := minuteBefore(evening.Add(15*time.Second), diagnose.Overload)
	for i := range rep.Pools[0].Instances {
		rep.Pools[0].Instances[i].Stale = true
	}
	advice := a.Update(rep)
	if len(advice) != 1 || !alive.Recommended.IsKnown() || advice[0].Setting(report.SettingMax).Recommended != alive.Recommended {
		t.Errorf("alive %+v, then %+v", alive, advice)
	}
}

func TestAChosenRecordingIsTheEvidenceUntilForgotten(t *testing.T) {
	var a Advisor
	a.Recall(minuteBefore(evening.Add(20*time.Second), diagnose.Overload), true)
	nextWeek := evening.AddDate(0, 0, 7)
	if r := maxAt(&a, nextWeek, diagnose.Overload); !r.Recommended.IsKnown() {
		t.Errorf("with the recording: %+v", r)
	}
	a.Forget(rushed.PoolKey)
	if r := maxAt(&a, nextWeek.Add(time.Minute), diagnose.Overload); r.Recommended.IsKnown() {
		t.Errorf("without it: %+v", r)
	}
}

func TestALeakWithholdsSizesAndIsNoPeak(t *testing.T) {
	var a Advisor
	for after, why := range []string{"during this leak", "no peak seen"} {
		if r := maxAt(&a, evening.Add(time.Duration(5+20*after)*time.Second), diagnose.Leak); r.Recommended.IsKnown() || !strings.Contains(r.Why, why) {
			t.Errorf("want %q, got %+v", why, r)
		}
	}
}

func TestAWhatIfIsRepeatableAndFollowsLoadAndSize(t *testing.T) {
	w := rushed.Window(report.Range{From: evening.Add(-5 * time.Second), To: evening})
	forecast := func(ask report.WhatIf) report.Forecast {
		t.Helper()
		f, err := Forecast(w, Measure(&w, nil), w.Instances[0], report.Given{CallerTimeout: time.Second}, ask)
		if err != nil {
			t.Fatal(err)
		}
		return f
	}
	small := report.WhatIf{Load: 1, Max: frame.Known(20)}
	f := forecast(small)
	if f.Current.WaitP99 > time.Millisecond || f.Current.Timeouts > 0 || f.Proposed.Timeouts == 0 || f.Proposed.PeakConnections != 20 {
		t.Errorf("200 connections, then 20, for a demand of 36: %+v", f)
	}
	if again := forecast(small); again.Proposed != f.Proposed {
		t.Errorf("%+v, and then %+v", f.Proposed, again.Proposed)
	}
	f = forecast(report.WhatIf{Load: 10, Permits: frame.Known(160)})
	if f.Current.WaitP99 < w.WaitBudget || f.Proposed.Rejected == 0 || f.Proposed.Timeouts > 0 || !strings.Contains(strings.Join(f.Caveats, " "), "were seen in use") {
		t.Errorf("ten times the load, and a gate: %+v", f)
	}
	if _, err := Forecast(w, Measure(&w, nil), w.Instances[0], report.Given{}, report.WhatIf{Load: 1e6}); err == nil || !strings.Contains(err.Error(), "at most") {
		t.Errorf("a million times the load gave %v", err)
	}
}
