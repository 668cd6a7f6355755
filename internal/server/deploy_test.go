package server

import (
	"context"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/internal/server/config"
	"github.com/poolwatch/poolwatch/poolwatch"
	"github.com/poolwatch/poolwatch/poolwatch/pgxwatch"
)

// deployable is a service with a real pool, whose versions follow each other behind one address.
type deployable struct {
	dsn  string
	feed atomic.Pointer[http.Handler]
	stop func()
}

// deploy replaces the running version with one whose checkout keeps its connection for so long.
func (d *deployable) deploy(t *testing.T, version string, checkout time.Duration) {
	t.Helper()
	const callers = 10
	w := poolwatch.New(poolwatch.Options{Service: "shop", Instance: "shop-1", Version: version})
	cfg, err := pgxpool.ParseConfig(d.dsn + "&pool_max_conns=12")
	if err != nil {
		t.Fatal(err)
	}
	pool, err := pgxwatch.NewPool(context.Background(), w, "orders", cfg)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(poolwatch.WithRoute(t.Context(), "POST /checkout"))
	var load sync.WaitGroup
	for range callers {
		load.Go(func() {
			for ctx.Err() == nil {
				_, _ = pool.Exec(ctx, "SELECT pg_sleep($1)", checkout.Seconds()) // Only its hold matters.
			}
		})
	}
	d.feed.Store(new(w.Handler()))
	if d.stop != nil {
		d.stop()
	}
	d.stop = sync.OnceFunc(func() { cancel(); load.Wait(); pool.Close(); w.Close() })
	t.Cleanup(d.stop)
}

// watchVersion1 starts the service, and a dashboard that gives it a label of its own, as discovery would.
func watchVersion1(t *testing.T) (*deployable, exposed) {
	t.Helper()
	d := &deployable{dsn: localtest.Database(t)}
	d.deploy(t, "v1", 20*time.Millisecond)
	feed := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { (*d.feed.Load()).ServeHTTP(w, r) }))
	t.Cleanup(feed.Close)
	target := config.Target{URL: config.Secret(feed.URL + "/poolwatch/feed"), Labels: []frame.Label{{Name: "zone", Value: "east"}}}
	return d, expose(t, config.Settings{Targets: []config.Target{target}})
}

func TestAProbesVersionJoinsItsTargetsLabels(t *testing.T) {
	_, e := watchVersion1(t)
	e.awaitText(t, "/pools", "version=v1")
	e.awaitText(t, "/pools", "zone=east")
}
