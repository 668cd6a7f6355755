package app

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/poolwatch/poolwatch/internal/collect/fleet"
	"github.com/poolwatch/poolwatch/internal/frame"
)

func pageOfPools(n int) *strings.Reader {
	var page strings.Builder
	for i := range n {
		fmt.Fprintf(&page, "hikaricp_connections_active{pool=\"p%d\"} 1\n", i)
	}
	return strings.NewReader(page.String())
}

func TestStatusListsEveryPoolOrNamesTheLimit(t *testing.T) {
	if all, err := Status(t.Context(), "-", pageOfPools(fleet.MaxPools)); err != nil || len(all.Pools) != fleet.MaxPools {
		t.Errorf("%d pools, %v", len(all.Pools), err)
	}
	if _, err := Status(t.Context(), "-", pageOfPools(fleet.MaxPools+1)); err == nil || !strings.Contains(err.Error(), "limit") {
		t.Errorf("one pool more gives %v", err)
	}
}

func TestStatusSaysThatAFeedDoesNotEnd(t *testing.T) {
	endless := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(frame.Feed{Version: frame.FeedVersion, Service: "shop", More: true})
	}))
	defer endless.Close()
	if _, err := Status(t.Context(), endless.URL, nil); err == nil || !strings.Contains(err.Error(), "limit of 200 pages") {
		t.Error(err)
	}
}

func TestSettingsPastALimitAreRefused(t *testing.T) {
	for text, limit := range map[string]string{
		"pools:\n" + strings.Repeat("- instances: 2\n", maxEntries+1):                                        "the limit is 5000",
		"pools:\n- &a {pool: " + strings.Repeat("x", 100_000) + "}\n" + strings.Repeat("- *a\n", maxEntries): "limit of 16 MiB",
	} {
		if _, err := parseSettings([]byte(text), ""); err == nil || !strings.Contains(err.Error(), limit) {
			t.Errorf("%.30q: %.200v", text, err)
		}
	}
}

func TestAliasesAndMergesKeepTheirValues(t *testing.T) {
	settings, err := parseSettings([]byte(`pools:
  - &usual {service: shop, instances: &n 6, alerts: {dial_failures: 4, keep_firing: &d 2m}}
  - <<: *usual
    pool: orders
  - instances: *n # the same
    alerts: {queue_for: *d}
`), "")
	if err != nil {
		t.Fatal(err)
	}
	merged, last := settings.Pools[1], settings.Pools[2]
	got := fmt.Sprintln(merged.Service, merged.Pool, merged.Instances, merged.Alerts.DialFailures, merged.Alerts.KeepFiring, last.Instances, last.Alerts.QueueFor)
	if got != "shop orders 6 4 2m0s 6 2m0s\n" {
		t.Error(got)
	}
}
