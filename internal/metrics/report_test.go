package metrics_test

import (
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/poolwatch/poolwatch/internal/metrics"
	"github.com/poolwatch/poolwatch/internal/model"
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

// reportAt has a pool with a feed and one without, each with a timeout and a
// wait of 2 s, which its source gives no buckets for, in every second so far.
func reportAt(seconds int) *model.Report {
	report := &model.Report{}
	report.Now = noon.Add(time.Duration(seconds) * time.Second)
	report.Targets = []model.Target{{Name: "go", Kind: model.TargetFeed}, {Name: "java", Kind: "metrics"}}
	for _, target := range report.Targets {
		in := model.InstanceWindow{Presence: model.Presence{Instance: "a", Target: target.Name}}
		in.Name, in.Facts = "orders", model.FactConnections|model.FactTimeouts|model.FactWait
		for s := range seconds {
			in.Frames = append(in.Frames, model.PoolFrame{
				Period:   model.Period{End: noon.Add(time.Duration(s+1) * time.Second), Span: time.Second},
				Timeouts: 1, Wait: model.Sketch{Count: 1, Sum: 2 * time.Second},
			})
		}
		report.Pools = append(report.Pools, model.PoolWindow{PoolKey: model.PoolKey{Service: target.Name, Pool: "orders"}, Instances: []model.InstanceWindow{in}})
	}
	return report
}

func expect(t *testing.T, reports *metrics.Reports, family *metrics.Family, series string) {
	t.Helper()
	page := "# HELP " + family.Name + " " + family.Help + "\n# TYPE " + family.Name + " " + string(family.Type) + "\n" + series
	if err := testutil.CollectAndCompare(reports, strings.NewReader(page), family.Name); err != nil {
		t.Error(err)
	}
}

func TestOnlyPoolsWithoutAFeedAreExportedAndEachFrameCountsOnce(t *testing.T) {
	var reports metrics.Reports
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
	var reports metrics.Reports
	report := reportAt(3)
	report.Pools[1].Instances[0].Stale = true
	reports.Add(report)
	if n := testutil.CollectAndCount(&reports, metrics.PoolConnections.Name); n != 0 {
		t.Errorf("%d series", n)
	}
}

func TestANameThatIsNotUTF8DoesNotFailTheScrape(t *testing.T) {
	var reports metrics.Reports
	reports.Add(&model.Report{Snapshot: model.Snapshot{Targets: []model.Target{{Name: "a\xff\"\n"}}}})
	expect(t, &reports, metrics.TargetUp, "poolwatch_target_up{target=\"a\uFFFD\\\"\\n\"} 1\n")
}
