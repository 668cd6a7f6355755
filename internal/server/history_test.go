package server

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	promconfig "github.com/prometheus/common/config"

	"github.com/poolwatch/poolwatch/internal/history"
	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/server/config"
	"github.com/poolwatch/poolwatch/poolwatch"
	"github.com/poolwatch/poolwatch/poolwatch/pgxwatch"
)

// stalledTarget is the feed, behind a token, of a real pool whose one connection is held while a caller waits.
func stalledTarget(t *testing.T) config.Target {
	t.Helper()
	w := poolwatch.New(poolwatch.Options{Service: "shop", Instance: "shop-1", FeedToken: "let me in"})
	t.Cleanup(func() { w.Close() })
	cfg, err := pgxpool.ParseConfig(localtest.Database(t) + "&pool_max_conns=1")
	if err != nil {
		t.Fatal(err)
	}
	pool, err := pgxwatch.NewPool(context.Background(), w, "orders", cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(pool.Close)
	held, err := pool.Acquire(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(held.Release)
	go pool.Ping(t.Context())
	feed := httptest.NewServer(w.Handler())
	t.Cleanup(feed.Close)
	return config.Target{
		URL:  config.Secret(feed.URL + "/poolwatch/feed"),
		HTTP: promconfig.HTTPClientConfig{Authorization: &promconfig.Authorization{Type: "Bearer", Credentials: "let me in"}},
	}
}

func (e exposed) awaitText(t *testing.T, path, want string) {
	t.Helper()
	localtest.Eventually(t, path+" to say "+want, func() bool {
		_, page := e.ask(t, http.MethodGet, path, nil)
		return strings.Contains(page, want)
	})
}

func TestARealPoolsIncidentOutlivesTheDashboardAndDownloads(t *testing.T) {
	dir := t.TempDir()
	first := expose(t, config.Settings{Data: dir, Targets: []config.Target{stalledTarget(t)}})
	first.awaitText(t, "/", "<title>EXHAUSTED")
	first.awaitText(t, "/pool?service=shop&pool=orders", "history_test.go")
	first.awaitText(t, "/api/v1/incidents", `"pool":"orders"`)
	if _, err := New(config.Settings{Listen: "127.0.0.1:0", Data: dir}, Options{}); err == nil || !strings.Contains(err.Error(), "another dashboard") {
		t.Errorf("a second dashboard got %v", err)
	}
	first.stop()

	second := expose(t, config.Settings{Data: dir})
	second.awaitText(t, "/pool?service=shop&pool=orders&range=1h", `waiters <b data-peak="1">`)
	_, file := second.ask(t, http.MethodGet, "/api/v1/incidents/"+second.history.Incidents()[0].ID+"/file", nil)
	recording, err := history.ReadFile(writeIn(t, dir, "incident.json", []byte(file)))
	if err != nil {
		t.Fatal(err)
	}
	if state := recording.AtWorst().Pools[0].State(); state != report.StateExhausted {
		t.Errorf("at its worst, the pool in the file is %s", state)
	}
}

func TestWithADamagedHistoryThePagesSaySoAndAlertsStillFire(t *testing.T) {
	dir := t.TempDir()
	writeIn(t, dir, "history.db", []byte(strings.Repeat("damage", 1000)))
	e := expose(t, config.Settings{Data: dir, Targets: []config.Target{stalledTarget(t)}})
	e.awaitText(t, "/", "history.db is damaged")
	e.awaitText(t, "/api/v1/alerts", `"name":"PoolExhausted","state":"firing"`)
}
