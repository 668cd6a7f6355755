package endtoend

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/lab/local"
	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/server/config"
)

// page is a metrics page of one pool: idle, or full with callers who time out.
type page struct {
	*httptest.Server
	strained        atomic.Bool
	reads, timeouts atomic.Int64
}

func servePage(t *testing.T) *page {
	p := &page{}
	p.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		var active int64
		p.reads.Add(1)
		if p.strained.Load() {
			active = 10
		}
		for name, value := range map[string]int64{"max": 10, "active": active, "idle": 10 - active, "timeout_total": p.timeouts.Add(active)} {
			fmt.Fprintf(w, "hikaricp_connections_%s{pool=\"orders\"} %d\n", name, value)
		}
	}))
	t.Cleanup(p.Close)
	return p
}

func (p *page) address() string { return p.Listener.Addr().String() }

// write replaces a file in one step, as the tools that write lists of targets do.
func write(t *testing.T, path, text string) {
	t.Helper()
	err := os.WriteFile(path+".new", []byte(text), 0o600)
	if err == nil {
		err = os.Rename(path+".new", path)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// awaitInstances waits for the pool to have so many instances that report, and so many that are missing.
func (d *dashboard) awaitInstances(fresh, missing int) {
	d.t.Helper()
	d.await(fmt.Sprint(fresh, " instances and ", missing, " missing"), func() bool {
		w, _ := d.report.Pool(orders)
		return len(w.Fresh()) == fresh && len(w.Instances) == fresh+missing
	})
}

func (d *dashboard) awaitWarning(text string) {
	d.t.Helper()
	d.await("a warning with "+text, func() bool { return strings.Contains(fmt.Sprint(d.report.Warnings), text) })
}

func TestOneHungTargetAmongFiftyDelaysNoOther(t *testing.T) {
	t.Parallel()
	var others []*page
	var settings config.Settings
	// Every other target must be read three times while one request to this one hangs.
	var overtaken atomic.Bool
	hung := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		before := make([]int64, len(others))
		for i, p := range others {
			before[i] = p.reads.Load()
		}
		<-r.Context().Done()
		for i, p := range others {
			if p.reads.Load() < before[i]+3 {
				return
			}
		}
		overtaken.Store(true)
	}))
	t.Cleanup(hung.Close)
	settings.Targets = []config.Target{{URL: config.Secret(hung.URL)}}
	for range 49 {
		p := servePage(t)
		others, settings.Targets = append(others, p), append(settings.Targets, config.Target{URL: config.Secret(p.URL), Service: orders.Service})
	}
	d := startDashboard(t, settings)
	d.await("the others to overtake the hung target", overtaken.Load)
	d.awaitInstances(49, 0)
	d.await("the hung target to be down, with the reason", func() bool {
		return slices.ContainsFunc(d.report.Targets, func(t report.Target) bool {
			return t.Name == hung.URL && t.Down && strings.Contains(t.Problem, "did not answer")
		})
	})
}

func TestListedInstancesAgeOutOfAHealthyServiceAndGoMissingFromAStrainedOne(t *testing.T) {
	t.Parallel()
	a, b, c := servePage(t), servePage(t), servePage(t)
	file := filepath.Join(t.TempDir(), "targets.json")
	list := func(pages ...*page) {
		var groups []string
		for _, p := range pages {
			groups = append(groups, fmt.Sprintf(`{"targets": [%q], "labels": {"job": "shop", "namespace": "prod"}}`, p.address()))
		}
		write(t, file, "["+strings.Join(groups, ",")+"]")
	}
	list(a, b, c)
	d := startDashboard(t, config.Settings{FileSD: []config.FileSD{{Files: []string{filepath.Join(filepath.Dir(file), "*.json")}}}})
	d.awaitInstances(3, 0)
	if labels := d.report.Pools[0].Instances[0].Labels; !slices.Equal(labels, []frame.Label{{Name: "namespace", Value: "prod"}}) {
		t.Errorf("labels: %v", labels)
	}

	write(t, file, "[\n{oops")
	d.awaitWarning("targets.json:2")
	d.awaitInstances(3, 0)

	// The list hears late of a stop.
	c.Close()
	d.awaitInstances(2, 1)
	list(a, b)
	d.awaitInstances(2, 0)
	d.requireSilence()

	a.strained.Store(true)
	d.await("the strain", func() bool { return d.hasFired("PoolExhausted", orders) })
	b.Close()
	d.awaitInstances(1, 1)
	list(a)
	d.await("the list to be read", func() bool { return len(d.report.Targets) == 1 })
	d.awaitInstances(1, 1)
}

func TestAProcessThatIsATargetAndInPrometheusIsCountedOnce(t *testing.T) {
	t.Parallel()
	twin, other := servePage(t), servePage(t)
	prometheus := localtest.Prometheus(t, local.PrometheusOptions{Config: fmt.Sprintf(
		"scrape_configs: [{job_name: shop, scrape_interval: 1s, static_configs: [{targets: [%q, %q]}]}]", twin.address(), other.address())})
	localtest.Eventually(t, "Prometheus to scrape both", func() bool { return min(twin.reads.Load(), other.reads.Load()) >= 2 })
	d := startDashboard(t, config.Settings{Prometheus: prometheusAt(prometheus), Targets: []config.Target{{URL: config.Secret(twin.URL)}}})
	d.await("both sources", func() bool {
		return len(d.report.Targets) == 2 && len(d.report.Targets[0].Pools)*len(d.report.Targets[1].Pools) > 0
	})
	d.awaitInstances(2, 0)
	if len(d.report.Pools) != 1 {
		t.Errorf("%d pools", len(d.report.Pools))
	}
	other.strained.Store(true)
	d.await("an alert from Prometheus's present", func() bool { return d.hasFired("PoolExhausted", orders) })
}
