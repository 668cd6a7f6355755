package grafana_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/api"
	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	prommodel "github.com/prometheus/common/model"

	"github.com/poolwatch/poolwatch/grafana"
	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/internal/report/exporter"
)

// board is what these tests read of a dashboard.
type board struct {
	UID    string
	Links  []struct{ Tags []string }
	Tags   []string
	Panels []struct {
		ID                       int
		Type, Title, Description string
		FieldConfig              struct{ Defaults struct{ Unit string } }
		Targets                  []struct {
			Expr    string
			Instant bool
		}
	}
	Templating struct {
		List []struct{ Name, Type, Query string }
	}
	Annotations struct{ List []struct{ Expr string } }
}

func boards(t *testing.T) (all []board) {
	t.Helper()
	for _, name := range []string{"pools", "sale", "fleet"} {
		text, err := fs.ReadFile(grafana.Files, name+".json")
		check(t, err)
		var b board
		check(t, json.Unmarshal(text, &b))
		all = append(all, b)
	}
	return all
}

func TestEveryPanelIsDescribedAndTheDashboardsLinkUp(t *testing.T) {
	for _, b := range boards(t) {
		ids := map[int]bool{0: true}
		for _, p := range b.Panels {
			if ids[p.ID] || p.Type != "row" && (p.Description == "" || p.FieldConfig.Defaults.Unit == "" || len(p.Targets) == 0) {
				t.Errorf("%s: %q lacks an id of its own, a description, a unit or a query", b.UID, p.Title)
			}
			ids[p.ID] = true
		}
		if len(b.Links) != 1 || !slices.Equal(b.Links[0].Tags, b.Tags) || len(b.Templating.List) != 4 || len(b.Annotations.List) != 1 {
			t.Errorf("%s: links %v, variables %v, annotations %v", b.UID, b.Links, b.Templating.List, b.Annotations.List)
		}
	}
}

func TestWriteReplacesItsOwnFilesAndNoOthers(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"pools.json", "mine.json"} {
		check(t, os.WriteFile(filepath.Join(dir, name), []byte("old"), 0o600))
	}
	paths, err := grafana.Write(dir)
	check(t, err)
	pools, _ := os.ReadFile(filepath.Join(dir, "pools.json"))
	mine, _ := os.ReadFile(filepath.Join(dir, "mine.json"))
	if len(paths) != 4 || !json.Valid(pools) || string(mine) != "old" {
		t.Errorf("wrote %v; mine.json is %q", paths, mine)
	}
}

// The variables as Grafana fills them in: with All chosen, and with some values.
var choices = []*strings.Replacer{
	strings.NewReplacer("$service", ".*", "$pool", ".*", "$instance", ".*", "$__rate_interval", "15s", "$__range", "5m"),
	strings.NewReplacer("$service", "(shop|bank)", "$pool", "orders", "$instance", "shop-1", "$__rate_interval", "15s", "$__range", "5m"),
}

var labelValues = regexp.MustCompile(`^label_values\((.*), (\w+)\)$`)

// question is one of a dashboard's queries.
type question struct {
	where, expr string
	instant     bool
}

func questions(t *testing.T) (all []question) {
	for _, b := range boards(t) {
		for _, p := range b.Panels {
			for _, target := range p.Targets {
				all = append(all, question{b.UID + ": " + p.Title, target.Expr, target.Instant})
			}
		}
		for _, v := range b.Templating.List {
			if v.Type == "query" {
				all = append(all, question{b.UID + ": $" + v.Name, labelValues.ReplaceAllString(v.Query, `count by ($2) ($1) and on ($2) {$2!=""}`), true})
			}
		}
		all = append(all, question{b.UID + ": annotations", b.Annotations.List[0].Expr, false})
	}
	return all
}

// hasData reports whether a query gives some number. One that does not run fails the test.
func hasData(t *testing.T, prometheus v1.API, expr string, instant bool) bool {
	t.Helper()
	span := v1.Range{Start: time.Now().Add(-2 * time.Minute), End: time.Now(), Step: 2 * time.Second}
	if instant {
		span.Start = span.End
	}
	result, _, _, err := prometheus.QueryRange(t.Context(), expr, span)
	if err != nil {
		t.Fatalf("%s: %v", expr, err)
	}
	matrix, _ := result.(prommodel.Matrix)
	return slices.ContainsFunc(matrix, func(s *prommodel.SampleStream) bool {
		return slices.ContainsFunc(s.Values, func(p prommodel.SamplePair) bool { return !math.IsNaN(float64(p.Value)) })
	})
}

