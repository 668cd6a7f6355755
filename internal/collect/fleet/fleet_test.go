package fleet_test

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/collect/fleet"
	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

var epoch = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

// process is a watched process whose clock is off from the dashboard's by skew.
type process struct {
	target, instance string
	started          time.Time
	skew             time.Duration
	frame            frame.PoolFrame
	conns            []frame.Conn
	sameConns        bool
}

func (p process) report(f *fleet.Fleet, now time.Time) {
	fr := p.frame
	fr.Period = frame.Period{End: now.Add(p.skew), Span: frame.FrameLength}
	f.Ingest(p.target, report.Reading{Kind: report.TargetFeed, Feeds: []frame.Feed{{
		Service: "shop", Instance: p.instance, Started: p.started, Now: now.Add(p.skew),
		Pools: []frame.PoolFeed{{
			PoolStatus: frame.PoolStatus{Name: "orders", Facts: frame.AllFacts, Conns: p.conns, Callers: frame.Callers{At: fr.End}}, SameConns: p.sameConns, Frames: []frame.PoolFrame{fr},
		}},
	}}}, now)
}

func following(targets ...string) *fleet.Fleet {
	f := fleet.New()
	for _, name := range targets {
		f.AddTarget(name, frame.FrameLength, epoch)
	}
	return f
}

func tick(n int) time.Time { return epoch.Add(time.Duration(n) * frame.FrameLength) }

func TestKeepsTwoMinutesAndLeavesOldSnapshotsAlone(t *testing.T) {
	f, p := following("a"), process{target: "a", instance: "1", started: epoch}
	var early report.Snapshot
	for n := 1; n <= 2000; n++ {
		p.frame.Attempts = int64(n)
		p.report(f, tick(n))
		if n == 100 {
			early = f.Snapshot(tick(n))
		}
	}
	frames := f.Snapshot(tick(2000)).Pools[0].Instances[0].Frames
	if len(frames) != 480 || frames[479].Attempts != 2000 {
		t.Errorf("kept %d frames, want the last 480", len(frames))
	}
	for i, fr := range early.Pools[0].Instances[0].Frames {
		if fr.Attempts != int64(i+1) {
			t.Fatalf("frame %d of an old snapshot changed to %d", i, fr.Attempts)
		}
	}
}

func TestSilentTargetIsStaleAndNeverHealthy(t *testing.T) {
	f := following("a")
	process{target: "a", instance: "1", started: epoch}.report(f, tick(1))
	if state := f.Snapshot(tick(2)).Pools[0].State(); state != report.StateOK {
		t.Fatalf("state while reporting = %s", state)
	}
	f.Fail("a", errors.New("connection refused"))
	later := f.Snapshot(epoch.Add(time.Hour))
	if state, target := later.Pools[0].State(), later.Targets[0]; state != report.StateStale || !target.Down || target.Problem == "" {
		t.Errorf("state = %s, target = %+v; want stale, and down with its problem", state, target)
	}
}

func TestCorrectsASkewedClock(t *testing.T) {
	f := following("a")
	process{target: "a", instance: "1", started: epoch, skew: -7 * time.Minute}.report(f, tick(1))
	if end := f.Snapshot(tick(1)).Pools[0].Instances[0].Frames[0].End; !end.Equal(tick(1)) {
		t.Errorf("frame ends at %s, want %s", end, tick(1))
	}
}

func TestConnectionsStayListedWhileTheFeedSaysTheyAreTheSame(t *testing.T) {
	f, p := following("a"), process{target: "a", instance: "1", started: epoch, skew: time.Hour}
	p.conns = []frame.Conn{{ID: 7, Opened: epoch.Add(p.skew)}}
	p.report(f, tick(1))
	p.conns, p.sameConns = nil, true
	p.report(f, tick(2))
	if in := f.Snapshot(tick(2)).Pools[0].Instances[0]; len(in.Conns) != 1 || !in.Conns[0].Opened.Equal(epoch) || in.SameConns {
		t.Errorf("connections %v, sameConns %v", in.Conns, in.SameConns)
	}
	p.sameConns = false
	p.report(f, tick(3))
	if conns := f.Snapshot(tick(3)).Pools[0].Instances[0].Conns; len(conns) != 0 {
		t.Errorf("%v outlived an empty list", conns)
	}
}

