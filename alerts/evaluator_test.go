package alerts_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/alerts"
	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/judge/diagnose"
	"github.com/poolwatch/poolwatch/internal/report"
)

var threeSecondBurst = poolStories[0]

func TestAnAlertGoesFromPendingThroughFiringToResolved(t *testing.T) {
	telling, evaluator := threeSecondBurst.begin(), alerts.NewEvaluator(alerts.Options{ExternalURL: "https://example.com"})
	telling.advance(onset)
	var changes []string
	var last report.Alert
	for range 70 * time.Second / frame.FrameLength {
		telling.advance(frame.FrameLength)
		now := evaluate(evaluator, telling.report())[0]
		if now.State != last.State {
			changes = append(changes, fmt.Sprint(now.State, " ", telling.now.Sub(epoch)-onset))
		}
		last = now
	}
	if want := []string{"pending 250ms", "firing 1s", "resolved 1m3.25s"}; !slices.Equal(changes, want) {
		t.Errorf("changes = %q, want %q", changes, want)
	}
	want := report.AlertAnnotations{
		Summary:     "shop / orders: the pool is full and callers are waiting",
		Description: "Full for 3 s on 1 of 1 instance; 100% of callers waited over 100 ms or gave up. Cause: the summary.",
		Instances:   "shop-1", Cause: diagnose.Overload, Advice: "Do: this. Avoid: that.",
		DashboardURL: "https://example.com/finding?service=shop&pool=orders&cause=overload&at=1970-01-01T00%3A01%3A04.000Z",
		RunbookURL:   "https://example.com/runbooks/alerts#poolexhausted",
	}
	if last.Annotations != want || !last.Since.Equal(epoch.Add(onset)) {
		t.Errorf("alert = %+v", last)
	}
}

func TestAnAlertNamesASettingOnlyIfItWouldHelp(t *testing.T) {
	telling := threeSecondBurst.begin()
	telling.advance(onset + 2*time.Second)
	for want, advice := range map[string]report.Advice{
		"Do: this. Avoid: that. Settings: Raise max to 20.": {PoolKey: orders, First: "Raise max to 20."},
		"Do: this. Avoid: that.":                            {PoolKey: orders, First: "Lower max lifetime to 4 min.", Upkeep: true},
	} {
		r := telling.report()
		r.Advice = []report.Advice{advice}
		if got := evaluate(alerts.NewEvaluator(alerts.Options{}), r)[0].Annotations.Advice; got != want {
			t.Errorf("advice = %q, want %q", got, want)
		}
	}
}

func TestRareRefusalsAreOneAlertThatEndsWithThem(t *testing.T) {
	for name, refuse := range map[string]func(*frame.PoolFrame){
		dialsFailing:  every(time.Minute+time.Second, failsDial("28P01")),
		writesRefused: every(40*time.Second, refusesWrites(1)),
	} {
		const lasts = 6 * time.Minute
		telling, evaluator := story{lasts: lasts, pool: refuse}.begin(), alerts.NewEvaluator(alerts.Options{})
		var states []report.AlertState
		for range (onset + lasts + 3*time.Minute) / time.Second {
			telling.advance(time.Second)
			if list := evaluate(evaluator, telling.report()); len(list) > 0 && list[0].Name == name && list[0].State != report.AlertPending {
				states = append(states, list[0].State)
			}
		}
		if got, want := slices.Compact(states), []report.AlertState{report.AlertFiring, report.AlertResolved}; !slices.Equal(got, want) {
			t.Errorf("%s went through %v, want %v", name, got, want)
		}
	}
}

func TestANewEvaluatorFindsAnAlertThatShouldStillFire(t *testing.T) {
	telling := threeSecondBurst.begin()
	telling.advance(onset + 30*time.Second)
	if list := evaluate(alerts.NewEvaluator(alerts.Options{}), telling.report()); len(list) != 1 || list[0].State != report.AlertFiring || !list[0].Since.Equal(epoch.Add(onset)) {
		t.Errorf("alerts = %+v", list)
	}
	telling.advance(time.Minute)
	if list := evaluate(alerts.NewEvaluator(alerts.Options{}), telling.report()); len(list) != 0 {
		t.Errorf("it raised what is over: %+v", list)
	}
}

