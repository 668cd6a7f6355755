package advise

import (
	"encoding/json"
	"fmt"
	"slices"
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

func TestAPeakCountsForAMonthAfterItHasLeftTheWindow(t *testing.T) {
	var a Advisor
	for _, step := range []struct {
		after   time.Duration
		advised bool
	}{{-time.Hour, false}, {20 * time.Second, true}, {29 * 24 * time.Hour, true}, {31 * 24 * time.Hour, false}} {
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

func TestAChosenRecordingIsTheEvidenceUntilItIsDropped(t *testing.T) {
	var a Advisor
	a.Choose(rushed.PoolKey, &report.Recording{Report: *minuteBefore(evening.Add(20*time.Second), diagnose.Overload)})
	nextWeek := evening.AddDate(0, 0, 7)
	if r := maxAt(&a, nextWeek, diagnose.Overload); !r.Recommended.IsKnown() {
		t.Errorf("with the recording: %+v", r)
	}
	a.Choose(rushed.PoolKey, nil)
	if r := maxAt(&a, nextWeek.Add(time.Minute), diagnose.Overload); r.Recommended.IsKnown() {
		t.Errorf("without it: %+v", r)
	}
}

func TestALeakWithholdsSizesAndIsNoPeak(t *testing.T) {
	var a Advisor
	for after, why := range []string{"the cause (leak) first", "no peak seen"} {
		if r := maxAt(&a, evening.Add(time.Duration(5+20*after)*time.Second), diagnose.Leak); r.Recommended.IsKnown() || !strings.Contains(r.Why, why) {
			t.Errorf("want %q, got %+v", why, r)
		}
	}
}

func TestAControlIsNotTakenForTheServicesOwnSetting(t *testing.T) {
	s := newStory(1)
	s.run(time.Minute, ordinaryDay)
	s.run(10*time.Second, sale)
	advised := int(s.advice.Setting(report.SettingPermits).Recommended.Or(0))
	s.gate = &frame.GateStatus{Name: "checkout", Permits: advised, Own: 20, Paths: []frame.ID{checkoutPath.ID()}}
	s.window.Instances[0].Controls = []frame.ControlAck{{Control: &frame.Control{Kind: frame.ControlPermits, Gate: "checkout", Value: advised}}}
	s.run(time.Second, ordinaryDay)
	r := s.advice.Setting(report.SettingPermits)
	if r.Current != frame.Known(20.0) || r.Temporary == nil || !strings.Contains(s.advice.Paste, fmt.Sprint("Permits = ", advised)) {
		t.Errorf("%+v\n%s", r, s.advice.Paste)
	}
}

func TestTheSaleAndTheBusyDayAddUpAndThenHoldStill(t *testing.T) {
	for seed := range uint64(4) {
		s := newStory(seed)
		days := [][]traffic{sale, overloadedDay}
		for _, day := range [][]traffic{ordinaryDay, days[seed%2], ordinaryDay, ordinaryDay, ordinaryDay, days[1-seed%2], ordinaryDay, ordinaryDay} {
			s.run(50*time.Second, day)
		}
		permits, size := s.advice.Setting(report.SettingPermits), s.advice.Setting(report.SettingMax).Recommended.Or(0)
		if permits.Recommended.Or(0) > 6 || !slices.Equal(permits.Routes, []string{checkoutPath.Route}) || size < 40 || size > 60 {
			t.Fatalf("seed %d:\n%s", seed, Text(s.advice))
		}
		settled := s.advice.Paste
		for minute := range 10 {
			s.run(time.Minute, ordinaryDay)
			if s.advice.Paste != settled {
				t.Fatalf("seed %d: after %d minutes of the same load\n%sbecame\n%s", seed, minute+1, settled, s.advice.Paste)
			}
		}
		var stored Load
		if err := json.Unmarshal(must(json.Marshal(s.advisor.Changes()[s.window.PoolKey])), &stored); err != nil {
			t.Fatal(err)
		}
		s.advisor = Advisor{}
		s.advisor.Restore(s.window.PoolKey, stored)
		s.run(time.Second, ordinaryDay)
		if s.advice.Paste != settled {
			t.Errorf("seed %d: after a restart\n%sbecame\n%s", seed, settled, s.advice.Paste)
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestCallersWhoComeAtRandomMakeNoPeaks(t *testing.T) {
	s := newStory(1)
	s.run(10*time.Minute, []traffic{{cataloguePath, 40, 20 * ms, 0}})
	if r := s.advice.Setting(report.SettingIdleTimeout); r.IsChange() {
		t.Errorf("%+v", r)
	}
}

func TestTheBacklogOfAStallIsNoPeakButARushThatKeepsTheProcessLateIs(t *testing.T) {
	peakAfter := func(lateFrames int) (whole, route float64) {
		s := newStory(1)
		s.run(20*time.Second, ordinaryDay)
		for range lateFrames {
			s.run(frame.FrameLength, []traffic{{cataloguePath, 1250, 20 * ms, 0}})
			frames := s.window.Instances[0].Frames
			frames[len(frames)-1].Lag = time.Second
		}
		s.run(10*time.Second, ordinaryDay)
		load := Measure(&s.window, s.findings)
		return load.Whole.Peak.PerSecond, load.Routes[0].Peak.PerSecond
	}
	if whole, route := peakAfter(1); max(whole, route) > 300 {
		t.Errorf("a stall made peaks of %.0f and %.0f a second", whole, route)
	}
	if whole, route := peakAfter(20); min(whole, route) < 1100 {
		t.Errorf("a rush made peaks of %.0f and %.0f a second", whole, route)
	}
}

func TestAnIncidentsFindingEndsWithTheIncident(t *testing.T) {
	s := newStory(1)
	s.run(20*time.Second, ordinaryDay)
	s.run(10*time.Second, sale)
	recording := report.Recording{Incident: report.Incident{Until: frame.Known(s.window.Now)}}
	recording.Report.Findings = slices.Clone(s.findings)
	s.run(time.Minute, []traffic{{cataloguePath, 250, 20 * ms, 0}})
	recording.Report.Pools = []report.PoolWindow{s.window}
	var a Advisor
	a.Choose(s.window.PoolKey, &recording)
	if load := a.recordOf(s.window.PoolKey).evidence(); load.Routes[0].CalmHolds < 15_000 || load.Routes[1].Knee == nil {
		t.Errorf("%+v", load.Routes)
	}
}

func TestARouteThatLeavesItsGateIsNoLongerBehindIt(t *testing.T) {
	gate := func(routes ...string) []GateLoad { return []GateLoad{{Route: Route{Name: "checkout"}, Routes: routes}} }
	load := Load{Gates: gate("a", "b", "c")}.With(Load{Routes: []Route{route("a", 50, 50, ms), route("b", 50, 50, ms)}, Gates: gate("a")})
	if got := load.Gates[0].Routes; !slices.Equal(got, []string{"a", "c"}) {
		t.Errorf("behind it are %v", got)
	}
}

func TestTheLullsOfARushAreNoOrdinaryLoad(t *testing.T) {
	var points []point
	for i := range 120 {
		p := point{Period: frame.Period{End: evening.Add(time.Duration(i) * frame.FrameLength), Span: frame.FrameLength}, came: 1, holds: 1, held: 10 * ms}
		if i >= 40 {
			p.came, p.holds, p.held, p.shed = 4, 4, 200*ms, i%4 == 0
		}
		points = append(points, p)
	}
	starting := slices.Clone(points[:44])
	starting[40].shed = false
	for _, seen := range [][]point{points, starting} {
		if r := routeOf(seen, 0); r.Ordinary.PerSecond != 4 || r.Hold != 10*ms {
			t.Errorf("after %d steps: %+v", len(seen), r)
		}
	}
}