func TestASlowAnswerIsNoSkewButAClockThatStepsIs(t *testing.T) {
	f := following("a")
	rep := func(at int, seemsOff time.Duration) {
		process{target: "a", instance: "1", started: epoch, skew: seemsOff}.report(f, tick(at))
	}
	rep(1, 0)
	rep(14, -12*frame.FrameLength) // written at tick 2
	rep(15, 0)
	rep(16, -time.Minute)
	rep(17, time.Minute)
	var ends []time.Time
	for _, fr := range f.Snapshot(tick(17)).Pools[0].Instances[0].Frames {
		ends = append(ends, fr.End)
	}
	if want := []time.Time{tick(1), tick(2), tick(15), tick(16), tick(17)}; !slices.EqualFunc(ends, want, time.Time.Equal) {
		t.Errorf("frames end at %v, want %v", ends, want)
	}
}

func TestRestartKeepsThePastAndIsMarked(t *testing.T) {
	f := following("a")
	process{target: "a", instance: "1", started: epoch}.report(f, tick(1))
	process{target: "a", instance: "1", started: tick(2)}.report(f, tick(3))
	in := f.Snapshot(tick(3)).Pools[0].Instances[0]
	if len(in.Frames) != 2 || len(in.Events) != 1 || in.Events[0].Kind != frame.EventRestart {
		t.Errorf("got %d frames and events %+v; want both frames and one restart", len(in.Frames), in.Events)
	}
}

