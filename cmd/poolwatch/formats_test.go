package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/report/api"
)

// The first release wrote both samples, and they are never written again. The feed is that of a queued
// sale with three orders, a control on its gate, one connection lost and two held behind a lock.
const (
	sampleFeed = "testdata/feed-1.json"
	sampleKnee = "testdata/knee-1.json"
)

func readSample(t *testing.T, path string) []byte {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func decode[T any](t *testing.T, text []byte) (value T) {
	t.Helper()
	if err := json.Unmarshal(text, &value); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return value
}

// requireReadWhole fails if a T loses or changes any value of the sample. It may add fields, and empty places at the end of a list.
func requireReadWhole[T any](t *testing.T, path string) {
	t.Helper()
	text := readSample(t, path)
	again, err := json.Marshal(decode[T](t, text))
	if err != nil {
		t.Fatal(err)
	}
	ignoreAdded := cmp.FilterPath(func(p cmp.Path) bool {
		_, isField := p.Last().(cmp.MapIndex)
		inSample, _ := p.Last().Values()
		return isField && !inSample.IsValid()
	}, cmp.Ignore())
	trimmed := cmp.Transformer("trimmed", func(list []any) []any {
		for len(list) > 0 && cmp.Equal(list[len(list)-1], map[string]any{}) {
			list = list[:len(list)-1]
		}
		return list
	})
	if diff := cmp.Diff(decode[any](t, text), decode[any](t, again), ignoreAdded, trimmed); diff != "" {
		t.Errorf("%s (-sample +read):\n%s", path, diff)
	}
}

func TestTheFirstReleasesFeedAndKneeFileAreReadWhole(t *testing.T) {
	requireReadWhole[frame.Feed](t, sampleFeed)
	requireReadWhole[report.Sweep](t, sampleKnee)
}

// The feed and history count these by position, so a new one goes at the end.
func TestWhatIsCountedByPositionKeepsItsPlace(t *testing.T) {
	requirePlaces[frame.OpenReason](t, "unknown", "demand", "refill")
	requirePlaces[frame.CloseReason](t, "unknown", "lifetime", "idle", "cancelled", "broken", "failed_ping", "dirty", "rejected", "pool_closed")
	requirePlaces[frame.Stage](t, "rate_limit", "eligibility", "sold_out", "reserve", "queue", "gate", "commit", "broker")
	requirePlaces[frame.Answer](t, "COMPLETED", "QUEUING", "SOLD_OUT", "NOT_STARTED", "ENDED", "FAILED", "BUSY",
		"INVALID", "NOT_ELIGIBLE", "UNKNOWN_PRODUCT", "UNAVAILABLE", "NONE")
}

func requirePlaces[E ~uint8](t *testing.T, names ...string) {
	t.Helper()
	for place, name := range names {
		if got := fmt.Sprint(E(place)); got != name {
			t.Errorf("%T %d was %s, and is %s", E(place), place, name, got)
		}
	}
}

func TestADashboardShowsTheFirstReleasesFeed(t *testing.T) {
	t.Parallel()
	feed := readSample(t, sampleFeed)
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(feed)
	}))
	t.Cleanup(service.Close)
	d := startDashboard(t, "serve", "--data", t.TempDir(), "--target", service.URL+"/poolwatch/feed")

	d.await("/api/v1/pools", `"service":"shop","instance":"shop-1","pool":"orders","driver":"pgx"[^}]*`+
		`"max":8,"min":2,"total":3,"idle":1,"active":2,"waiting":0,"timeouts":0,"opened":4,"closed":{"failed_ping":1}`)
	d.await("/api/v1/pools", `"pool":"stock","driver":"go-redis"[^}]*"max":20,"min":0,"total":2,"idle":2,"active":0`)
	d.await("/pool?service=shop&pool=orders", `(?s)OrderBatch.*3 at seckill`)
	d.await("/sale", `sneaker</th>(?:<td[^>]*>)10</td><td[^>]*>5</td><td[^>]*>2</td><td[^>]*>0</td><td[^>]*>3</td>`)
	d.await("/advice?service=shop&pool=orders", `A control that its instance does not describe`)
}

func TestAdviceUsesTheFirstReleasesKneeFile(t *testing.T) {
	t.Parallel()
	out, err := exec.Command("poolwatch", "advise", "../../internal/history/testdata/incident-1.json", "--knee-file", sampleKnee, "--json").Output()
	if err != nil {
		t.Fatal(err)
	}
	const knee = 12
	advice := decode[api.Advice](t, out).Advice[0]
	if permits := advice.Setting(report.SettingPermits).Recommended.Or(0); permits != knee {
		t.Errorf("it advises %v permits, and the knee is %d:\n%s", permits, knee, out)
	}
}
