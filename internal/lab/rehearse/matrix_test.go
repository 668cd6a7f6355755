//go:build long

package rehearse

import (
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/report"
)

// TestEveryVariation logs a line for each run: the table in docs/figures.md.
func TestEveryVariation(t *testing.T) {
	var runs, right atomic.Int64
	forEveryVariation(t, func(t *testing.T, run Run) {
		cause := report.Cause(run.Drill.Name)
		run.Enough = untilFound(cause)
		if run.Variation.otherForm() {
			run.Dashboard = recording(t, run.Drill.Name+"/drill-2")
		}
		o := execute(t, run)
		requireOnly(t, o, cause)
		runs.Add(1)
		if len(o.Findings) == 0 || o.Findings[0].Cause != cause {
			t.Logf("MISS %s\n%s", run.Variation, describe(o))
			return
		}
		right.Add(1)
		if harmed, ok := o.Harmed(); ok {
			t.Logf("named %+.1f s from the harm (%s): %s", o.Findings[0].At.Sub(harmed).Seconds(), run.Variation, o.Findings[0].Summary)
		} else {
			t.Logf("named before any harm (%s): %s", run.Variation, o.Findings[0].Summary)
		}
	})
	t.Logf("%d of %d", right.Load(), runs.Load())
	if runs.Load()-right.Load() > 2 {
		t.Error("more than two misses")
	}
}

func TestWithoutTheViewNoCauseIsWrong(t *testing.T) {
	forEveryVariation(t, func(t *testing.T, run Run) {
		run.NoView = true
		requireRightOrUnexplained(t, execute(t, run), run.Drill)
	})
}

func TestThroughPgBouncerNoCauseIsWrong(t *testing.T) {
	together(t, 3, Drills(), drillName, func(t *testing.T, drill Drill) {
		o := execute(t, Run{Drill: drill, Variation: Vary(1), Pooled: true})
		if drill.Name != deadConnections.Name && drill.Name != serverLimit.Name {
			requireRightOrUnexplained(t, o, drill)
			return
		}
		// The pooler stands between the pool and the server's timer and limit, which cures these two.
		if o.Failed > 0 || len(o.Findings) > 0 {
			t.Errorf("%d callers failed, and there are %d findings\n%s", o.Failed, len(o.Findings), describe(o))
		}
	})
}

// requireRightOrUnexplained also fails if the trouble got no finding at all.
func requireRightOrUnexplained(t *testing.T, o Outcome, drill Drill) {
	t.Helper()
	requireOnly(t, o, report.Cause(drill.Name))
	if len(o.Findings) == 0 {
		t.Errorf("no finding\n%s", describe(o))
	}
	for _, s := range o.Findings {
		t.Logf("%s: %s", s.Cause, s.Summary)
	}
}

func forEveryVariation(t *testing.T, test func(*testing.T, Run)) {
	var runs []Run
	for seed := range uint64(3) {
		for _, drill := range Drills() {
			runs = append(runs, Run{Drill: drill, Variation: Vary(seed + 1)})
		}
	}
	together(t, 3, runs, func(r Run) string { return fmt.Sprintf("%s-%d", r.Drill.Name, r.Variation.Seed) }, test)
}

func TestHalfAnHourOfSteadyTrafficHasNoFinding(t *testing.T) {
	steady := scenario("steady", func(v Variation) workload {
		tuning := v.warm()
		tuning.MaxLifetime, tuning.LifetimeJitter = 5*time.Minute, time.Minute
		traffic := []traffic{v.usual(), v.at(0.01, query(5*v.Hold))}
		return workload{tuning: tuning, dial: v.Dial / 4, instances: 2, calm: traffic, trouble: traffic}
	})
	if o := execute(t, Run{Drill: steady, Variation: Vary(1), Trouble: 30 * time.Minute}); len(o.Findings) > 0 || o.Served == 0 {
		t.Errorf("%d served\n%s", o.Served, describe(o))
	}
}
