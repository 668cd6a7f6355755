package seckill_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/poolwatch/poolwatch/internal/lab/local"
	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/seckill"
)

func TestEntriesWaitOutADatabaseOutageAndUseNoRetries(t *testing.T) {
	t.Parallel()
	postgres := localtest.Postgres(t, local.PostgresOptions{})
	r := queueRigOn(t, postgres.DSN(), local.RedisOptions{})
	r.open(crowdStock)
	queue, holders := r.key("queue"), r.key("holders")
	a, b := r.serve(seckill.Config{}), r.serve(seckill.Config{})
	crowd := r.startCrowd(a, b)

	for i, fail := range []func() error{postgres.Kill, postgres.Stop} {
		r.ok(fail())
		waiting := r.enqueue(a, strings.Repeat("patient", i+1), 3)
		localtest.Eventually(t, "an entry to be tried more often than its retries allow", func() bool {
			oldest := r.rdb.XPendingExt(t.Context(), &redis.XPendingExtArgs{Stream: queue, Group: "writers", Start: "-", End: "+", Count: 1}).Val()
			return len(oldest) == 1 && oldest[0].RetryCount > 5
		})
		for user, holding := range must(r.rdb.HGetAll(t.Context(), holders).Result()) {
			if user != "" && !regexp.MustCompile(`^[qo]\d+$`).MatchString(holding) {
				t.Fatalf("the outage was counted against %s: %q", user, holding)
			}
		}
		r.ok(postgres.Start(t.Context()))
		r.await("COMPLETED", r.status, b, waiting[2])
		crowd.awaitSelling()
	}
	crowd.leave()
	r.keepsPromises(placesKept, a, b)
}

func TestSyncModeSellsOnAfterADatabaseCrash(t *testing.T) {
	t.Parallel()
	postgres := localtest.Postgres(t, local.PostgresOptions{})
	r := newRig(t, postgres.DSN(), "", nil)
	r.open(crowdStock)
	a, b := r.serve(seckill.Config{}), r.serve(seckill.Config{})
	crowd := r.startCrowd(a, b)
	r.ok(postgres.Kill())
	r.await("UNAVAILABLE", r.submit, a, "ann")
	r.ok(postgres.Start(t.Context()))
	crowd.awaitSelling()
	crowd.leave()
	r.keepsPromises(placesKept, a, b)
}

func TestTheSaleWorksBehindPgBouncer(t *testing.T) {
	t.Parallel()
	postgres := localtest.Postgres(t, local.PostgresOptions{})
	bouncer := localtest.PgBouncer(t, local.PgBouncerOptions{Upstream: postgres.Addr(), Mode: "transaction", PoolSize: 3})
	for _, mode := range []string{"sync", "queue"} {
		t.Run(mode, func(t *testing.T) {
			localtest.Exec(t, postgres.DSN(), "CREATE DATABASE "+mode)
			r := queueRigOn(t, bouncer.DatabaseDSN(mode)+"&default_query_exec_mode=exec", local.RedisOptions{})
			r.open(crowdStock)
			a, b := r.spawn("--mode", mode), r.spawn("--mode", mode)
			crowd := r.startCrowd(a.instance, b.instance)
			r.ok(r.Repair(t.Context(), product))
			crowd.awaitSelling()
			crowd.leave()
			r.keepsPromises(placesKept, a.instance, b.instance)
			r.ok(r.Close(t.Context(), product))
		})
	}
}
