package preflight

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/budget"
	"github.com/poolwatch/poolwatch/internal/model"
)

var noon = time.Date(2026, 11, 11, 12, 0, 0, 0, time.UTC)

// readyFleet is two warm instances of 20, on a server for 50, with an Alertmanager that answers.
func readyFleet() *model.Report {
	now := model.Period{End: noon, Span: model.FrameLength}
	db := server(50, 0)
	db.Samples = []model.DatabaseSample{{Period: now, Sessions: []model.Session{{PID: 7, TransactionAge: time.Second}}}}
	report := &model.Report{
		Snapshot: model.Snapshot{Now: noon, Databases: []model.Database{*db}, Targets: []model.Target{{Name: "a", LastSeen: noon}}},
		Alerts:   []model.Alert{{Labels: model.AlertLabels{Severity: model.SeverityNone}, Deliveries: []model.Delivery{{Delivered: model.Known(noon)}}}},
	}
	w := model.PoolWindow{PoolKey: model.PoolKey{Service: "shop", Pool: "orders"}, Now: noon, WaitBudget: model.DefaultWaitBudget}
	for _, name := range []string{"a", "b"} {
		w.Instances = append(w.Instances, model.InstanceWindow{Presence: model.Presence{Instance: name}, PoolFeed: model.PoolFeed{
			PoolStatus: model.PoolStatus{Driver: model.DriverPgx, Facts: model.AllFacts, Settings: model.Settings{Max: model.Known(20), MaxLifetime: model.Known(time.Hour)}},
			Frames:     []model.PoolFrame{{Period: now, Total: model.Steady(20), Idle: model.Steady(20)}},
		}})
	}
	report.Pools = []model.PoolWindow{w}
	return report
}

func TestOnlyAFleetThatIsKnownToBeReadyGetsAGo(t *testing.T) {
	second := func(r *model.Report) *model.InstanceWindow { return &r.Pools[0].Instances[1] }
	for _, c := range []struct {
		name   string
		change func(*model.Report)
		errors string
	}{
		{"ready", func(*model.Report) {}, ""},
		{"no pool", func(r *model.Report) { r.Pools = nil }, ruleUnknown},
		{"a target that never answered", func(r *model.Report) { r.Targets[0].LastSeen = time.Time{} }, ruleMissing},
		{"a target whose pools were refused", func(r *model.Report) { r.Targets[0].Problem = "too many pools" }, ruleUnknown},
		{"a sale that has lost Redis", func(r *model.Report) {
			status := model.SaleStatus{Blind: []model.Blindness{model.BlindRedis}}
			r.Sales = []model.SaleWindow{{Instances: []model.SaleInstance{{SaleFeed: model.SaleFeed{SaleStatus: status}}}}}
		}, ruleUnknown},
		{"a stale instance", func(r *model.Report) { second(r).Stale = true }, ruleMissing},
		{"fewer than expected, who would not fit", func(r *model.Report) { r.Pools[0].Expected = 3 }, ruleMissing + " " + ruleOverBudget},
		{"a rollout that would not fit", func(r *model.Report) { r.Pools[0].Surge = 0.25 }, ruleOverBudget},
		{"the monitor's role has a limit", func(r *model.Report) {
			r.Databases[0].Endpoint.Role, r.Databases[0].Limits.Named = "monitor", []model.NamedLimit{{Role: "monitor", Limit: 2, Sessions: 1}}
		}, ""},
		{"a look that has just failed", func(r *model.Report) { r.Databases[0].Problem = "refused" }, ruleUnknown},
		{"an odd instance", func(r *model.Report) { second(r).Settings.MaxLifetime = model.Known(time.Minute) }, ruleDiffering},
		{"a cold instance", func(r *model.Report) { second(r).Frames[0].Total = model.Steady(5) }, ruleCold},
		{"one between retirement and refill", func(r *model.Report) { second(r).Frames[0].Total = model.Steady(19) }, ""},
		{"a floor that advice has found enough", func(r *model.Report) {
			second(r).Frames[0].Total = model.Steady(5)
			r.Advice = []model.Advice{{PoolKey: r.Pools[0].PoolKey, Settings: []model.Recommendation{{Name: model.SettingMinIdle, Recommended: model.Known(5.0)}}}}
		}, ""},
		{"dials that fail", func(r *model.Report) { second(r).Frames[0].DialsFailed = 1 }, ruleTrouble},
		{"a leak", func(r *model.Report) { r.Findings = []model.Finding{{Cause: model.CauseLeak}} }, ruleTrouble},
		{"no view of the database", func(r *model.Report) { r.Databases = nil }, ruleUnknown},
		{"a silent database", func(r *model.Report) { r.Databases[0].Samples = nil }, ruleUnknown},
		{"a blind monitor", func(r *model.Report) { r.Databases[0].Blind = true }, ruleUnknown},
		{"a server that closes first", func(r *model.Report) { r.Databases[0].Timeouts.IdleSession = time.Minute }, ruleServerIdle},
		{"a path that drops first", func(r *model.Report) { r.Pools[0].IdleCutoff = 5 * time.Minute }, ruleIdleCutoff},
		{"a cut-off, and timers that are not told", func(r *model.Report) {
			r.Databases[0].Timeouts.IdleSession = time.Minute
			r.Pools[0].Instances[0].Settings, second(r).Settings = model.Settings{Max: model.Known(20)}, model.Settings{Max: model.Known(20)}
		}, ruleUnknown},
		{"a service of which nothing is seen", func(r *model.Report) { r.Absent = []string{"shpo / *"} }, ruleMissing},
		{"a long transaction", func(r *model.Report) { r.Databases[0].Samples[0].Sessions[0].TransactionAge = time.Minute }, ruleTransaction},
		{"an Alertmanager that does not answer", func(r *model.Report) { r.Alerts[0].Deliveries[0].Problem = "refused" }, rulePaging},
	} {
		report := readyFleet()
		c.change(report)
		budget.OfFleet(&report.Snapshot, nil)
		var rules []string
		problems := Live(report).Problems
		for _, p := range problems[:model.Errors(problems)] {
			rules = append(rules, p.Rule)
		}
		if slices.Sort(rules); strings.Join(rules, " ") != c.errors {
			t.Errorf("%s: want %q, got %#v", c.name, c.errors, problems)
		}
	}
}

func TestWarmingIsSuggestedOnlyWhereItWorks(t *testing.T) {
	for driver, want := range map[model.Driver]bool{model.DriverPgx: true, model.DriverRedis: false, model.DriverSQL: false} {
		report := readyFleet()
		for i := range report.Pools[0].Instances {
			in := &report.Pools[0].Instances[i]
			in.Driver, in.TakesControls, in.Frames[0].Total = driver, true, model.Steady(5)
		}
		budget.OfFleet(&report.Snapshot, nil)
		if problem := Live(report).Problems[0]; problem.Rule != ruleCold || strings.Contains(problem.Fix, "Warm it") != want {
			t.Errorf("%s: %s: %s", driver, problem.Rule, problem.Fix)
		}
	}
}
