package exporter_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/frame/metrics"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/report/exporter"
)

// lockedFor is a pool on whose instances two connections of checkout have waited for a lock, each for its own number of seconds.
func lockedFor(seconds map[string]int) *report.Report {
	w := report.PoolWindow{PoolKey: frame.PoolKey{Service: "shop", Pool: "orders"}, Database: &report.Database{}}
	for name, n := range seconds {
		in := report.InstanceWindow{Presence: report.Presence{Instance: name, Target: "go"}}
		in.Names.Paths = map[frame.ID]frame.Path{1: {Route: "checkout"}}
		for s := range n {
			in.Profiles = append(in.Profiles, frame.Profile{
				Period: frame.Period{End: noon.Add(time.Duration(s+1) * time.Second), Span: time.Second},
				Rows:   []frame.ProfileRow{{RowKey: frame.RowKey{Path: 1, Doing: frame.DoingLock}, Connections: 2}},
			})
		}
		w.Instances = append(w.Instances, in)
	}
	return &report.Report{Snapshot: report.Snapshot{
		Now: noon, Pools: []report.PoolWindow{w}, Targets: []report.Target{{Name: "go", Kind: report.TargetFeed}},
	}}
}

// lockedSeries are those of lockedFor's pool, with its seconds in all.
func lockedSeries(locked int) string {
	var want strings.Builder
	for _, route := range []string{"checkout", frame.OtherPaths} {
		for doing := range frame.Activities {
			seconds := 0
			if route == "checkout" && doing == frame.DoingLock {
				seconds = locked
			}
			fmt.Fprintf(&want, "%s{doing=%q,pool=\"orders\",route=%q,service_name=\"shop\"} %d\n", exporter.ProfileHeld, doing, route, seconds)
		}
	}
	return want.String()
}

func TestTheSplitProfileAddsUpInstancesAndCountsEachProfileOnce(t *testing.T) {
	var reports exporter.Reports
	// One instance lags, and then leaves.
	for _, seconds := range []map[string]int{{"a": 4, "b": 1}, {"a": 4, "b": 1}, {"a": 5, "b": 3}, {"a": 6}, {"a": 7}} {
		reports.Add(lockedFor(seconds))
	}
	expect(t, &reports, exporter.ProfileHeld, lockedSeries(2*(7+3)))
	if n := testutil.CollectAndCount(&reports, metrics.PoolRouteHeld.Name); n != 0 {
		t.Errorf("%d series that the service exports too", n)
	}
}

func TestThePastThatANewInstanceBringsIsNoBurst(t *testing.T) {
	var reports exporter.Reports
	reports.Add(lockedFor(map[string]int{"a": 1}))
	rep := lockedFor(map[string]int{"a": 1, "b": 100})
	rep.Now = noon.Add(100 * time.Second)
	reports.Add(rep)
	expect(t, &reports, exporter.ProfileHeld, lockedSeries(2*(1+2)))
}

func TestNoProfileIsExportedWithoutAViewOrWithoutNews(t *testing.T) {
	for name, change := range map[string]func(*report.PoolWindow){
		"no view": func(w *report.PoolWindow) { w.Database = nil },
		"stale":   func(w *report.PoolWindow) { w.Instances[0].Stale = true },
	} {
		var reports exporter.Reports
		rep := lockedFor(map[string]int{"a": 3})
		change(&rep.Pools[0])
		reports.Add(rep)
		if n := testutil.CollectAndCount(&reports, exporter.ProfileHeld.Name); n != 0 {
			t.Errorf("%s: %d series", name, n)
		}
	}
}

// BenchmarkProfilesOfAFleet adds a report of 2,000 instances in 200 pools, each with a new profile of 20 routes.
func BenchmarkProfilesOfAFleet(b *testing.B) {
	feed := frame.PoolFeed{Profiles: make([]frame.Profile, 1), Names: frame.Names{Paths: map[frame.ID]frame.Path{}}}
	profile := &feed.Profiles[0]
	profile.Period = frame.Period{End: noon, Span: frame.FrameLength}
	for id := frame.ID(1); id <= 20; id++ {
		feed.Names.Paths[id] = frame.Path{Route: fmt.Sprint("GET /page/", id)}
		profile.Rows = append(profile.Rows, frame.ProfileRow{RowKey: frame.RowKey{Path: id}, Connections: 1})
		profile.Paths = append(profile.Paths, frame.PathUse{Path: id, Attempts: 1})
	}
	rep := lockedFor(nil)
	w := rep.Pools[0]
	for i := range 10 {
		w.Instances = append(w.Instances, report.InstanceWindow{Presence: report.Presence{Instance: fmt.Sprint(i), Target: "go"}, PoolFeed: feed})
	}
	rep.Pools = nil
	for i := range 200 {
		w.Service = fmt.Sprint("service-", i)
		rep.Pools = append(rep.Pools, w)
	}
	var reports exporter.Reports
	for b.Loop() {
		profile.End = profile.End.Add(frame.FrameLength)
		reports.Add(rep)
	}
}
