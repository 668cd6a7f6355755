package compare_test

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/judge/compare"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/report/reporttest"
)

var (
	start = time.Date(2026, 11, 27, 20, 0, 0, 0, time.UTC)
	calm  = reporttest.Shop{PoolKey: frame.PoolKey{Service: "shop", Pool: "orders"}, Routes: 5}
)

func seconds(from, to int) report.Range {
	return report.Range{From: start.Add(time.Duration(from) * time.Second), To: start.Add(time.Duration(to) * time.Second)}
}

func recording(shop reporttest.Shop, r report.Range) report.Recording {
	rep := shop.Report(r)
	rep.Pools[0].Database = &rep.Databases[0]
	return report.Recording{Incident: report.Incident{PoolKey: shop.PoolKey, Name: "load test", Since: r.From, Until: frame.Known(r.To)}, Range: r, Report: *rep}
}

// rush is an incident of five seconds, in a file of a minute.
func rush() report.Recording {
	shop := calm
	shop.Rush = seconds(20, 25)
	r := recording(shop, seconds(0, 60))
	r.Incident = report.Incident{PoolKey: shop.PoolKey, Cause: "lock_contention", Since: shop.Rush.From, Until: frame.Known(shop.Rush.To)}
	return r
}

func instance(r report.Recording) *report.InstanceWindow { return &r.Report.Pools[0].Instances[0] }

func requireNear(t *testing.T, what string, got frame.Maybe[float64], want float64) {
	t.Helper()
	if !got.IsKnown() || math.Abs(got.Or(0)-want) > 0.05*math.Abs(want) {
		t.Errorf("%s is %v, want about %v", what, got, want)
	}
}

func TestTheSameLoadReadsTheSameWhateverItsLengthAndItsGaps(t *testing.T) {
	long := recording(calm, seconds(100, 220))
	instance(long).Frames = slices.Delete(instance(long).Frames, 80, 320)
	c := compare.Recordings(recording(calm, seconds(0, 10)), long)
	for _, f := range c.Figures {
		if f.Trend != compare.Same {
			t.Errorf("%s is %s: %+v", f.Name, f.Trend, f.Change)
		}
	}
	requireNear(t, "served", c.Figure("served").After, reporttest.Rate)
	if c.Before.Seconds != 10 || c.After.Seconds != 60 || len(c.Notes) > 0 {
		t.Errorf("%v s and %v s, with notes %q", c.Before.Seconds, c.After.Seconds, c.Notes)
	}
}

func TestAnInstanceThatWasHeldUpDoesNotLowerTheRates(t *testing.T) {
	two := calm
	two.Instances = 2
	heldUp := recording(two, seconds(100, 110))
	in := instance(heldUp)
	in.Frames = slices.Replace(in.Frames, 8, 28, frame.MergePoolFrames(frame.OverTime, in.Frames[8:28]))
	c := compare.Recordings(recording(two, seconds(0, 10)), heldUp)
	requireNear(t, "served", c.Figure("served").After, c.Figure("served").Before.Or(0))
	if c.After.Seconds != 10 {
		t.Errorf("ten seconds count as %v", c.After.Seconds)
	}
}

func TestAnIncidentIsComparedWithoutTheCalmAroundIt(t *testing.T) {
	c := compare.Recordings(rush(), recording(calm, seconds(100, 130)))
	requireNear(t, "refused", c.Figure("refused").Before, 310)
	for _, name := range []string{"refused", "harmed", "wait_p99", "peak_waiters", "opened", "closed"} {
		if f := c.Figure(name); f.Trend != compare.Better {
			t.Errorf("%s is %s: %+v", name, f.Trend, f.Change)
		}
	}
	if top := c.Profile[0]; top.Name != reporttest.RushRoute || top.Doing != "lock" || c.Routes[0].Name != reporttest.RushRoute {
		t.Errorf("the greatest change is %+v, and by route %+v", top, c.Routes[0])
	}
	requireNear(t, "the change in locked connections", c.Profile[0].Difference, -reporttest.RushLocked)
	if len(c.Notes) != 1 || !strings.Contains(c.Notes[0], "The load differs") {
		t.Errorf("notes: %q", c.Notes)
	}
	if back := compare.Recordings(recording(calm, seconds(100, 130)), rush()); back.Figure("refused").Trend != compare.Worse {
		t.Errorf("the other way round: %+v", back.Figure("refused"))
	}
}

