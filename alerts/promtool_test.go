package alerts_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"

	"github.com/poolwatch/poolwatch/alerts"
)

const scrapeInterval = 15 * time.Second

// scrapes is what Prometheus has stored: each series' values in promtool's notation.
type scrapes struct {
	taken  int
	values map[string][]string
}

func (s *scrapes) take(t *testing.T, from prometheus.Gatherer) {
	t.Helper()
	families, err := from.Gather()
	if err != nil {
		t.Fatal(err)
	}
	var page strings.Builder
	for _, family := range families {
		if _, err := expfmt.MetricFamilyToText(&page, family); err != nil {
			t.Fatal(err)
		}
	}
	for line := range strings.Lines(page.String()) {
		if strings.HasPrefix(line, "#") || strings.Contains(line, "_bucket{") {
			continue
		}
		split := strings.LastIndex(line, " ")
		series := line[:split]
		for len(s.values[series]) < s.taken {
			s.values[series] = append(s.values[series], "_")
		}
		s.values[series] = append(s.values[series], strings.TrimSpace(line[split:]))
	}
	s.taken++
}

// The parts of a promtool test file.
type (
	inputSeries struct {
		Series string `json:"series"`
		Values string `json:"values"`
	}
	expectation struct {
		Expr    string   `json:"expr"`
		At      string   `json:"eval_time"`
		Samples []sample `json:"exp_samples"`
	}
	sample struct {
		Labels string `json:"labels"`
		Value  int    `json:"value"`
	}
	alertExpectation struct {
		Name   string        `json:"alertname"`
		At     string        `json:"eval_time"`
		Alerts []firingAlert `json:"exp_alerts"`
	}
	firingAlert struct {
		Labels      map[string]string `json:"exp_labels"`
		Annotations map[string]string `json:"exp_annotations"`
	}
	ruleTest struct {
		Interval string             `json:"interval"`
		Input    []inputSeries      `json:"input_series"`
		Queries  []expectation      `json:"promql_expr_test,omitempty"`
		Alerts   []alertExpectation `json:"alert_rule_test,omitempty"`
	}
)

func (s *scrapes) input() (input []inputSeries) {
	for series, values := range s.values {
		input = append(input, inputSeries{series, strings.Join(values, " ")})
	}
	return input
}

// everFired expects exactly these alerts, each given as its labels, to have fired by a time.
func everFired(by time.Duration, labels ...string) []expectation {
	e := expectation{Expr: `group without (alertstate) (count_over_time(ALERTS{alertstate="firing"}[1h]))`, At: fmt.Sprintf("%.0fs", by.Seconds())}
	for _, l := range labels {
		e.Samples = append(e.Samples, sample{"{" + l + "}", 1})
	}
	return []expectation{e}
}

func runPromtool(t *testing.T, options alerts.Options, test ruleTest) {
	t.Helper()
	rules, err := alerts.Rules(options)
	if err != nil {
		t.Fatal(err)
	}
	test.Interval = scrapeInterval.String()
	body, err := json.Marshal(test)
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	for name, text := range map[string][]byte{
		"rules.yml": rules,
		"test.yml":  fmt.Appendf(nil, "{rule_files: [rules.yml], evaluation_interval: %s, tests: [%s]}", scrapeInterval, body),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), text, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if out, err := exec.CommandContext(t.Context(), "promtool", "test", "rules", filepath.Join(dir, "test.yml")).CombinedOutput(); err != nil {
		t.Errorf("promtool test rules: %v\n%s", err, out)
	}
}
