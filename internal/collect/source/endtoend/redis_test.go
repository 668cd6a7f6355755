package endtoend

import (
	"context"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/poolwatch/poolwatch/internal/judge/diagnose"
	"github.com/poolwatch/poolwatch/internal/lab/local"
	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/internal/pause"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/server/config"
	"github.com/poolwatch/poolwatch/poolwatch"
	"github.com/poolwatch/poolwatch/poolwatch/rediswatch"
)

// cache is a service with a go-redis pool of ten.
type cache struct {
	*redis.Client
	*dashboard
}

func startCache(t *testing.T) cache {
	rdb := redis.NewClient(&redis.Options{Addr: localtest.Redis(t, local.RedisOptions{}).Addr(), PoolSize: 10, PoolTimeout: time.Second, MaxRetries: -1})
	w := poolwatch.New(poolwatch.Options{Service: orders.Service})
	t.Cleanup(w.Close)
	if err := rediswatch.Watch(w, orders.Pool, rdb); err != nil {
		t.Fatal(err)
	}
	feed := httptest.NewServer(w.Handler())
	t.Cleanup(feed.Close)
	return cache{rdb, startDashboard(t, config.Settings{Targets: []config.Target{{URL: config.Secret(feed.URL)}}})}
}

// keep has n callers each send a command, again and again, until the test ends.
func (c cache) keep(n int, route string, rest time.Duration, send func(context.Context)) {
	var callers sync.WaitGroup
	c.t.Cleanup(func() {
		_ = c.Close()
		callers.Wait()
	})
	for range n {
		callers.Go(func() {
			for ctx := poolwatch.WithRoute(c.t.Context(), route); pause.For(ctx, rest); {
				send(ctx)
			}
		})
	}
}

func TestConsumersWhoBlockAreNoTroubleUntilTheyHaveTheWholePool(t *testing.T) {
	t.Parallel()
	c := startCache(t)
	c.record("blocking_command/go-redis")
	consume := func(ctx context.Context) { c.BLPop(ctx, 0, "jobs") }
	c.keep(3, "GET /stock", 20*time.Millisecond, func(ctx context.Context) { c.Get(ctx, "stock") })
	c.keep(5, "mail worker", time.Millisecond, consume)
	c.watchFor(calm)
	c.requireSilence()

	c.keep(5, "mail worker", time.Millisecond, consume)
	c.awaitVerdict(orders, diagnose.BlockingCommand, "PoolExhausted")
	c.requireOnly(diagnose.BlockingCommand)
	if f := c.found[len(c.found)-1]; !strings.Contains(f.Summary, "BLPOP in mail worker") || !strings.Contains(f.Do, "at least 10") {
		t.Errorf("finding = %q, %q", f.Summary, f.Do)
	}
	c.awaitAdvice(orders, report.SettingMaxLifetime, func(seconds float64) bool { return seconds > 0 })
	if paste := c.report.AdviceOn(orders).Paste; !strings.Contains(paste, "opts.ConnMaxLifetime = ") {
		t.Errorf("paste = %q", paste)
	}
}
