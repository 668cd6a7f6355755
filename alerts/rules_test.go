package alerts_test

import (
	"fmt"
	"io/fs"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/poolwatch/poolwatch/alerts"
	"github.com/poolwatch/poolwatch/docs/runbooks"
	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/frame/metrics"
	"github.com/poolwatch/poolwatch/internal/judge/diagnose"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/report/exporter"
)

const watchdogLabels = `alertname="PoolwatchWatchdog",severity="none"`

var stories = slices.Concat(poolStories, saleStories, sourceStories)

// saleCollector exports a sale as its Watcher would.
type saleCollector struct {
	tally   metrics.SaleTally
	telling *telling
	counted int
}

func (*saleCollector) Describe(chan<- *prometheus.Desc) {}

func (c *saleCollector) Collect(out chan<- prometheus.Metric) {
	for ; c.counted < len(c.telling.saleFrames); c.counted++ {
		c.tally.Add(c.telling.saleFrames[c.counted])
	}
	for _, sale := range c.telling.report().Sales {
		c.tally.Collect(out, metrics.Process{Service: sale.Service, Instance: "shop-1"}, sale.Instances[0].SaleStatus)
	}
}

// gateCollector does the same for a gate.
type gateCollector struct {
	tally   metrics.GateTally
	telling *telling
	counted int
}

func (*gateCollector) Describe(chan<- *prometheus.Desc) {}

func (c *gateCollector) Collect(out chan<- prometheus.Metric) {
	for ; c.counted < len(c.telling.gateFrames); c.counted++ {
		c.tally.Add(c.telling.gateFrames[c.counted])
	}
	if c.telling.gate != nil {
		c.tally.Collect(out, metrics.Process{Service: orders.Service, Instance: "shop-1"}, checkout)
	}
}

func labelsOf(a report.Alert) string {
	labels := fmt.Sprintf("alertname=%q,severity=%q", a.Name, a.Labels.Severity)
	for _, pair := range [][2]string{{"service_name", a.Labels.Service}, {"pool", a.Labels.Pool}, {"database", a.Labels.Database}, {"target", a.Labels.Target}} {
		if pair[1] != "" {
			labels += fmt.Sprintf(",%s=%q", pair[0], pair[1])
		}
	}
	return labels
}

// tell returns the labels of each alert that the Go evaluation fired, by name,
// and the same story as Prometheus would have scraped it.
func tell(t *testing.T, s story) (fired map[string]string, scraped *scrapes) {
	// The evaluation looks back over the frames, so it need not run after each.
	const evaluateEvery = 5 * time.Second
	telling, evaluator, registry := s.begin(), alerts.NewEvaluator(s.options), prometheus.NewRegistry()
	exported := exporter.Reports{Causes: diagnose.Causes()}
	registry.MustRegister(&exported, &saleCollector{telling: telling}, &gateCollector{telling: telling})
	fired, scraped = map[string]string{}, &scrapes{values: map[string][]string{}}
	for at := time.Duration(0); at <= s.length(); at += evaluateEvery {
		rep := telling.report()
		for _, a := range evaluate(evaluator, rep) {
			if a.State == report.AlertFiring {
				fired[a.Name] = labelsOf(a)
			}
		}
		// A service counts by its own Options.WaitBudget, which may be left at the default if the pool's is longer.
		for i := range rep.Pools {
			rep.Pools[i].WaitBudget = min(frame.DefaultWaitBudget, rep.Pools[i].WaitBudget)
			rep.Pools[i].Assess()
		}
		exported.Add(rep)
		if at%scrapeInterval == 0 {
			scraped.take(t, registry)
		}
		telling.advance(evaluateEvery)
	}
	return fired, scraped
}

func TestTheDashboardAndPrometheusAgree(t *testing.T) {
	for _, s := range stories {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			fired, scraped := tell(t, s)
			if names := slices.Sorted(maps.Keys(fired)); !slices.Equal(names, s.fires) {
				t.Errorf("the dashboard fired %v, want %v", names, s.fires)
			}
			want := append(slices.Collect(maps.Values(fired)), watchdogLabels)
			runPromtool(t, s.options, ruleTest{Input: scraped.input(), Queries: everFired(s.length(), want...)})
		})
	}
}

func TestEveryAlertHasAStoryOfEachKindAndARunbook(t *testing.T) {
	runbook, err := fs.ReadFile(runbooks.Files, "alerts.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, alert := range alerts.Catalogue() {
		if !strings.Contains(string(runbook), "\n## "+alert.Name+"\n") {
			t.Errorf("%s has no section in the runbook", alert.Name)
		}
		fires := slices.ContainsFunc(stories, func(s story) bool { return slices.Contains(s.fires, alert.Name) })
		silent := slices.ContainsFunc(stories, func(s story) bool { return s.silent == alert.Name })
		// The rest have tests of their own.
		if !alert.RuleOnly && alert.Severity != report.SeverityNone && (!fires || !silent) {
			t.Errorf("%s: a story in which it fires: %v; one in which it is silent: %v", alert.Name, fires, silent)
		}
	}
}