func TestThoseWhomAGateStopsAreCallersAndAreRefused(t *testing.T) {
	gated := calm
	gated.Gated = true
	after := recording(gated, seconds(0, 10))
	for i := range instance(after).Gates[0].Frames {
		f := &instance(after).Gates[0].Frames[i]
		f.QueueFull, f.TimedOut, f.Cancelled = 100, 100, 50
	}
	c := compare.Recordings(recording(calm, seconds(0, 10)), after)
	requireNear(t, "refused", c.Figure("refused").After, 1000)
	// As on the pages, those who left of themselves were not refused by the gate.
	requireNear(t, "refused at a gate", c.Figure("refused_at_gate").After, 800)
	requireNear(t, "callers", c.Figure("callers").After, reporttest.Rate+1000)
	if s := c.Settings[0]; s.Label() != "permits at checkout" || s.BeforeText != "no gate" || s.AfterText != "160" || !s.Changed {
		t.Errorf("%+v", s)
	}
}

func TestWhatASourceCannotTellStaysUnknown(t *testing.T) {
	counts := recording(calm, seconds(0, 10))
	in := instance(counts)
	in.Facts, in.Profiles, in.Settings = frame.FactConnections, nil, frame.Settings{Unlimited: true}
	c := compare.Recordings(counts, recording(calm, seconds(0, 10)))
	for _, f := range c.Figures {
		told := f.Name == "active_mean" || f.Name == "orders"
		if f.Before.IsKnown() != told || f.Difference.IsKnown() != told || (f.Trend != compare.Unknown) != told {
			t.Errorf("%+v", f)
		}
	}
	for _, s := range c.Settings {
		if s.Changed != (s.Name == report.SettingMax) {
			t.Errorf("%+v", s)
		}
	}
	if top := c.Profile[0]; top.Before.IsKnown() || top.Difference.IsKnown() || !top.After.IsKnown() {
		t.Errorf("%+v", top)
	}
}

func TestATotalStallIsALongWait(t *testing.T) {
	stalled := recording(calm, seconds(0, 10))
	var waiting frame.Histogram
	waiting.AddN(8*time.Second, 300)
	for i, f := range instance(stalled).Frames {
		instance(stalled).Frames[i] = frame.PoolFrame{Period: f.Period, Waiting: waiting.Sketch()}
	}
	c := compare.Recordings(recording(calm, seconds(0, 10)), stalled)
	requireNear(t, "p99", c.Figure("wait_p99").After, 8)
	if c.Figure("served").Trend != compare.Worse || c.Figure("hold_mean").After.IsKnown() {
		t.Errorf("%+v", c.Figures)
	}
}

func TestMovedLinesAndAMissingDatabaseViewAreNoChangeInTheProfile(t *testing.T) {
	deployed := recording(calm, seconds(0, 10))
	deployed.Report.Pools[0].Database = nil
	in := instance(deployed)
	paths := map[frame.ID]frame.Path{}
	for id, path := range in.Names.Paths {
		paths[id+1] = path
	}
	in.Names.Paths = paths
	for _, p := range in.Profiles {
		for i := range p.Rows {
			p.Rows[i].Path++
			if !p.Rows[i].Doing.InApplication() {
				p.Rows[i].Doing = frame.DoingServer
			}
		}
	}
	c := compare.Recordings(recording(calm, seconds(0, 10)), deployed)
	if top := c.Profile[0]; !top.Difference.IsKnown() || math.Abs(top.Difference.Or(0)) > 0.01 {
		t.Errorf("%+v", top)
	}
}

func TestInstancesAddUpAndTheirCommonestSettingsAreShown(t *testing.T) {
	three := calm
	three.Instances = 3
	after := recording(three, seconds(0, 10))
	instance(after).Settings.Max = frame.Known(30)
	c := compare.Recordings(recording(calm, seconds(0, 10)), after)
	requireNear(t, "served", c.Figure("served").After, 3*reporttest.Rate)
	if s := c.Settings[0]; s.Changed || s.After.Or(0) != reporttest.Max || !strings.Contains(strings.Join(c.Notes, " "), "differ in their settings") {
		t.Errorf("%+v, with notes %q", s, c.Notes)
	}
}

func TestTextKeepsOtherPeoplesNamesFromMovingTheCursor(t *testing.T) {
	named := recording(calm, seconds(0, 10))
	named.Incident.Name = "a\x1b[2J\tb"
	var text strings.Builder
	if err := compare.Text(&text, compare.Recordings(rush(), named)); err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(text.String(), "a\uFFFD[2J\uFFFDb of shop / orders") || !strings.Contains(text.String(), "POST /checkout: lock") {
		t.Error(text.String())
	}
}
