package endtoend

import (
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/alerts"
	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/internal/server/config"
)

func get(t *testing.T, address string) string {
	t.Helper()
	response, err := http.Get(address)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s, %v", address, response.Status, err)
	}
	return string(body)
}

func amtool(t *testing.T, args ...string) string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), "amtool", args...).CombinedOutput()
	if err != nil {
		t.Fatalf("amtool %v: %v\n%s", args, err, out)
	}
	return string(out)
}

func TestEighteenInstancesMakeOnePageWithItsCause(t *testing.T) {
	t.Parallel()
	shop, p := startService(t, 18), startPager(t, hurried...)
	d := shop.watchedBy(t, sendingTo(p), brief)
	shop.exhaust(t)
	p.expectOnePage(t)

	alert := p.await(t, "firing").Alerts[0]
	if alert.Labels["service_name"] != "shop" || alert.Labels["pool"] != "orders" || alert.Labels["severity"] != "critical" || len(alert.Labels) != 4 {
		t.Errorf("labels = %v", alert.Labels)
	}
	if notes := alert.Annotations; notes["cause"] != "nested_acquire" || !strings.HasPrefix(notes["advice"], "Do: ") {
		t.Errorf("annotations = %v", notes)
	}
	if instances := d.await(t, "PoolExhausted", resolved).Annotations.Instances; strings.Count(instances, "shop-") != 18 {
		t.Errorf("instances = %s", instances)
	}
	if !strings.Contains(get(t, alert.Annotations["dashboard_url"]), `id="evidence"`) || !strings.Contains(get(t, alert.Annotations["runbook_url"]), `id="poolexhausted"`) {
		t.Errorf("the links lead elsewhere: %v", alert.Annotations)
	}
}

func TestAnIncidentThatAlertmanagerMissedIsDeliveredAfterwards(t *testing.T) {
	t.Parallel()
	shop, p := startService(t, 2), startPager(t, hurried...)
	if err := p.Kill(); err != nil {
		t.Fatal(err)
	}
	d := shop.watchedBy(t, sendingTo(p), brief)
	shop.exhaust(t)
	expectLateDelivery(t, d, p)
}

func TestAnAlertThatResolvesBeforeItsGroupIsLookedAtStillPages(t *testing.T) {
	t.Parallel()
	shop, p := startService(t, 1), startPagerWith(t, strings.Replace(untuned, "{receiver: team}", "{receiver: team, group_wait: 200ms, group_interval: 12s}", 1))
	shop.watchedBy(t, sendingTo(p), "alerts: {keep_firing: 1s}")
	p.awaitAlert(t, "PoolwatchWatchdog", localtest.Patience)
	shop.exhaust(t)
	p.awaitAlert(t, "PoolExhausted", localtest.Patience)
}

func TestAnUndeliveredAlertOutlivesARestart(t *testing.T) {
	t.Parallel()
	shop, p := startService(t, 2), startPager(t, hurried...)
	if err := p.Kill(); err != nil {
		t.Fatal(err)
	}
	first := shop.watchedBy(t, sendingTo(p), brief)
	shop.exhaust(t)
	first.await(t, "PoolExhausted", resolved)
	first.stop()
	second := shop.watchedWith(t, first.settings)
	second.await(t, "PoolExhausted", failing)
	expectLateDelivery(t, second, p)
}

func TestAnAlertWhoseHarmEndedDuringARestartIsResolvedInAlertmanager(t *testing.T) {
	t.Parallel()
	shop, p := startService(t, 1), startPager(t, hurried...)
	first := shop.watchedBy(t, sendingTo(p), brief)
	end := shop.deadlock(t)
	p.await(t, "firing")
	first.stop()
	end()

	// The service is replaced too, so that no feed remembers the harm.
	shop = startService(t, 1)
	first.settings.Targets = []config.Target{{URL: config.Secret(shop.feeds[0])}}
	shop.watchedWith(t, first.settings).await(t, "PoolExhausted", resolved)
	p.expectOnePage(t)
}

func expectLateDelivery(t *testing.T, d dashboard, p *pager) {
	t.Helper()
	missed := d.await(t, "PoolExhausted", resolved)
	if delivered(missed) || !failing(missed) {
		t.Errorf("deliveries = %+v", missed.Deliveries)
	}
	const notice = "No Alertmanager takes alerts"
	if !strings.Contains(get(t, d.URL()+"/pools"), notice) {
		t.Error("the pages do not say that nobody can be paged")
	}
	if err := p.Start(t.Context()); err != nil {
		t.Fatal(err)
	}
	localtest.Eventually(t, "the notice to go", func() bool { return !strings.Contains(get(t, d.URL()+"/pools"), notice) })
	alert := p.await(t, "firing").Alerts[0]
	if !alert.StartsAt.Equal(missed.Since.Truncate(time.Millisecond)) || alert.Annotations["cause"] != "nested_acquire" || !strings.Contains(alert.Annotations["description"], "It stopped firing") {
		t.Errorf("alert = %+v, want its cause, its end, and the start %s", alert, missed.Since)
	}
}

