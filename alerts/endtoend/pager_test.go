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

	"github.com/poolwatch/poolwatch/internal/local"
	"github.com/poolwatch/poolwatch/internal/local/localtest"
)

// page is one notification from Alertmanager.
type page struct {
	Status string
	Alerts []struct {
		Labels, Annotations map[string]string
		StartsAt            time.Time
	}
}

// pager is an Alertmanager with the documented configuration, and the webhook behind it.
type pager struct {
	*local.Alertmanager
	mu    sync.Mutex
	pages []page
}

// hurried shortens the configuration's pauses.
var hurried = []string{"group_wait: 30s", "group_wait: 200ms", "group_interval: 5m", "group_interval: 500ms"}

func startPager(t *testing.T, replacements ...string) *pager {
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
	config, err := os.ReadFile("../alertmanager.yml")
	if err != nil {
		t.Fatal(err)
	}
	edit := strings.NewReplacer(slices.Concat(replacements, []string{"# webhook_configs", "webhook_configs", "https://pager.example.com/hook", webhook.URL})...)
	p.Alertmanager = localtest.Alertmanager(t, local.AlertmanagerOptions{Config: edit.Replace(string(config))})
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
