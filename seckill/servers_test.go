package seckill_test

import (
	"fmt"
	"testing"

	"github.com/poolwatch/poolwatch/internal/lab/local"
	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/seckill"
)

func (r *rig) alterDatabase(change string) {
	r.exec(fmt.Sprintf("ALTER DATABASE %s %s", r.pool.Config().ConnConfig.Database, change))
}

func TestNoBuyerNoticesAStricterDefaultIsolation(t *testing.T) {
	t.Parallel()
	for _, level := range []string{"repeatable read", "serializable"} {
		t.Run(level, func(t *testing.T) {
			inBothModes(t, func(r *rig) {
				r.alterDatabase("SET default_transaction_isolation = '" + level + "'")
				r.open(300)
				shared := newPool(r, r.dsn)
				instances := []instance{r.serve(seckill.Config{Pool: shared}), r.serve(seckill.Config{})}
				r.buy(instances[0], "first")
				r.buy(instances[1], "second")
				before := r.heard("", "UNAVAILABLE", "FAILED")
				inLanes(298, func(i int) { r.submit(instances[i%2], fmt.Sprint("buyer", i)) })
				if n := r.heard("", "UNAVAILABLE", "FAILED") - before; n > 0 {
					r.Errorf("%d buyers noticed", n)
				}
				r.keepsPromises(placesKept, instances...)
				var kept string
				r.ok(shared.QueryRow(r.Context(), "SHOW transaction_isolation").Scan(&kept))
				if kept != level {
					r.Errorf("the pool's other users now get %s", kept)
				}
			})
		})
	}
}

func TestTheSaleLeavesSessionsThatStayReadOnly(t *testing.T) {
	inBothModes(t, func(r *rig) {
		r.open(10)
		pool := newPool(r, r.dsn)
		sale := r.serve(seckill.Config{Pool: pool, CommitWait: -1})
		r.buy(sale, "before")
		operator := must(r.pool.Acquire(r.Context()))
		defer operator.Release()
		r.alterDatabase("SET default_transaction_read_only = on")
		pool.Reset()
		if got := r.submit(sale, "during"); got.Status == "COMPLETED" || got.Status == "FAILED" {
			r.Fatalf("while it is read-only: %+v", got)
		}
		// Every session that the pool can have is now read-only for life.
		var held []interface{ Release() }
		for range pool.Config().MaxConns {
			held = append(held, must(pool.Acquire(r.Context())))
		}
		must(operator.Exec(r.Context(), "ALTER DATABASE "+pool.Config().ConnConfig.Database+" RESET default_transaction_read_only"))
		for _, conn := range held {
			conn.Release()
		}
		r.buy(sale, "during")
	})
}

func TestTheSaleDoesNotStartOnARedisThatWouldEvictItsQueue(t *testing.T) {
	t.Parallel()
	r := queueRigOn(t, localtest.Database(t), local.RedisOptions{Settings: map[string]string{"maxmemory": "100mb", "maxmemory-policy": "allkeys-lru"}})
	r.run("open --stock 1", 2, "allkeys-lru", "set it to noeviction")
	if _, err := seckill.New(t.Context(), seckill.Config{Pool: r.pool, Redis: r.rdb}); err == nil {
		t.Fatal("the sale starts")
	}
	r.run("serve --listen 127.0.0.1:0", 2, "allkeys-lru")
	// This policy takes only keys that expire.
	r.ok(r.rdb.ConfigSet(t.Context(), "maxmemory-policy", "volatile-lru").Err())
	r.spawn().awaitLog("policy=volatile-lru")
}

func TestTheSaleSaysWhatItCannotSee(t *testing.T) {
	t.Parallel()
	postgres := localtest.Postgres(t, local.PostgresOptions{})
	r := queueRigOn(t, postgres.DSN(), local.RedisOptions{})
	r.open(10)
	sale, w := r.watched(seckill.Config{})
	r.buy(sale, "ann")
	for what, server := range map[string]*local.Server{"redis": r.redis.Server, "postgres": postgres.Server} {
		r.ok(server.Stop())
		awaitMetric(t, w, "poolwatch_sale_blind", 1, what)
		r.ok(server.Start(t.Context()))
		awaitMetric(t, w, "poolwatch_sale_blind", 0)
	}
	// A restart of Redis is followed by a rebuild, which the lock would hold up.
	r.await("COMPLETED", r.status, sale, "ann")
	release := r.lockOrders(readsWaitToo)
	awaitMetric(t, w, "poolwatch_sale_blind", 1, "audit")
	release()
	awaitMetric(t, w, "poolwatch_sale_blind", 0)
}
