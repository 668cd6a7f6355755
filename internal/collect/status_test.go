package collect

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
