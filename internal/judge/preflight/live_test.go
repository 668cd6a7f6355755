package preflight

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/driver"
	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/judge/budget"
	"github.com/poolwatch/poolwatch/internal/judge/diagnose"
	"github.com/poolwatch/poolwatch/internal/report"
)

var noon = time.Date(2026, 11, 11, 12, 0, 0, 0, time.UTC)

// readyFleet is two warm instances of 20, on a server for 50, with an Alertmanager that answers.
func readyFleet() *report.Report {
	now := frame.Period{End: noon, Span: frame.FrameLength}
	db := &report.Database{Endpoint: frame.Endpoint{Kind: frame.ServerPostgres, Address: "127.0.0.1:5432"}, Limits: report.ServerLimits{MaxConnections: 53, Reserved: 3}}
	db.Samples = []report.DatabaseSample{{Period: now, Sessions: []report.Session{{PID: 7, TransactionAge: time.Second}}}}
	rep := &report.Report{
		Snapshot: report.Snapshot{Now: noon, Databases: []report.Database{*db}, Targets: []report.Target{{Name: "a", LastSeen: noon}}},
		Alerts:   []report.Alert{{Labels: report.AlertLabels{Severity: report.SeverityNone}, Deliveries: []report.Delivery{{Delivered: frame.Known(noon)}}}},
	}
	w := report.PoolWindow{PoolKey: frame.PoolKey{Service: "shop", Pool: "orders"}, Now: noon, WaitBudget: frame.DefaultWaitBudget}
	for _, name := range []string{"a", "b"} {
		w.Instances = append(w.Instances, report.InstanceWindow{Presence: report.Presence{Instance: name}, PoolFeed: frame.PoolFeed{
			PoolStatus: frame.PoolStatus{Driver: frame.DriverPgx, Facts: frame.AllFacts, Settings: frame.Settings{Max: frame.Known(20), MaxLifetime: frame.Known(time.Hour)}},
			Frames:     []frame.PoolFrame{{Period: now, Total: frame.Steady(20), Idle: frame.Steady(20)}},
		}})
	}
	w.Assess()
	rep.Pools = []report.PoolWindow{w}
	return rep
}

