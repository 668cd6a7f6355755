package endtoend

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/lab/corpustest"
	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/server"
	"github.com/poolwatch/poolwatch/internal/server/config"
	"github.com/poolwatch/poolwatch/internal/words"
)

func TestMain(m *testing.M) {
	// The tests mostly wait, so more run at once than there are processors.
	err := flag.Set("test.parallel", "8")
	if err == nil {
		classes, err = os.MkdirTemp("", "poolwatch-classes")
	}
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(classes)
	m.Run()
}

// dashboard is a running one. It remembers what it has concluded while a test waited on it.
type dashboard struct {
	*server.Server
	t      *testing.T
	stop   func()
	report *report.Report
	found  []report.Finding
	fired  []report.Alert
	// recorder is set where the test is the source of a case in the corpus.
	recorder *corpustest.Recorder
}

func startDashboard(t *testing.T, settings config.Settings) *dashboard {
	t.Helper()
	settings.Listen = "127.0.0.1:0"
	a, err := server.New(settings, server.Options{})
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if err := a.Run(ctx); err != nil {
			t.Error(err)
		}
	})
	d := &dashboard{Server: a, t: t, stop: func() { cancel(); running.Wait() }, report: &report.Report{}}
	t.Cleanup(func() {
		d.stop()
		if t.Failed() {
			t.Log(d.describe())
		}
	})
	return d
}

func (d *dashboard) record(name string) { d.recorder = corpustest.Record(d.t, name) }

// await follows the reports until the condition holds.
func (d *dashboard) await(what string, condition func() bool) {
	d.t.Helper()
	for patience := time.After(localtest.Patience); ; {
		rep, newer := d.Latest()
		if rep != nil {
			d.note(rep)
			if condition() {
				return
			}
		}
		select {
		case <-newer:
		case <-patience:
			d.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (d *dashboard) note(rep *report.Report) {
	d.report = rep
	d.recorder.Add(rep.Snapshot)
	for _, f := range rep.Findings {
		if !d.hasFound(f.PoolKey, f.Cause) {
			d.found = append(d.found, f)
		}
	}
	for _, a := range rep.Alerts {
		if a.State != report.AlertPending && a.Labels.Severity != report.SeverityNone && !d.hasFired(a.Name, frame.PoolKey{Service: a.Labels.Service, Pool: a.Labels.Pool}) {
			d.fired = append(d.fired, a)
		}
	}
}

// watchFor lets the present traffic go on for a while.
func (d *dashboard) watchFor(span time.Duration) {
	d.t.Helper()
	until := time.Now().Add(span)
	d.await("time to pass", func() bool { return d.report.Now.After(until) })
}

func (d *dashboard) hasFound(pool frame.PoolKey, cause report.Cause) bool {
	return slices.ContainsFunc(d.found, func(f report.Finding) bool { return f.PoolKey == pool && f.Cause == cause })
}

func (d *dashboard) hasFired(name string, pool frame.PoolKey) bool {
	return slices.ContainsFunc(d.fired, func(a report.Alert) bool {
		return a.Name == name && a.Labels.Service == pool.Service && a.Labels.Pool == pool.Pool
	})
}

func (d *dashboard) awaitVerdict(pool frame.PoolKey, cause report.Cause, alert string) {
	d.t.Helper()
	d.await(fmt.Sprint(cause, " and ", alert), func() bool { return d.hasFound(pool, cause) && d.hasFired(alert, pool) })
}

// awaitAdvice returns the pool's advice once a setting's recommended value is as wanted.
func (d *dashboard) awaitAdvice(pool frame.PoolKey, name report.Setting, wanted func(float64) bool) (advice report.Advice) {
	d.t.Helper()
	d.await("the right advice on "+string(name), func() bool {
		i := slices.IndexFunc(d.report.Advice, func(a report.Advice) bool { return a.PoolKey == pool })
		if i < 0 {
			return false
		}
		advice = d.report.Advice[i]
		value, given := advice.Setting(name).Recommended.Get()
		return given && wanted(value)
	})
	return advice
}

// requireOnly fails if any other cause was ever named. "Unexplained" names none.
func (d *dashboard) requireOnly(causes ...report.Cause) {
	d.t.Helper()
	for _, f := range d.found {
		if f.Cause != report.CauseUnexplained && !slices.Contains(causes, f.Cause) {
			d.t.Errorf("wrong cause %s on %s", f.Cause, f.PoolKey)
		}
	}
}

func (d *dashboard) requireSilence() {
	d.t.Helper()
	if len(d.found)+len(d.fired) > 0 {
		d.t.Fatal("a healthy pool has findings or alerts")
	}
}

// describe lists the conclusions, and the last frames behind them.
func (d *dashboard) describe() string {
	var b strings.Builder
	for _, f := range d.found {
		fmt.Fprintf(&b, "\n%s %s on %s: %s %q", f.Since.Format(time.TimeOnly), f.Cause, f.PoolKey, f.Summary, f.Evidence)
	}
	for _, a := range d.fired {
		fmt.Fprintf(&b, "\n%s %s %+v: %s", a.Since.Format(time.TimeOnly), a.Name, a.Labels, a.Annotations.Description)
	}
	for _, a := range d.report.Advice {
		fmt.Fprintf(&b, "\nadvice on %s: %q %s", a.PoolKey, a.Paste, a.Setting(report.SettingMax).Why)
	}
	for _, w := range d.report.Pools {
		fmt.Fprint(&b, "\n", w.PoolKey)
		frames := w.Instances[0].Frames
		for _, f := range frames[max(0, len(frames)-25):] {
			fmt.Fprintf(&b, "\n%s total %d active %d waiters %d full %s came %d timeouts %d hold %s wait %s (%s) opened %d closed %d",
				f.End.Format(time.TimeOnly), f.Total.Last, f.Active.Last, f.Waiters.Last, words.Duration(f.Full), f.Attempts, f.Timeouts,
				words.Duration(f.Hold.Mean()), words.Duration(f.Wait.Mean()), words.Duration(f.Wait.Max), f.Opened.Sum(), f.Closed.Sum())
		}
	}
	return fmt.Sprint(b.String(), "\n", d.report.Warnings)
}
