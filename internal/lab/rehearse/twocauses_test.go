package rehearse

import (
	"slices"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/judge/diagnose"
	"github.com/poolwatch/poolwatch/internal/report"
)

func TestALeakDuringAnOverloadIsTwoFindings(t *testing.T) {
	t.Parallel()
	both := scenario("both", func(v Variation) workload {
		// The burst has patient callers, who leave the leak something to take.
		crowd := v.at(1.3, oneIn(50, findCoupon, query(v.Hold)))
		crowd.deadline = time.Minute
		return workload{tuning: v.warm(), calm: []traffic{v.usual()}, trouble: []traffic{crowd}}
	})
	active := func(o Outcome, cause report.Cause) bool {
		return slices.ContainsFunc(o.Report.Findings, func(f report.Finding) bool { return f.Cause == cause && f.Active() })
	}
	enough := func(o Outcome) bool { return active(o, diagnose.Leak) && active(o, diagnose.Overload) }
	o := record(t, "leak+overload/both", Run{Drill: both, Variation: quick(1), Trouble: patience, Enough: enough})
	requireOnly(t, o, diagnose.Leak, diagnose.Overload)
	if !enough(o) || o.Report.Findings[0].Cause != diagnose.Leak {
		t.Errorf("want the leak and then the overload\n%s", describe(o))
	}
}
