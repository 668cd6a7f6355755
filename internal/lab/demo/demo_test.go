package demo

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/internal/lab/rehearse"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/report/api"
)

func TestMain(m *testing.M) {
	rehearse.ExitIfApplication()
	m.Run()
}

// running is a demo that starts nothing by itself.
type running struct {
	*scheduler
	url string
}

func start(t *testing.T) running {
	log := slog.New(slog.NewTextHandler(t.Output(), nil))
	s := newScheduler(log)
	s.automatic = false
	ctx, stop := context.WithCancel(context.Background())
	ready, ended := make(chan string, 1), make(chan error, 1)
	go func() {
		ended <- show(ctx, Options{Listen: "127.0.0.1:0", Log: log, Ready: func(dashboard, _ string) { ready <- dashboard }}, s)
	}()
	select {
	case err := <-ended:
		stop()
		t.Fatal(err)
	case url := <-ready:
		t.Cleanup(func() {
			stop()
			if err := <-ended; err != nil {
				t.Error(err)
			}
		})
		return running{s, url}
	}
	return running{}
}

func (d running) begin(t *testing.T, drill string) {
	t.Helper()
	if err := d.Start(drill); err != nil {
		t.Fatal(err)
	}
}

func (d running) awaitEnd(t *testing.T, drill string) report.DrillRun {
	t.Helper()
	run := localtest.Await(t, drill+" to end", func() (report.DrillRun, error) {
		run, _ := d.Current()
		if run.Name != drill || run.Span.To.IsZero() {
			return run, fmt.Errorf("%s is at %s", run.Name, run.Phase)
		}
		return run, nil
	})
	if run.Problem != "" {
		t.Fatal(run.Problem)
	}
	return run
}

func get[Body any](t *testing.T, d running, route string) Body {
	t.Helper()
	return localtest.Await(t, route, func() (Body, error) { return api.Get[Body](t.Context(), d.url, route) })
}

func (d running) firing(t *testing.T, severity report.Severity) (names []string) {
	for _, a := range get[api.Alerts](t, d, "alerts").Alerts {
		if a.State == report.AlertFiring && a.Labels.Severity == severity {
			names = append(names, a.Name)
		}
	}
	return names
}

// awaitClean waits until the verdict is OK, no alert fires and only the shop's pools are listed.
func (d running) awaitClean(t *testing.T) {
	t.Helper()
	localtest.Await(t, "the demo to be green", func() (bool, error) {
		pools := get[api.Pools](t, d, "pools").Pools
		left := slices.IndexFunc(pools, func(p api.Pool) bool { return p.Service != rehearse.ShopPool.Service })
		if left >= 0 {
			return false, fmt.Errorf("the pool %s is still listed, as %s", pools[left].Pool, pools[left].State)
		}
		if firing := append(d.firing(t, report.SeverityCritical), d.firing(t, report.SeverityWarning)...); len(firing) > 0 {
			return false, fmt.Errorf("%v still fire", firing)
		}
		if verdict := get[api.Verdicts](t, d, "verdict"); verdict.Word != report.VerdictOK {
			return false, fmt.Errorf("the verdict is %+v", verdict.Verdict)
		}
		return true, nil
	})
}

func TestADrillThatEndsInTheMiddleOfItsTroubleLeavesOnlyItsIncident(t *testing.T) {
	d := start(t)
	d.begin(t, "overload")
	localtest.Eventually(t, "a critical alert", func() bool {
		run, _ := d.Current()
		return run.Phase == "trouble" && slices.Contains(d.firing(t, report.SeverityCritical), "PoolExhausted")
	})
	d.change(func() { d.interrupt() })
	run := d.awaitEnd(t, "overload")
	d.awaitClean(t)
	t.Logf("green after %v", time.Since(run.Span.To))
	if !slices.ContainsFunc(get[api.Incidents](t, d, "incidents").Incidents, func(i api.Incident) bool { return i.PoolKey == run.Pool }) {
		t.Error("its incident has gone too")
	}
}
