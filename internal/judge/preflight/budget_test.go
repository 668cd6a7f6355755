package preflight

import (
	"slices"
	"strings"
	"testing"

	"github.com/poolwatch/poolwatch/internal/driver"
	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/judge/advise"
	"github.com/poolwatch/poolwatch/internal/judge/budget"
	"github.com/poolwatch/poolwatch/internal/report"
)

// withPooler adds a PgBouncer's pool of 25, with a reserve of 3, that admits 70 clients.
func withPooler(rep *report.Report) *report.Report {
	pooler := readyFleet().Pools[0]
	pooler.PoolKey = frame.PoolKey{Service: "pgbouncer", Pool: "shop/app"}
	pooler.Instances = pooler.Instances[:1]
	in := &pooler.Instances[0]
	in.Driver = driver.PgBouncer.Name
	in.Settings.Max = frame.Known(25)
	in.Front = &frame.PoolerFront{Reserve: 3, ClientLimit: frame.Known(70)}
	rep.Pools = append(rep.Pools, pooler)
	return rep
}

// judged returns the problems with the budget, and the advice, when each of the shop's instances has that maximum.
func judged(rep *report.Report, size int) ([]report.Problem, []report.Advice) {
	for i := range rep.Pools[0].Instances {
		rep.Pools[0].Instances[i].Settings.Max = frame.Known(size)
	}
	budget.OfFleet(&rep.Snapshot)
	problems := slices.DeleteFunc(Live(rep).Problems, func(p report.Problem) bool { return p.Rule != ruleOverBudget })
	return problems, new(advise.Advisor).Update(rep)
}

func TestCheckAndAdviceCutAMaximumToTheSameFigureWhichThenPasses(t *testing.T) {
	problems, advice := judged(withPooler(readyFleet()), 40)
	if len(problems) != 1 || problems[0].Fix != "Cut the maximum to 34 or less." {
		t.Errorf("check: %#v", problems)
	}
	if r := advice[0].Setting(report.SettingMax); r.Recommended != frame.Known(34.0) {
		t.Errorf("advice: %+v", r)
	}
	if problems, _ := judged(withPooler(readyFleet()), 34); len(problems) > 0 {
		t.Errorf("after the cut: %#v", problems)
	}
}

// besidePooler is 2 × 4 and a PgBouncer's 25 + 3, all directly on a server for 20.
func besidePooler() ([]report.Problem, []report.Advice) {
	rep := withPooler(readyFleet())
	rep.Pools[0].Given.Pooler = budget.NoPooler
	rep.Databases[0].Limits.MaxConnections = 23
	return judged(rep, 4)
}

func TestAdviceCountsAPoolersReserveInItsClaimAsCheckDoes(t *testing.T) {
	problems, advice := besidePooler()
	if len(problems) != 1 || !strings.Contains(problems[0].Message, "= 36 connections") {
		t.Errorf("check: %#v", problems)
	}
	if why := advice[1].Setting(report.SettingMax).Why; !strings.Contains(why, "= 28, and 36 with the other pools") {
		t.Errorf("advice: %s", why)
	}
}

func TestPgBouncerIsNotSuggestedWhereItHasTheLargestClaim(t *testing.T) {
	if problems, _ := besidePooler(); len(problems) != 1 || strings.Contains(problems[0].Fix, "in between") {
		t.Errorf("with a pooler: %#v", problems)
	}
	rep := readyFleet()
	rep.Pools = append(rep.Pools, readyFleet().Pools[0])
	rep.Pools[1].Service = "mail"
	if problems, _ := judged(rep, 20); len(problems) != 1 || !strings.Contains(problems[0].Fix, "in between") {
		t.Errorf("without one: %#v", problems)
	}
}