func TestARuleCarriesItsCauseAndLinks(t *testing.T) {
	t.Parallel()
	_, scraped := tell(t, poolStories[0])
	runPromtool(t, alerts.Options{ExternalURL: "https://example.com/poolwatch/"}, ruleTest{Input: scraped.input(), Alerts: []alertExpectation{
		{Name: exhausted, At: "2m", Alerts: []firingAlert{{
			Labels: map[string]string{"severity": "critical", "service_name": "shop", "pool": "orders"},
			Annotations: map[string]string{
				"summary":       "shop / orders: the pool is full and callers are waiting",
				"description":   "Lately it was full, with callers harmed, for 3s.",
				"cause":         "overload",
				"advice":        "Find the cause before growing the pool: a bigger one makes most causes worse.",
				"dashboard_url": "https://example.com/poolwatch/finding?service=shop&pool=orders&at=120",
				"runbook_url":   "https://example.com/poolwatch/runbooks/alerts#poolexhausted",
			},
		}}},
		{Name: exhausted, At: "9m"},
	}})
}

func TestARuleOutlastsAlertmanagersDefaultGroupInterval(t *testing.T) {
	t.Parallel()
	_, scraped := tell(t, poolStories[0])
	runPromtool(t, alerts.Options{}, ruleTest{Input: scraped.input(), Queries: []expectation{{
		Expr: `count(ALERTS{alertname="PoolExhausted",alertstate="firing"})`, At: fmt.Sprintf("%.0fs", (onset + 6*time.Minute).Seconds()),
		Samples: []sample{{"{}", 1}},
	}}})
}

func TestTheDashboardsAbsenceIsNoticedUnlessDisabled(t *testing.T) {
	t.Parallel()
	// It evaluates for a minute, and then hangs while its page still answers.
	hung := []inputSeries{{exporter.Evaluated.Name, "0+15x4 60x30"}}
	runPromtool(t, alerts.Options{}, ruleTest{Input: hung, Queries: slices.Concat(
		everFired(4*time.Minute, watchdogLabels),
		everFired(6*time.Minute, watchdogLabels, `alertname="PoolwatchAbsent",severity="warning"`),
	)})
	off := forPool("", "", alerts.Thresholds{Disabled: []string{"PoolwatchAbsent", "PoolwatchWatchdog"}})
	runPromtool(t, off, ruleTest{Input: hung, Queries: everFired(6 * time.Minute)})
	if list := alerts.NewEvaluator(off).Evaluate(report.Snapshot{Now: epoch}, nil, nil); len(list) != 0 {
		t.Errorf("alerts = %+v", list)
	}
}

func TestHikariCPsOwnMetricsAreEnough(t *testing.T) {
	t.Parallel()
	const steady, burst = "0x12", "0x4 7x8"
	var input []inputSeries
	pool := func(name string, series ...string) {
		for pair := range slices.Chunk(series, 2) {
			input = append(input, inputSeries{fmt.Sprintf(`hikaricp_%s{job="shop",instance="a",pool=%q}`, pair[0], name), pair[1]})
		}
	}
	micrometer := func(name, active, pending, timeouts, longest, acquired string) {
		pool(name, "connections", "10x12", "connections_max", "10x12", "connections_active", active, "connections_pending", pending,
			"connections_timeout_total", timeouts, "connections_acquire_seconds_max", longest, "connections_acquire_seconds_count", acquired)
	}
	micrometer("timeouts", "2x12", steady, burst, steady, "0+900x12")
	micrometer("burst", "2x12", steady, steady, "0x4 3x8", "0+900x12")
	micrometer("stall", "10x12", "30x12", steady, steady, "50x12")
	micrometer("busy", "10x12", "2x12", steady, "0.004x12", "0+9000x12")
	pool("native", "connections", "10x12", "max_connections", "10x12", "connection_timeout_total", burst)

	want := []string{watchdogLabels}
	for _, name := range []string{"timeouts", "burst", "stall", "native"} {
		want = append(want, fmt.Sprintf(`alertname="HikariPoolExhausted",severity="critical",service_name="shop",pool=%q`, name))
	}
	alone := forPool("", "", alerts.Thresholds{Disabled: []string{"PoolwatchAbsent"}})
	runPromtool(t, alone, ruleTest{Input: input, Queries: everFired(3*time.Minute, want...)})
}

func TestTheCommittedRulesLoad(t *testing.T) {
	if out, err := exec.CommandContext(t.Context(), "promtool", "check", "rules", "rules.yml").CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}
