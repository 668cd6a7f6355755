package pgxwatch_test

import (
	"context"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"go.uber.org/goleak"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/poolwatch"
	"github.com/poolwatch/poolwatch/poolwatch/internal/watchtest"
	"github.com/poolwatch/poolwatch/poolwatch/pgxwatch"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("os/exec.(*Cmd).Wait"))
}

// configure parses the DSN of a new database, with further parameters.
func configure(tb testing.TB, parameters string) *pgxpool.Config {
	tb.Helper()
	cfg, err := pgxpool.ParseConfig(localtest.Database(tb) + "&" + parameters)
	if err != nil {
		tb.Fatal(err)
	}
	return cfg
}

func watch(tb testing.TB, cfg *pgxpool.Config, opts ...pgxwatch.Option) (*poolwatch.Watcher, *pgxpool.Pool) {
	tb.Helper()
	w := watchtest.New(tb)
	pool, err := pgxwatch.NewPool(context.Background(), w, "orders", cfg, opts...)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(pool.Close)
	return w, pool
}

// hold takes n connections until release is called, or the test ends.
func hold(tb testing.TB, pool *pgxpool.Pool, n int) (release func()) {
	tb.Helper()
	var held []*pgxpool.Conn
	release = func() {
		for _, c := range held {
			c.Release()
		}
	}
	tb.Cleanup(release)
	for range n {
		c, err := pool.Acquire(context.Background())
		if err != nil {
			tb.Fatal(err)
		}
		held = append(held, c)
	}
	return release
}

func countCalls(groups []frame.CallGroup) (n int) {
	for _, g := range groups {
		n += len(g.Calls)
	}
	return n
}

func awaitWaiters(t *testing.T, w *poolwatch.Watcher, n int) {
	t.Helper()
	localtest.Eventually(t, "the callers to queue", func() bool { return countCalls(watchtest.Now(t, w).Callers.Waiters) == n })
}
