package advise

import (
	"strings"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/driver"
	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/judge/diagnose"
	"github.com/poolwatch/poolwatch/internal/report"
)

func onlyGate(t *testing.T, advice report.Advice) report.Recommendation {
	t.Helper()
	if len(advice.Gates()) != 1 {
		t.Fatal(Text(advice))
	}
	return advice.Gates()[0]
}

func isKept(r report.Recommendation) bool { return r.Recommended.IsKnown() && !r.IsChange() }

func TestAGateThatIsAddedAfterTheChosenRecordingIsTheOneThatItAskedFor(t *testing.T) {
	s := newStory(1)
	s.run(40*time.Second, ordinaryDay)
	s.run(20*time.Second, sale)
	s.run(5*time.Second, ordinaryDay)
	recorded := s.window
	recorded.Instances = []report.InstanceWindow{s.window.Instances[0]}
	s.advisor.Choose(recorded.PoolKey, &report.Recording{Report: report.Report{Snapshot: report.Snapshot{Pools: []report.PoolWindow{recorded}}, Findings: s.findings}})
	s.run(time.Second, ordinaryDay)
	asked := onlyGate(t, s.advice)
	if !asked.NewGate {
		t.Fatal(Text(s.advice))
	}
	s.gate = &frame.GateStatus{Name: "checkout", Permits: int(asked.Recommended.Or(0)), Paths: []frame.ID{checkoutPath.ID()}}
	s.run(10*time.Second, ordinaryDay)
	if !isKept(onlyGate(t, s.advice)) {
		t.Error(Text(s.advice))
	}
}

func TestASemaphoreThatTheSettingsTellOfCountsAsTheGate(t *testing.T) {
	s := newStory(1)
	s.window.Instances[0].Driver = driver.Hikari.Name
	s.run(40*time.Second, ordinaryDay)
	s.run(20*time.Second, sale)
	asked := onlyGate(t, s.advice)
	if !asked.NewGate || !strings.Contains(asked.Why, "permits in the settings") {
		t.Fatal(Text(s.advice))
	}
	s.window.Given.Permits = int(asked.Recommended.Or(0))
	s.run(time.Second, ordinaryDay)
	if !isKept(onlyGate(t, s.advice)) {
		t.Error(Text(s.advice))
	}
	s.window.Given.Permits = storyMax
	s.run(time.Second, ordinaryDay)
	if r := onlyGate(t, s.advice); r.NewGate || r.Recommended != asked.Recommended {
		t.Error(Text(s.advice))
	}
}

func TestAnOverloadThatABiggerPoolHasCuredCallsForNoGate(t *testing.T) {
	s := hikari(10, 1)
	s.Load.Whole = route("", 150, 30, 100*ms)
	s.suffered(diagnose.Overload)
	advice := Advise([]Subject{s})[0]
	if !onlyGate(t, advice).NewGate {
		t.Fatal(Text(advice))
	}
	s.Settings.Max = frame.Known(int(advice.Setting(report.SettingMax).Recommended.Or(0)))
	if advice := Advise([]Subject{s})[0]; onlyGate(t, advice).IsChange() || !isKept(advice.Setting(report.SettingMax)) {
		t.Error(Text(advice))
	}
}

func TestPermitsWithinOneOfAMeasuredKneeAreKept(t *testing.T) {
	for permits, kept := range map[int]bool{2: false, 3: true, 4: true, 6: false} {
		s := shop(30)
		s.Given.Knee = measured(6)
		s.gated("checkout", permits, "POST /checkout")
		if advice := Advise([]Subject{s})[0]; isKept(onlyGate(t, advice)) != kept {
			t.Errorf("with %d permits:\n%s", permits, Text(advice))
		}
	}
}

func TestARouteThatSlowsBesideAnothersLockGetsNoGate(t *testing.T) {
	for _, viewFails := range []bool{false, true} {
		s := newStory(1)
		s.run(20*time.Second, []traffic{{cataloguePath, 100, 20 * ms, 0}, {checkoutPath, 10, 5 * ms, 0}})
		s.run(40*time.Second, []traffic{{cataloguePath, 10, 20 * ms, 0}, {checkoutPath, 10, blocked, 0}})
		s.blind = viewFails
		s.run(5*time.Second, []traffic{{cataloguePath, 100, 100 * ms, 0}, {checkoutPath, 10, blocked, 0}})
		s.blind = false
		s.run(5*time.Second, []traffic{{cataloguePath, 220, 60 * ms, 0}, {checkoutPath, 10, blocked, 0}})
		if gates := s.advice.Gates(); len(gates) > 0 && gates[0].NewGate {
			t.Errorf("the view fails: %v\n%s", viewFails, Text(s.advice))
		}
	}
}

func TestASaleThatRanUngatedGetsNoSecondGate(t *testing.T) {
	s := shop(200)
	s.Load.Routes[1].Name = frame.SaleSubmitRoute
	s.Load.Routes = append(s.Load.Routes, route("seckill writer", 40, 1, 4*ms))
	s.gated(frame.SaleGate, 160, "seckill writer")
	advice := Advise([]Subject{s})[0]
	if r := onlyGate(t, advice); r.NewGate || r.Recommended.Or(160) > 10 {
		t.Error(Text(advice))
	}
}

func TestAFewSlowSecondsInAFullPoolAreNoKnee(t *testing.T) {
	s := newStory(1)
	s.run(40*time.Second, ordinaryDay)
	s.run(10*time.Second, overloadedDay)
	s.run(2*time.Second, []traffic{{cataloguePath, 1900, 50 * ms, 0}, {checkoutPath, 10, 12 * ms, 0}})
	s.run(10*time.Second, overloadedDay)
	if text := Text(s.advice); strings.Contains(text, "no more done") {
		t.Error(text)
	}
}
