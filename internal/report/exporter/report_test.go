package exporter_test

import (
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/frame/metrics"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/report/exporter"
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

// reportAt has a pool with a feed and one without, each with a timeout and a
// wait of 2 s, which its source gives no buckets for, in every second so far.
func reportAt(seconds int) *report.Report {
	rep := &report.Report{}
	rep.Now = noon.Add(time.Duration(seconds) * time.Second)
	rep.Targets = []report.Target{{Name: "go", Kind: report.TargetFeed}, {Name: "java", Kind: "metrics"}}
	for _, target := range rep.Targets {
		in := report.InstanceWindow{Presence: report.Presence{Instance: "a", Target: target.Name}}
		in.Name, in.Facts = "orders", frame.FactConnections|frame.FactTimeouts|frame.FactWait
		for s := range seconds {
			in.Frames = append(in.Frames, frame.PoolFrame{
				Period:   frame.Period{End: noon.Add(time.Duration(s+1) * time.Second), Span: time.Second},
				Timeouts: 1, Wait: frame.Sketch{Count: 1, Sum: 2 * time.Second},
			})
		}
		rep.Pools = append(rep.Pools, report.PoolWindow{PoolKey: frame.PoolKey{Service: target.Name, Pool: "orders"}, Instances: []report.InstanceWindow{in}})
	}
	return rep
}

func expect(t *testing.T, reports *exporter.Reports, family *metrics.Family, series string) {
	t.Helper()
	page := "# HELP " + family.Name + " " + family.Help + "\n# TYPE " + family.Name + " " + string(family.Type) + "\n" + series
	if err := testutil.CollectAndCompare(reports, strings.NewReader(page), family.Name); err != nil {
		t.Error(err)
	}
}

func TestOnlyPoolsWithoutAFeedAreExportedAndEachFrameCountsOnce(t *testing.T) {
	var reports exporter.Reports
	for _, seconds := range []int{2, 2, 5} {
		reports.Add(reportAt(seconds))
	}
	const labels = `pool="orders",service_instance="a",service_name="java"`
	expect(t, &reports, metrics.PoolTimeouts, "poolwatch_pool_acquire_timeouts_total{"+labels+"} 5\n")
	expect(t, &reports, metrics.PoolWait, "poolwatch_pool_wait_seconds_sum{"+labels+"} 10\npoolwatch_pool_wait_seconds_count{"+labels+"} 5\n")
	if n := testutil.CollectAndCount(&reports, metrics.PoolWaiters.Name, metrics.PoolHold.Name); n != 0 {
		t.Errorf("%d series for what the source cannot tell", n)
	}
}

func TestAStalePoolIsNotExported(t *testing.T) {
	var reports exporter.Reports
	rep := reportAt(3)
	rep.Pools[1].Instances[0].Stale = true
	reports.Add(rep)
	if n := testutil.CollectAndCount(&reports, metrics.PoolConnections.Name); n != 0 {
		t.Errorf("%d series", n)
	}
}

func TestANameThatIsNotUTF8DoesNotFailTheScrape(t *testing.T) {
	var reports exporter.Reports
	reports.Add(&report.Report{Snapshot: report.Snapshot{Targets: []report.Target{{Name: "a\xff\"\n"}}}})
	expect(t, &reports, exporter.TargetUp, "poolwatch_target_up{target=\"a\uFFFD\\\"\\n\"} 1\n")
}
