package poolwatch_test

import (
	"context"
	"database/sql"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/redis/go-redis/v9"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/lab/local"
	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/poolwatch"
	"github.com/poolwatch/poolwatch/poolwatch/internal/watchtest"
	"github.com/poolwatch/poolwatch/poolwatch/pgxwatch"
	"github.com/poolwatch/poolwatch/poolwatch/rediswatch"
	"github.com/poolwatch/poolwatch/poolwatch/sqlwatch"
)

// opener makes a pool that w watches under name.
type opener func(w *poolwatch.Watcher, name string) (ping func() error, closePool func(), err error)

func openers(t *testing.T) map[string]opener {
	ctx, dsn, addr := t.Context(), localtest.Database(t), localtest.Redis(t, local.RedisOptions{}).Addr()
	goRedis := func(connect func() redis.UniversalClient) opener {
		return func(w *poolwatch.Watcher, name string) (func() error, func(), error) {
			rdb := connect()
			return func() error { return rdb.Ping(ctx).Err() }, func() { _ = rdb.Close() }, rediswatch.Watch(w, name, rdb)
		}
	}
	oneNode := []redis.ClusterSlot{{End: 16383, Nodes: []redis.ClusterNode{{Addr: addr}}}}
	return map[string]opener{
		"pgx": func(w *poolwatch.Watcher, name string) (func() error, func(), error) {
			cfg, _ := pgxpool.ParseConfig(dsn)
			pool, err := pgxwatch.NewPool(ctx, w, name, cfg)
			if err != nil {
				return nil, func() {}, err
			}
			return func() error { return pool.Ping(ctx) }, pool.Close, nil
		},
		"sql": func(w *poolwatch.Watcher, name string) (func() error, func(), error) {
			db, _ := sql.Open("pgx", dsn)
			return db.Ping, func() { _ = db.Close() }, sqlwatch.Watch(w, name, db)
		},
		"redis": goRedis(func() redis.UniversalClient { return redis.NewClient(&redis.Options{Addr: addr}) }),
		"ring": goRedis(func() redis.UniversalClient {
			return redis.NewRing(&redis.RingOptions{Addrs: map[string]string{"a": addr}})
		}),
		"cluster": goRedis(func() redis.UniversalClient {
			return redis.NewClusterClient(&redis.ClusterOptions{ClusterSlots: func(context.Context) ([]redis.ClusterSlot, error) { return oneNode, nil }})
		}),
	}
}

func TestAClosedPoolFreesItsNameAndThenLeaves(t *testing.T) {
	for driver, open := range openers(t) {
		t.Run(driver, func(t *testing.T) {
			t.Parallel()
			w := watchtest.New(t)
			for range 2 {
				ping, closePool, err := open(w, "orders")
				if err != nil {
					t.Fatal(err)
				}
				_, closeNamesake, err := open(w, "orders")
				closeNamesake()
				if err == nil {
					t.Fatal("an open pool's name was given away")
				}
				if err := ping(); err != nil {
					t.Fatal(err)
				}
				localtest.Eventually(t, "its connection", func() bool { return watchtest.Settled(t, w).Sum.Total.Last > 0 })
				closePool()
			}
			last := watchtest.Settled(t, w).Sum
			if driver == "pgx" && (last.Acquired != 2 || last.Closed[frame.ClosePoolClosed] != 2) {
				t.Errorf("the two pools' frames add up to %+v", last)
			}
			localtest.Eventually(t, "the pool to leave", func() bool { return len(watchtest.Feed(t, w, "").Pools) == 0 })
			if page := watchtest.Page(t, w); strings.Contains(page, "orders") {
				t.Errorf("the metrics are still\n%s", page)
			}
		})
	}
}

func TestClosedPoolsCountForNoLimitAndKeepNoGoroutine(t *testing.T) {
	for driver, open := range openers(t) {
		w, before := watchtest.New(t), runtime.NumGoroutine()
		for i := range 600 {
			_, closePool, err := open(w, fmt.Sprint("pool", i))
			closePool()
			if err != nil {
				t.Fatalf("%s: %v", driver, err)
			}
		}
		if n := len(watchtest.Feed(t, w, "").Pools); n > 256 {
			t.Errorf("%s: the feed has %d pools", driver, n)
		}
		localtest.Eventually(t, "the probes to stop", func() bool { return runtime.NumGoroutine() <= before+2*256+10 })
		w.Close()
	}
}

func TestAControlGoesOnWithTheGateThatReplacesAClosedOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := watchtest.New(t)
		first, _ := w.NewGate("checkout", poolwatch.GateOptions{Permits: 8})
		watchtest.Control(t, w, frame.Control{ID: "1", Kind: frame.ControlPermits, Gate: "checkout", Value: 2, Until: time.Now().Add(time.Hour)})
		first.Close()
		if _, err := w.NewGate("checkout", poolwatch.GateOptions{Permits: 9}); err != nil {
			t.Fatal(err)
		}
		pass(time.Minute)
		if gates := watchtest.Feed(t, w, "").Gates; len(gates) != 1 || gates[0].Permits != 2 {
			t.Errorf("the gates are %+v", gates)
		}
	})
}