func TestABurstWhoseFramesComeLateIsStillFound(t *testing.T) {
	telling, evaluator := threeSecondBurst.begin(), alerts.NewEvaluator(alerts.Options{})
	telling.advance(onset)
	calm := telling.report()
	calm.Now = calm.Now.Add(30 * time.Second)
	if list := evaluate(evaluator, calm); len(list) != 0 {
		t.Fatalf("before the frames came: %+v", list)
	}
	telling.advance(30 * time.Second)
	var list []report.Alert
	for range 2 * time.Second / frame.FrameLength {
		telling.advance(frame.FrameLength)
		list = evaluate(evaluator, telling.report())
	}
	if len(list) != 1 || list[0].State != report.AlertFiring || !list[0].Since.Equal(epoch.Add(onset)) {
		t.Errorf("alerts = %+v", list)
	}
}

func TestASourceThatGoesSilentResolvesNothing(t *testing.T) {
	telling, evaluator := threeSecondBurst.begin(), alerts.NewEvaluator(alerts.Options{})
	telling.advance(onset + 2*time.Second)
	rep := telling.report()
	evaluate(evaluator, rep)

	rep.Now, rep.Pools[0].Instances[0].Stale = rep.Now.Add(time.Hour), true
	if a := evaluate(evaluator, rep)[0]; a.State != report.AlertFiring || !strings.Contains(a.Annotations.Description, "gone silent") {
		t.Errorf("while silent: %+v", a)
	}
	rep.Pools = nil
	if a := evaluate(evaluator, rep)[0]; a.State != report.AlertResolved {
		t.Errorf("once the pool is removed: %+v", a)
	}
}

func TestALongExhaustionKeepsItsStartAndDoesNotUnderstateItself(t *testing.T) {
	telling, evaluator := story{lasts: time.Hour, pool: stall}.begin(), alerts.NewEvaluator(alerts.Options{})
	telling.advance(onset)
	var a report.Alert
	for range 10 {
		telling.advance(20 * time.Second)
		a = evaluate(evaluator, telling.report())[0]
	}
	if !a.Since.Equal(epoch.Add(onset)) || !strings.HasPrefix(a.Annotations.Description, "Full for at least") {
		t.Errorf("alert = %+v", a)
	}
}

// restarted returns the Evaluator of the next run, which has read the last one's state from JSON.
func restarted(t *testing.T, e *alerts.Evaluator) *alerts.Evaluator {
	t.Helper()
	var saved, read alerts.State
	e.Save(&saved)
	text, err := json.Marshal(saved)
	if err == nil {
		err = json.Unmarshal(text, &read)
	}
	if err != nil {
		t.Fatal(err)
	}
	next := alerts.NewEvaluator(alerts.Options{})
	next.Restore(read)
	return next
}

func TestAnAlertOutlivesARestartUntilItsSourceShowsThatItIsOver(t *testing.T) {
	telling, evaluator := threeSecondBurst.begin(), alerts.NewEvaluator(alerts.Options{})
	telling.advance(onset + 2*time.Second)
	rep := telling.report()
	rep.Pools[0].Instances[0].Target, rep.Pools[0].Instances[0].Resolution = "shop-1", time.Second
	before := evaluate(evaluator, rep)[0]

	evaluator = restarted(t, evaluator)
	exhaustedAt := func(after time.Duration, target report.Target) report.Alert {
		list := evaluate(evaluator, &report.Report{Snapshot: report.Snapshot{Now: rep.Now.Add(after), Targets: []report.Target{target}}})
		return list[slices.IndexFunc(list, func(a report.Alert) bool { return a.Name == exhausted })]
	}
	if a := exhaustedAt(time.Hour, report.Target{Name: "shop-1"}); a.State != report.AlertFiring || a.Annotations != before.Annotations || !a.Since.Equal(before.Since) {
		t.Errorf("at the start: %+v, want %+v", a, before)
	}
	if a := exhaustedAt(2*time.Hour, report.Target{Name: "shop-1", Down: true}); a.State != report.AlertFiring || !strings.Contains(a.Annotations.Description, "gone silent") {
		t.Errorf("while its source does not answer: %+v", a)
	}
	answers := report.Target{Name: "shop-1", LastSeen: rep.Now}
	if a := exhaustedAt(2*time.Hour+time.Second, answers); a.State != report.AlertFiring {
		t.Errorf("after one reading: %+v", a)
	}
	if a := exhaustedAt(2*time.Hour+10*time.Second, answers); a.State != report.AlertResolved {
		t.Errorf("after ten readings: %+v", a)
	}
	evaluator = restarted(t, evaluator)
	if exhaustedAt(2*time.Hour+time.Minute, answers).State != report.AlertResolved {
		t.Error("another restart forgot that it was resolved")
	}
}
