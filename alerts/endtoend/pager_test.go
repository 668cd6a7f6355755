package endtoend

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/lab/local"
	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
)

// page is one notification from Alertmanager.
type page struct {
	Status string
	Alerts []struct {
		Labels, Annotations map[string]string
		StartsAt            time.Time
		Status              string
	}
}

// pager is an Alertmanager with the documented configuration, and the webhook behind it.
type pager struct {
	*local.Alertmanager
	mu    sync.Mutex
	pages []page
}

// hurried shortens the configuration's pauses.
var hurried = []string{"group_wait: 30s", "group_wait: 200ms", "group_interval: 30s", "group_interval: 500ms"}

// untuned leaves everything but the receiver at Alertmanager's defaults.
const untuned = `{route: {receiver: team}, receivers: [{name: team, webhook_configs: [{url: "https://pager.example.com/hook"}]}]}`

func startPager(t *testing.T, replacements ...string) *pager {
	t.Helper()
	config, err := os.ReadFile("../alertmanager.yml")
	if err != nil {
		t.Fatal(err)
	}
	return startPagerWith(t, strings.NewReplacer(slices.Concat(replacements, []string{"# webhook_configs", "webhook_configs"})...).Replace(string(config)))
}

func startPagerWith(t *testing.T, config string) *pager {
	t.Helper()
	p := &pager{}
	webhook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var got page
		if err := json.NewDecoder(r.Body).Decode(&got); err == nil {
			p.mu.Lock()
			defer p.mu.Unlock()
			p.pages = append(p.pages, got)
		}
	}))
	t.Cleanup(webhook.Close)
	config = strings.ReplaceAll(config, "https://pager.example.com/hook", webhook.URL)
	p.Alertmanager = localtest.Alertmanager(t, local.AlertmanagerOptions{Config: config})
	return p
}

// withStatus returns the pages so far that are "firing" or "resolved". One
// about a target is left out: a starved machine can make any look silent.
func (p *pager) withStatus(status string) []page {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(p.pages), func(got page) bool {
		return got.Status != status || got.Alerts[0].Labels["target"] != ""
	})
}

func (p *pager) await(t *testing.T, status string) page {
	t.Helper()
	localtest.Eventually(t, "a page that is "+status, func() bool { return len(p.withStatus(status)) > 0 })
	return p.withStatus(status)[0]
}

// expectOnePage waits for the resolution, after which no further page can come.
func (p *pager) expectOnePage(t *testing.T) {
	t.Helper()
	p.await(t, "resolved")
	if pages := p.withStatus("firing"); len(pages) != 1 || len(pages[0].Alerts) != 1 || pages[0].Alerts[0].Labels["alertname"] != "PoolExhausted" {
		t.Errorf("pages = %+v, want one, with one PoolExhausted", pages)
	}
}

// heard reports whether the webhook has had the named alert with that status, in any page.
func (p *pager) heard(name, status string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, got := range p.pages {
		for _, alert := range got.Alerts {
			if alert.Labels["alertname"] == name && alert.Status == status {
				return true
			}
		}
	}
	return false
}

// awaitAlert waits for the named alert to be notified as firing.
func (p *pager) awaitAlert(t *testing.T, name string, within time.Duration) {
	t.Helper()
	for deadline := time.Now().Add(within); !p.heard(name, "firing"); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("no page for %s within %s; heard of it as resolved: %v", name, within, p.heard(name, "resolved"))
		}
	}
}