func TestOnlyAFleetThatIsKnownToBeReadyGetsAGo(t *testing.T) {
	second := func(r *report.Report) *report.InstanceWindow { return &r.Pools[0].Instances[1] }
	for _, c := range []struct {
		name   string
		change func(*report.Report)
		errors string
	}{
		{"ready", func(*report.Report) {}, ""},
		{"no pool", func(r *report.Report) { r.Pools = nil }, driver.RuleUnknown},
		{"a target that never answered", func(r *report.Report) { r.Targets[0].LastSeen = time.Time{} }, ruleMissing},
		{"a target whose pools were refused", func(r *report.Report) { r.Targets[0].Problem = "too many pools" }, driver.RuleUnknown},
		{"a sale that has lost Redis", func(r *report.Report) {
			status := frame.SaleStatus{Blind: []frame.Blindness{frame.BlindRedis}}
			r.Sales = []report.SaleWindow{{Instances: []report.SaleInstance{{SaleFeed: frame.SaleFeed{SaleStatus: status}}}}}
		}, driver.RuleUnknown},
		{"a stale instance", func(r *report.Report) { second(r).Stale = true }, ruleMissing},
		{"fewer than expected, who would not fit", func(r *report.Report) { r.Pools[0].Expected, r.Pools[0].Given.MinInstances = 3, 3 }, ruleMissing + " " + ruleOverBudget},
		{"fewer than the most", func(r *report.Report) { r.Pools[0].Expected, r.Databases[0].Limits.MaxConnections = 10, 203 }, ""},
		{"adaptive gates that have found different limits", func(r *report.Report) {
			for i := range r.Pools[0].Instances {
				r.Pools[0].Instances[i].Gates = []frame.GateFeed{{GateStatus: frame.GateStatus{Permits: 2 + i, Own: 16, Adaptive: true}}}
			}
		}, ""},
		{"fixed gates that differ", func(r *report.Report) {
			second(r).Gates = []frame.GateFeed{{GateStatus: frame.GateStatus{Permits: 16}}}
		}, ruleDiffering},
		{"database/sql, which opens nothing ahead and tells no timer", func(r *report.Report) {
			r.Databases[0].Timeouts.IdleSession = 8 * time.Hour
			for i := range r.Pools[0].Instances {
				in := &r.Pools[0].Instances[i]
				in.Driver, in.Settings, in.Frames[0].Total = frame.DriverSQL, frame.Settings{Max: frame.Known(20)}, frame.Steady(1)
			}
		}, ""},
		{"a rollout that would not fit", func(r *report.Report) { r.Pools[0].Surge = 0.25 }, ruleOverBudget},
		{"the monitor's role has a limit", func(r *report.Report) {
			r.Databases[0].Endpoint.Role, r.Databases[0].Limits.Named = "monitor", []report.NamedLimit{{Role: "monitor", Limit: 2, Sessions: 1}}
		}, ""},
		{"a look that has just failed", func(r *report.Report) { r.Databases[0].Problem = "refused" }, driver.RuleUnknown},
		{"an odd instance", func(r *report.Report) { second(r).Settings.MaxLifetime = frame.Known(time.Minute) }, ruleDiffering},
		{"a cold instance", func(r *report.Report) { second(r).Frames[0].Total = frame.Steady(5) }, ruleCold},
		{"one between retirement and refill", func(r *report.Report) { second(r).Frames[0].Total = frame.Steady(19) }, ""},
		{"a min idle that advice has found enough", func(r *report.Report) {
			second(r).Frames[0].Total = frame.Steady(5)
			r.Advice = []report.Advice{{PoolKey: r.Pools[0].PoolKey, Settings: []report.Recommendation{{Name: report.SettingMinIdle, Recommended: frame.Known(5.0)}}}}
		}, ""},
		{"dials that fail", func(r *report.Report) { second(r).Frames[0].DialsFailed = 1 }, ruleTrouble},
		{"a leak", func(r *report.Report) { r.Findings = []report.Finding{{Cause: diagnose.Leak}} }, ruleTrouble},
		{"no view of the database", func(r *report.Report) { r.Databases = nil }, driver.RuleUnknown},
		{"a silent database", func(r *report.Report) { r.Databases[0].Samples = nil }, driver.RuleUnknown},
		{"a blind monitor", func(r *report.Report) { r.Databases[0].Restricted = true }, driver.RuleUnknown},
		{"a server that closes first", func(r *report.Report) { r.Databases[0].Timeouts.IdleSession = time.Minute }, ruleServerIdle},
		{"a path that drops first", func(r *report.Report) { r.Pools[0].Given.IdleCutoff = 5 * time.Minute }, ruleIdleCutoff},
		{"a cut-off, and timers that are not told", func(r *report.Report) {
			r.Databases[0].Timeouts.IdleSession = time.Minute
			r.Pools[0].Instances[0].Settings, second(r).Settings = frame.Settings{Max: frame.Known(20)}, frame.Settings{Max: frame.Known(20)}
		}, driver.RuleUnknown},
		{"a service of which nothing is seen", func(r *report.Report) { r.Absent = []string{"shpo / *"} }, ruleMissing},
		{"a long transaction", func(r *report.Report) { r.Databases[0].Samples[0].Sessions[0].TransactionAge = time.Minute }, ruleTransaction},
		{"an Alertmanager that does not answer", func(r *report.Report) { r.Alerts[0].Deliveries[0].Problem = "refused" }, rulePaging},
	} {
		rep := readyFleet()
		c.change(rep)
		budget.OfFleet(&rep.Snapshot)
		var rules []string
		problems := Live(rep).Problems
		for _, p := range problems[:report.Errors(problems)] {
			rules = append(rules, p.Rule)
		}
		slices.Sort(rules)
		if strings.Join(rules, " ") != c.errors {
			t.Errorf("%s: want %q, got %#v", c.name, c.errors, problems)
		}
	}
}

func TestWarmingIsSuggestedOnlyWhereItWorks(t *testing.T) {
	for name, want := range map[frame.Driver]bool{frame.DriverPgx: true, frame.DriverRedis: false, frame.DriverSQL: false} {
		rep := readyFleet()
		for i := range rep.Pools[0].Instances {
			in := &rep.Pools[0].Instances[i]
			in.Driver, in.TakesControls, in.Frames[0].Total, in.Settings.MinIdle = name, true, frame.Steady(5), frame.Known(2)
		}
		budget.OfFleet(&rep.Snapshot)
		if problem := Live(rep).Problems[0]; problem.Rule != ruleCold || strings.Contains(problem.Fix, "warm it") != want {
			t.Errorf("%s: %s: %s", name, problem.Rule, problem.Fix)
		}
	}
}