func TestOneAlertmanagerOfTwoIsEnoughAndARestartPagesNobodyAgain(t *testing.T) {
	t.Parallel()
	shop, down, up := startService(t, 2), startPager(t), startPager(t, hurried...)
	if err := down.Kill(); err != nil {
		t.Fatal(err)
	}
	first := shop.watchedBy(t, sendingTo(down, up), brief)
	end := shop.deadlock(t)
	defer end()
	up.await(t, "firing")
	first.await(t, "PoolExhausted", failing)

	first.stop()
	shop.watchedBy(t, sendingTo(down, up), brief).await(t, "PoolExhausted", delivered)
	end()
	up.expectOnePage(t)
}

func TestAReloadTakesNewAlertmanagersAndThresholds(t *testing.T) {
	t.Parallel()
	shop, p := startService(t, 1), startPager(t, hurried...)
	d := shop.watchedBy(t, "alerts: {disabled: [PoolExhausted]}")
	defer shop.deadlock(t)()
	d.settings.Alerts.Disabled, d.settings.Alertmanagers = nil, []config.Alertmanager{{URL: config.Secret(p.URL())}}
	if err := d.Reload(d.settings); err != nil {
		t.Fatal(err)
	}
	if name := p.await(t, "firing").Alerts[0].Labels["alertname"]; name != "PoolExhausted" {
		t.Errorf("paged for %s", name)
	}
}

func TestHTTPConfigGivesTLSAndAPassword(t *testing.T) {
	t.Parallel()
	p := startPager(t)
	behind, _ := url.Parse(p.URL())
	proxy := http.StripPrefix("/am", httputil.NewSingleHostReverseProxy(behind))
	front := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "s3cret" {
			http.Error(w, "who?", http.StatusUnauthorized)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(front.Close)
	ca := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	through := func(password string) string {
		return fmt.Sprintf("alertmanagers: [{url: %s/am/, http_config: {tls_config: {ca_file: %q}, basic_auth: {username: poolwatch, password: %s}}}]", front.URL, ca, password)
	}

	shop := startService(t, 1)
	refused := shop.watchedBy(t, through("s3cret-old"))
	if problem := refused.await(t, "PoolwatchWatchdog", failing).Deliveries[0].Problem; !strings.Contains(problem, "check the credentials") {
		t.Errorf("problem = %q", problem)
	}
	d := shop.watchedBy(t, through("s3cret"))
	d.await(t, "PoolwatchWatchdog", delivered)
	if listed := amtool(t, "alert", "query", "--alertmanager.url", p.URL()); !strings.Contains(listed, "PoolwatchWatchdog") {
		t.Errorf("amtool lists:\n%s", listed)
	}
	for _, path := range []string{"/alerts", "/api/v1/alerts", "/metrics"} {
		if strings.Contains(get(t, d.URL()+path)+get(t, refused.URL()+path), "s3cret") {
			t.Errorf("%s shows the password", path)
		}
	}
}

func TestTheDocumentedConfigurationInhibitsWarningsAndNoCritical(t *testing.T) {
	t.Parallel()
	amtool(t, "check-config", "../alertmanager.yml")
	p := startPager(t)
	server := "--alertmanager.url=" + p.URL()
	var want []string
	for _, alert := range alerts.Catalogue() {
		amtool(t, "alert", "add", server, alert.Name, "service_name=shop", "pool=orders")
		if !slices.Contains([]string{"PoolSlowToGrow", "PoolChurnHigh", "PoolConnectionLeak", "SaleQueueNearlyFull", "SaleConsumerSlow"}, alert.Name) {
			want = append(want, alert.Name)
		}
	}
	amtool(t, "alert", "add", server, "PoolSlowToGrow", "service_name=bank", "pool=orders")
	want = append(want, "PoolSlowToGrow")
	localtest.Await(t, "only the explained warnings to be inhibited", func() (string, error) {
		listed := amtool(t, "alert", "query", server)
		if slices.ContainsFunc(want, func(name string) bool { return !strings.Contains(listed, name) }) || strings.Count(listed, "active") != len(want) {
			return "", fmt.Errorf("amtool lists:\n%s", listed)
		}
		return listed, nil
	})
}

func TestTheDashboardServesEveryRunbookAndGrafanaDashboard(t *testing.T) {
	t.Parallel()
	d := startService(t, 1).watchedBy(t)
	runbook := get(t, d.URL()+"/runbooks/alerts")
	for _, alert := range alerts.Catalogue() {
		if !strings.Contains(runbook, `id="`+strings.ToLower(alert.Name)+`"`) {
			t.Errorf("no section for %s", alert.Name)
		}
	}
	for _, name := range []string{"pools", "sale", "fleet"} {
		if !strings.Contains(get(t, d.URL()+"/grafana/"+name+".json"), `"uid": "poolwatch-`+name+`"`) {
			t.Errorf("no dashboard %s", name)
		}
	}
}