func TestARestartClosesTheConnectionsThatWereOpen(t *testing.T) {
	f := following("a")
	process{target: "a", instance: "1", started: epoch, conns: []frame.Conn{{ID: 7, Opened: epoch, Uses: 3}}}.report(f, tick(4))
	process{target: "a", instance: "1", started: tick(6)}.report(f, tick(7))
	want := []frame.Event{
		{At: tick(4), Kind: frame.EventClosed, Conn: 7, Close: frame.ClosePoolClosed, Age: time.Second, Uses: 3},
		{At: tick(6), Kind: frame.EventRestart},
	}
	if got := f.Snapshot(tick(7)).Pools[0].Instances[0].Events; !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestOnlyInstancesThatLeaveUnderStrainAreMissed(t *testing.T) {
	f := following("calm", "strained")
	process{target: "calm", instance: "1", started: epoch}.report(f, tick(1))
	process{target: "strained", instance: "2", started: epoch, frame: frame.PoolFrame{Timeouts: 9, Full: frame.FrameLength}}.report(f, tick(1))
	f.RemoveTarget("calm")
	f.RemoveTarget("strained")
	left := f.Snapshot(tick(2)).Pools[0].Instances
	if len(left) != 1 || left[0].Instance != "2" || !left[0].Stale {
		t.Errorf("left = %+v, want only instance 2, stale", left)
	}
	if pools := f.Snapshot(epoch.Add(time.Hour)).Pools; len(pools) != 0 {
		t.Errorf("%d pools are listed an hour later", len(pools))
	}
}

func TestAScaleDownIsJudgedByThePoolsOwnWaitBudget(t *testing.T) {
	var waits frame.Histogram
	waits.AddN(400*time.Millisecond, 50)
	for budget, want := range map[time.Duration]int{frame.DefaultWaitBudget: 1, time.Second: 0} {
		f := following("a")
		f.SetWaitBudgets(func(frame.PoolKey) time.Duration { return budget })
		process{target: "a", instance: "1", started: epoch, frame: frame.PoolFrame{Wait: waits.Sketch(), Full: frame.FrameLength}}.report(f, tick(1))
		f.RemoveTarget("a")
		if missed := len(f.Snapshot(tick(2)).Pools); missed != want {
			t.Errorf("with waits of 400 ms and a budget of %s, %d pools are missed, want %d", budget, missed, want)
		}
	}
}

func TestANewWaitBudgetAppliesToTheFramesThatAreKept(t *testing.T) {
	var waits frame.Histogram
	waits.AddN(400*time.Millisecond, 50)
	f, p := following("a"), process{target: "a", instance: "1", started: epoch, frame: frame.PoolFrame{Wait: waits.Sketch(), Full: frame.FrameLength}}
	p.report(f, tick(1))
	before := f.Snapshot(tick(1)).Pools[0]
	f.SetWaitBudgets(func(frame.PoolKey) time.Duration { return time.Second })
	p.report(f, tick(2))
	if after := f.Snapshot(tick(2)).Pools[0]; before.State() != report.StateExhausted || after.State() != report.StateOK {
		t.Errorf("the old snapshot is %s, and the new one %s", before.State(), after.State())
	}
}

func TestDepartedPodsGiveWayToLiveOnes(t *testing.T) {
	const pods, renames = 40, 540
	var targets []string
	for pod := range pods {
		targets = append(targets, strconv.Itoa(pod))
	}
	f := following(targets...)
	for second := range renames {
		for _, pod := range targets {
			exhausted := frame.PoolFrame{Timeouts: 9, Full: frame.FrameLength}
			process{target: pod, instance: pod + "-" + strconv.Itoa(second), started: tick(4 * second), frame: exhausted}.report(f, tick(4*second+1))
		}
	}
	snapshot := f.Snapshot(tick(4 * renames))
	if all, live := len(snapshot.Pools[0].Instances), len(snapshot.Pools[0].Fresh()); live != pods || all > fleet.MaxPools || all < fleet.MaxPools*9/10 {
		t.Errorf("%d of %d instances are live; want %d, and the latest departed up to the limit", live, all, pods)
	}
	for _, target := range snapshot.Targets {
		if target.Problem != "" {
			t.Errorf("%s: %s", target.Name, target.Problem)
		}
	}
}

func TestTwoProcessesWithOneNameAreNotMixed(t *testing.T) {
	f := following("a", "b")
	process{target: "a", instance: "1", started: epoch}.report(f, tick(1))
	process{target: "b", instance: "1", started: tick(1)}.report(f, tick(2))
	snapshot := f.Snapshot(tick(2))
	if frames := snapshot.Pools[0].Instances[0].Frames; len(frames) != 1 {
		t.Errorf("got %d frames, want only the first target's", len(frames))
	}
	if problem := snapshot.Targets[1].Problem; !strings.Contains(problem, "instance name") {
		t.Errorf("problem = %q, want it to ask for an instance name", problem)
	}
}

func served(s report.Snapshot) (callers int64) {
	w := s.Pools[0]
	return frame.MergePoolFrames(frame.OverTime, w.Timeline(report.Range{From: epoch, To: s.Now}, time.Second).Pool).Attempts
}

func TestAnInstanceThatLeavesStaysInThePastThatItServedAndCountsOnceIfItReturns(t *testing.T) {
	f := following("a", "b")
	a := process{target: "a", instance: "1", started: epoch, frame: frame.PoolFrame{Attempts: 1}}
	b := process{target: "b", instance: "2", started: epoch, frame: frame.PoolFrame{Attempts: 10}}
	for n := 1; n <= 8; n++ {
		a.report(f, tick(n))
		b.report(f, tick(n))
	}
	f.RemoveTarget("b")
	if s := f.Snapshot(tick(8)); len(s.Pools[0].Instances) != 1 || s.Pools[0].State() != report.StateOK || served(s) != 88 {
		t.Errorf("after it left: %d instances, %s, %d callers", len(s.Pools[0].Instances), s.Pools[0].State(), served(s))
	}
	f.AddTarget("b", frame.FrameLength, tick(8))
	b.report(f, tick(8))
	if s := f.Snapshot(tick(8)); len(s.Pools[0].Instances) != 2 || served(s) != 88 {
		t.Errorf("after it returned: %d instances, %d callers", len(s.Pools[0].Instances), served(s))
	}
	f.RemoveTarget("b")
	for n := 9; n <= 484; n++ {
		a.report(f, tick(n))
	}
	if got := served(f.Snapshot(tick(484))); got != 480+40 {
		t.Errorf("%d callers in the last two minutes, want 520", got)
	}
	a.report(f, tick(490))
	if departed := f.Snapshot(tick(490)).Pools[0].Departed; len(departed) != 0 {
		t.Errorf("%d departed are still kept", len(departed))
	}
}

func TestAProcessReadInTwoWaysKeepsThePoolsThatOnlyPrometheusHas(t *testing.T) {
	f := following("direct", "prometheus")
	ingest := func(target string, kind report.TargetKind, sizes map[string]int) {
		feed := frame.Feed{Service: "shop", Instance: "1"}
		for name, size := range sizes {
			feed.Pools = append(feed.Pools, frame.PoolFeed{
				PoolStatus: frame.PoolStatus{Name: name, Driver: "hikari", Settings: frame.Settings{Max: frame.Known(size)}},
				Frames:     []frame.PoolFrame{{Period: frame.Period{End: tick(1), Span: frame.FrameLength}}},
			})
		}
		f.Ingest(target, report.Reading{Kind: kind, Feeds: []frame.Feed{feed}}, tick(1))
	}
	ingest("direct", report.TargetFeed, map[string]int{"orders": 10, "stock": 20})
	ingest("prometheus", report.TargetPrometheus, map[string]int{"orders": 10, "HikariPool-2": 20, "batch": 5, "reports": 10})
	var names []string
	for _, w := range f.Snapshot(tick(1)).Pools {
		names = append(names, w.Pool)
	}
	if want := []string{"batch", "orders", "reports", "stock"}; !slices.Equal(names, want) {
		t.Errorf("pools %q, want %q", names, want)
	}
}

func TestAFeedThatIsReadAgainFromItsStartHasEachEventOnce(t *testing.T) {
	f := fleet.New()
	for range 2 {
		f.AddTarget("a", frame.FrameLength, epoch)
		f.Ingest("a", report.Reading{Kind: report.TargetFeed, Feeds: []frame.Feed{{Service: "shop", Instance: "1", Started: epoch, Cursor: "1", Pools: []frame.PoolFeed{{
			PoolStatus: frame.PoolStatus{Name: "orders"}, Events: []frame.Event{{At: tick(1), Kind: frame.EventOpened}},
		}}}}}, tick(2))
		if events := f.Snapshot(tick(2)).Pools[0].Instances[0].Events; len(events) != 1 {
			t.Errorf("events: %v", events)
		}
		f.RemoveTarget("a")
	}
}

func TestALargeFleetKeepsAShorterPast(t *testing.T) {
	f, p := following("a", "crowd"), process{target: "a", instance: "1", started: epoch}
	crowd := frame.Feed{Service: "warehouse"}
	for i := range 1001 {
		crowd.Pools = append(crowd.Pools, frame.PoolFeed{PoolStatus: frame.PoolStatus{Name: strconv.Itoa(i)}})
	}
	f.Ingest("crowd", report.Reading{Kind: report.TargetFeed, Feeds: []frame.Feed{crowd}}, epoch)
	for n := 1; n <= 500; n++ {
		p.report(f, tick(n))
	}
	if frames := f.Snapshot(tick(500)).Pools[0].Instances[0].Frames; len(frames) != 300 {
		t.Errorf("kept %d frames, want the last 300", len(frames))
	}
}

func TestABacklogIsNotTakenForThePresent(t *testing.T) {
	f, now := following("a"), tick(400)
	page := func(end time.Time, harmed int64, more bool) report.PoolWindow {
		pool := frame.PoolFeed{
			PoolStatus: frame.PoolStatus{Name: "orders", Facts: frame.AllFacts},
			Frames:     []frame.PoolFrame{{Period: frame.Period{End: end, Span: frame.FrameLength}, Full: frame.FrameLength, Acquired: 10, Timeouts: harmed}},
		}
		feed := frame.Feed{Service: "shop", Instance: "1", Started: epoch, Now: now, More: more, Pools: []frame.PoolFeed{pool}}
		f.Ingest("a", report.Reading{Kind: report.TargetFeed, Feeds: []frame.Feed{feed}}, now)
		return f.Snapshot(now).Pools[0]
	}
	if w := page(tick(120), 50, true); len(w.Fresh()) > 0 || !w.Instances[0].Behind {
		t.Errorf("with harm that is over a minute old, it is %s", w.State())
	}
	if w := page(now, 0, false); w.State() != report.StateOK || len(w.Instances[0].Frames) != 2 {
		t.Errorf("caught up, it is %s with %d frames", w.State(), len(w.Instances[0].Frames))
	}
}