func TestOnARealSale(t *testing.T) {
	s := startScrapedSale(t)
	client, err := api.NewClient(api.Config{Address: s.prometheusURL})
	check(t, err)
	prometheus := v1.NewAPI(client)
	localtest.Eventually(t, "the first scrapes", func() bool { return hasData(t, prometheus, "sum(up) == 2", true) })
	s.sell(t)
	s.exhaust(t)

	t.Run("every query returns data", func(t *testing.T) {
		open := questions(t)
		localtest.Await(t, "data", func() (struct{}, error) {
			s.sell(t)
			var empty []error
			open = slices.DeleteFunc(open, func(q question) bool {
				answered := !slices.ContainsFunc(choices, func(c *strings.Replacer) bool { return !hasData(t, prometheus, c.Replace(q.expr), q.instant) })
				if !answered {
					empty = append(empty, fmt.Errorf("%s: %s", q.where, q.expr))
				}
				return answered
			})
			return struct{}{}, errors.Join(empty...)
		})
	})

	t.Run("the rules fire, with the cause", func(t *testing.T) {
		localtest.Eventually(t, "PoolExhausted", func() bool {
			result, err := prometheus.Alerts(t.Context())
			return err == nil && slices.ContainsFunc(result.Alerts, func(a v1.Alert) bool {
				return a.Labels["alertname"] == "PoolExhausted" && a.State == v1.AlertStateFiring && a.Annotations["cause"] != ""
			})
		})
	})

	t.Run("the profile counts each connection once, split where it can be", func(t *testing.T) {
		const locked = 4
		defer s.queueBehindALock(t, locked, "nightly settlement")()
		for _, c := range []struct {
			panel, label, value string
			choice              *strings.Replacer
		}{
			{"Connections by activity", "doing", "lock", choices[0]},
			{"Connections by activity", "doing", "server", choices[1]},
			{"Connections by route", "route", "nightly settlement", choices[0]},
			{"Connections by route", "route", "nightly settlement", choices[1]},
		} {
			all := questions(t)
			expr := all[slices.IndexFunc(all, func(q question) bool { return q.where == "poolwatch-pools: "+c.panel })].expr
			expr = strings.ReplaceAll(c.choice.Replace(expr), "[15s]", "[5s]")
			near := fmt.Sprintf("abs(%%s - %d) < 0.5", locked)
			one := fmt.Sprintf(`sum((%s) and on (%s) label_replace(vector(1), %[2]q, %q, "", ""))`, expr, c.label, c.value)
			localtest.Eventually(t, fmt.Sprintf("%d connections in all, and as %s", locked, c.value), func() bool {
				return hasData(t, prometheus, fmt.Sprintf(near, one)+" and "+fmt.Sprintf(near, "sum("+expr+")"), true)
			})
		}
	})

	t.Run("metrics pages are clean, and do not grow", func(t *testing.T) {
		for _, url := range []string{s.url, s.dashboard.URL()} {
			before := countSeries(checkedPage(t, url))
			s.sell(t)
			if after := countSeries(checkedPage(t, url)); after != before || before == 0 {
				t.Errorf("%s went from %d series to %d", url, before, after)
			}
		}
	})
}

func checkedPage(t *testing.T, url string) string {
	t.Helper()
	response, err := http.Get(url + "/metrics")
	check(t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	check(t, err)
	promtool := exec.CommandContext(t.Context(), "promtool", "check", "metrics")
	promtool.Stdin = strings.NewReader(string(page))
	if out, err := promtool.CombinedOutput(); err != nil {
		t.Errorf("promtool check metrics on %s: %v\n%s", url, err, out)
	}
	return string(page)
}

// countSeries leaves out alerts and advice, which come and go within their catalogues.
func countSeries(page string) (n int) {
	for line := range strings.Lines(page) {
		if strings.HasPrefix(line, "poolwatch_") && !strings.HasPrefix(line, exporter.AlertFiring.Name) && !strings.HasPrefix(line, "poolwatch_advice_") {
			n++
		}
	}
	return n
}
