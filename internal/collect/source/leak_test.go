package source

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/collect/fleet"
	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/judge/diagnose"
	"github.com/poolwatch/poolwatch/internal/report"
)

// causesOver reads a HikariCP pool of 20 every second for five minutes. In each, it has some
// connections that stay out, and some callers, whose holds of 1.9 ms it records as 1 ms.
func causesOver(t *testing.T, at func(second int) (kept, callers int)) (causes []report.Cause) {
	var p process
	var tracker diagnose.Tracker
	var served, timeouts int
	pools := fleet.New()
	pools.AddTarget("shop", time.Second, epoch)
	for second := range 300 {
		kept, callers := at(second)
		if kept >= 20 {
			timeouts += callers
		} else {
			served += callers
		}
		active := min(20, kept+callers*19/10_000)
		samples, err := parsePage([]byte(micrometer("orders", " 20", "_max 20", fmt.Sprint("_active ", active), fmt.Sprint("_timeout_total ", timeouts),
			fmt.Sprint("_acquire_seconds_count ", served+timeouts), fmt.Sprint("_acquire_seconds_sum ", timeouts),
			fmt.Sprint("_usage_seconds_count ", served), fmt.Sprint("_usage_seconds_sum ", float64(served)/1000))))
		if err != nil {
			t.Fatal(err)
		}
		now := epoch.Add(time.Duration(second) * time.Second)
		pools.Ingest("shop", report.Reading{Feeds: []frame.Feed{p.advance(now, samples)}}, now)
		snapshot := pools.Snapshot(now)
		snapshot.Pools[0].WaitBudget = frame.DefaultWaitBudget
		for _, f := range tracker.Update(snapshot) {
			if !slices.Contains(causes, f.Cause) {
				causes = append(causes, f.Cause)
			}
		}
	}
	return causes
}

func TestASlowLeakIsToldFromHealthyUseByMetricsAlone(t *testing.T) {
	leak := []report.Cause{diagnose.Leak}
	for name, c := range map[string]struct {
		at   func(second int) (kept, callers int)
		want []report.Cause
	}{
		"one lost every 20 s":         {func(s int) (int, int) { return s / 20, 50 }, leak},
		"the last of a day's leak":    {func(s int) (int, int) { return 19 + s/250, 50 }, leak},
		"all stall at once":           {func(s int) (int, int) { return min(s/100, 1) * 20, 50 }, []report.Cause{report.CauseUnexplained}},
		"a listener, then a stall":    {func(s int) (int, int) { return min(s/50, 1) + min(s/100, 1)*20, 50 }, []report.Cause{report.CauseUnexplained}},
		"two listeners, then a stall": {func(s int) (int, int) { return min(s/30, 2) + min(s/100, 1)*20, 50 }, []report.Cause{report.CauseUnexplained}},
		"traffic that grows":          {func(s int) (int, int) { return 0, min(s, 100) * 90 }, nil},
		"workers that keep one each":  {func(int) (int, int) { return 12, 50 }, nil},
		"workers that start at once":  {func(s int) (int, int) { return min(s/100, 1) * 6, 50 }, nil},
	} {
		if got := causesOver(t, c.at); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
