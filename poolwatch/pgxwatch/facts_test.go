package pgxwatch_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/poolwatch/internal/watchtest"
)

// These tests pin what the probe, the diagnosis and the advice take for granted
// about pgxpool, so that an upgrade which changes it is noticed.

func barePool(tb testing.TB, cfg *pgxpool.Config) *pgxpool.Pool {
	tb.Helper()
	pool, err := pgxpool.NewWithConfig(context.Background(), cfg)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(pool.Close)
	return pool
}

func TestPgxpoolDefaults(t *testing.T) {
	t.Parallel()
	cfg := configure(t, "")
	if cfg.MinConns != 0 || cfg.MaxConnLifetime != time.Hour || cfg.MaxConnLifetimeJitter != 0 ||
		cfg.MaxConnIdleTime != 30*time.Minute || cfg.HealthCheckPeriod != time.Minute {
		t.Errorf("defaults = %+v", cfg)
	}
}

func TestPgxpoolTakesAnIdleTimeOfZeroAsAtOnce(t *testing.T) {
	t.Parallel()
	pool := barePool(t, configure(t, "pool_max_conn_idle_time=0s&pool_health_check_period=10ms"))
	hold(t, pool, 1)()
	localtest.Eventually(t, "the close", func() bool { return pool.Stat().MaxIdleDestroyCount() == 1 })
}

func TestPgxpoolCountsARetirementBeforeItCloses(t *testing.T) {
	t.Parallel()
	cfg, counted := configure(t, "pool_max_conn_idle_time=1ms&pool_health_check_period=10ms"), make(chan int64, 1)
	var pool *pgxpool.Pool
	cfg.BeforeClose = func(*pgx.Conn) { counted <- pool.Stat().MaxIdleDestroyCount() }
	pool = barePool(t, cfg)
	hold(t, pool, 1)()
	if n := <-counted; n != 1 {
		t.Errorf("BeforeClose saw a count of %d", n)
	}
}

func TestPgxpoolFinishesADialWhoseCallerHasLeft(t *testing.T) {
	t.Parallel()
	cfg := configure(t, "")
	ctx, leave := context.WithCancel(context.WithValue(t.Context(), spanKey{}, "caller"))
	left := make(chan struct{})
	cfg.BeforeConnect = func(dialling context.Context, _ *pgx.ConnConfig) error {
		leave()
		<-left
		if dialling.Value(spanKey{}) != "caller" {
			return errors.New("the caller's context did not reach the dial")
		}
		return nil
	}
	pool := barePool(t, cfg)
	_, err := pool.Acquire(ctx)
	close(left)
	if !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	localtest.Eventually(t, "the connection", func() bool { return pool.Stat().IdleConns() == 1 })
}

func TestPgxpoolKeepsAConnectionOnlyIfTheServerCancelsTheQuery(t *testing.T) {
	t.Parallel()
	for parameters, deadline := range map[string]time.Duration{"statement_timeout=200": time.Minute, "": time.Second} {
		c, err := barePool(t, configure(t, parameters)).Acquire(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), deadline)
		_, err = c.Exec(ctx, "SELECT pg_sleep(30)")
		cancel()
		if closed := c.Conn().IsClosed(); err == nil || closed != (parameters == "") {
			t.Errorf("%q: error %v, closed %v", parameters, err, closed)
		}
		c.Release()
	}
}

func TestPgxpoolServesWaitersInOrder(t *testing.T) {
	t.Parallel()
	w, pool := watch(t, configure(t, "pool_max_conns=1"))
	release := hold(t, pool, 1)
	served := make(chan int, 3)
	var callers sync.WaitGroup
	for i := range cap(served) {
		callers.Go(func() { _ = pool.AcquireFunc(t.Context(), func(*pgxpool.Conn) error { served <- i; return nil }) })
		awaitWaiters(t, w, i+1)
		watchtest.Settled(t, w) // the probe sees a caller just before the pool's queue does
	}
	release()
	callers.Wait()
	for want := range cap(served) {
		if got := <-served; got != want {
			t.Errorf("caller %d was served in place %d", got, want)
		}
	}
}
