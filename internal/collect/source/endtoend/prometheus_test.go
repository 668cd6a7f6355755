package endtoend

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/judge/diagnose"
	"github.com/poolwatch/poolwatch/internal/lab/local"
	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/server/config"
)

func prometheusAt(server *local.Prometheus) config.Prometheus {
	return config.Prometheus{URL: config.Secret(server.URL())}
}

// pod is the past of one HikariCP pool, as a fluid: hours of a real one cannot be had in a test.
type pod struct {
	service, name string
	min, max      float64
	// rate is the callers a second at some time before now.
	rate func(ago time.Duration) float64
}

// record writes the pod's scrapes of the last three hours as OpenMetrics.
func (p pod) record(to *strings.Builder, now time.Time, every time.Duration) {
	const step, hold, dial, timeout = 100 * time.Millisecond, 0.1, 0.1, 3.0
	var active, waiting, timeouts, waits, waited, longest, served, opened float64
	total := p.min
	for ago := 3 * time.Hour; ago >= 0; ago -= step {
		waiting += p.rate(ago) * step.Seconds()
		active = min(waiting, total)
		gaveUp := max(0, waiting-active-timeout*p.rate(ago))
		waiting -= active + gaveUp
		served, timeouts, waits, waited = served+active, timeouts+gaveUp, waits+active+gaveUp, waited+waiting*step.Seconds()
		longest = max(longest, min(timeout, waiting/total*hold))
		if waiting > 0 && total < p.max {
			total, opened = total+1, opened+1
		}
		if ago%every != 0 {
			continue
		}
		for name, value := range map[string]float64{
			"": total, "_active": float64(int(active)), "_idle": total - float64(int(active)), "_pending": float64(int(waiting)), "_max": p.max, "_min": p.min,
			"_timeout_total": float64(int(timeouts)), "_acquire_seconds_count": float64(int(waits)), "_acquire_seconds_sum": waited, "_acquire_seconds_max": longest,
			"_usage_seconds_count": float64(int(served)), "_usage_seconds_sum": served * hold, "_creation_seconds_count": opened, "_creation_seconds_sum": opened * dial,
		} {
			fmt.Fprintf(to, `hikaricp_connections%s{job="pods",application=%q,cluster="eu",namespace="prod",pod=%q,instance="%[3]s:8080",pool="orders"} %g %d`+"\n",
				name, p.service, p.name, value, now.Add(-ago).Unix())
		}
	}
}

// peak is five minutes of a higher rate, which began some time ago.
func peak(began time.Duration, usual, high float64) func(time.Duration) float64 {
	return func(ago time.Duration) float64 {
		if ago < began && ago > began-5*time.Minute {
			return high
		}
		return usual
	}
}

func (d *dashboard) incidents() []report.Incident {
	d.t.Helper()
	answer, err := http.Get(d.URL() + "/api/v1/incidents")
	if err != nil {
		d.t.Fatal(err)
	}
	defer answer.Body.Close()
	var body struct{ Incidents []report.Incident }
	if err := json.NewDecoder(answer.Body).Decode(&body); err != nil {
		d.t.Fatal(err)
	}
	return body.Incidents
}

func TestIncidentsInPrometheussPastGiveAlertsAndAdviceAtFirstStart(t *testing.T) {
	t.Parallel()
	var past strings.Builder
	// The samples run on ahead, so that the pods do not age out however long the test takes.
	const ahead = 10 * time.Minute
	now := time.Now()
	for _, p := range []pod{
		{"shop", "shop-a", 10, 10, peak(ahead+30*time.Minute+4*time.Second, 30, 200)},
		{"shop", "shop-b", 10, 10, peak(ahead+30*time.Minute+4*time.Second, 30, 200)},
		{"nightly", "nightly-a", 5, 30, peak(ahead+2*time.Hour+9*time.Second, 10, 240)},
		{"quiet", "quiet-a", 10, 10, peak(0, 10, 10)},
	} {
		p.record(&past, now.Add(ahead), 15*time.Second)
	}
	prometheus := localtest.Prometheus(t, local.PrometheusOptions{Past: past.String() + "# EOF\n"})
	settings := config.Settings{Data: t.TempDir(), Prometheus: prometheusAt(prometheus)}
	nightly := frame.PoolKey{Service: "nightly", Pool: "orders"}

	// The second start finds the same past, and must not record it again.
	for range 2 {
		d := startDashboard(t, settings)
		d.awaitVerdict(orders, diagnose.Overload, "PoolExhausted")
		d.awaitAdvice(orders, report.SettingMax, func(size float64) bool { return size >= 20 && size <= 40 })
		d.awaitAdvice(nightly, report.SettingMinIdle, func(floor float64) bool { return floor >= 24 })
		d.requireOnly(diagnose.Overload)
		if len(d.fired) != 1 || d.fired[0].State != report.AlertResolved || d.fired[0].Since.Sub(now.Add(-30*time.Minute)).Abs() > time.Minute {
			t.Errorf("want one alert, resolved, from half an hour ago; got %+v", d.fired)
		}
		var incidents []string
		for _, incident := range d.incidents() {
			incidents = append(incidents, fmt.Sprint(incident.Service, " ", incident.Cause))
		}
		slices.Sort(incidents)
		if !slices.Equal(incidents, []string{"nightly cold_pool", "shop overload"}) {
			t.Errorf("incidents: %q", incidents)
		}
		shop, _ := d.report.Pool(orders)
		want := []frame.Label{{Name: "cluster", Value: "eu"}, {Name: "namespace", Value: "prod"}, {Name: "pod", Value: "shop-a"}}
		if len(shop.Instances) != 2 || !slices.Equal(shop.Instances[0].Labels, want) {
			t.Errorf("want two pods with their labels, got %+v", shop.Instances)
		}
		d.stop()
	}
}

func TestAnIncidentIsFoundWhereverItLiesInPrometheussPast(t *testing.T) {
	t.Parallel()
	var past strings.Builder
	now := time.Now()
	cases := map[string]struct{ every, began, stopped time.Duration }{
		"ongoing":          {every: 15 * time.Second, began: 2 * time.Minute},
		"just-over":        {every: 15 * time.Second, began: 8 * time.Minute},
		"scraped-seldom":   {every: time.Minute, began: 40 * time.Minute},
		"stopped-later":    {every: 30 * time.Second, began: 20 * time.Minute, stopped: 20 * time.Minute},
		"died-of-the-load": {every: 15 * time.Second, began: 3 * time.Minute, stopped: 15 * time.Minute},
	}
	for name, c := range cases {
		pod{name, name, 10, 10, peak(c.began, 30, 200)}.record(&past, now.Add(-c.stopped), c.every)
	}
	prometheus := localtest.Prometheus(t, local.PrometheusOptions{Past: past.String() + "# EOF\n"})
	d := startDashboard(t, config.Settings{Prometheus: prometheusAt(prometheus)})
	for name := range cases {
		pool := frame.PoolKey{Service: name, Pool: "orders"}
		d.awaitVerdict(pool, diagnose.Overload, "PoolExhausted")
		d.awaitAdvice(pool, report.SettingMax, func(size float64) bool { return size >= 20 && size <= 40 })
	}
	d.await("an incident for each", func() bool { return len(d.incidents()) >= len(cases) })
	d.watchFor(2 * time.Second)
	d.requireOnly(diagnose.Overload)
	if len(d.incidents()) != len(cases) {
		t.Errorf("want one incident for each, got %+v", d.incidents())
	}
}
