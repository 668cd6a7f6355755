package seckill_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/poolwatch"
	"github.com/poolwatch/poolwatch/seckill"
)

func (r *rig) watched(cfg seckill.Config) (instance, *poolwatch.Watcher) {
	cfg.Watcher = poolwatch.New(poolwatch.Options{})
	r.Cleanup(cfg.Watcher.Close)
	return r.serve(cfg), cfg.Watcher
}

func (r *rig) awaitLost(w *poolwatch.Watcher, buyers float64) {
	r.Helper()
	awaitMetric(r, w, "poolwatch_sale_lost_buyers_total", buyers)
	awaitMetric(r, w, "poolwatch_sale_recently_lost_buyers", buyers)
}

func TestALossIsCountedExactlyAndLogged(t *testing.T) {
	t.Parallel()
	r := queueRigOn(t, localtest.Database(t), forgetful)
	r.open(100)
	r.refuseOrders()
	a, w := r.watched(seckill.Config{CommitWait: -1})
	b := r.spawn("--commit-wait", "0")
	r.buy(a, "ann")
	// With nobody waiting, an empty Redis loses nobody.
	r.restart(r.redis)
	r.enqueue(a, "bad", 2)
	r.awaitBooks("two dead letters", func(b seckill.Books) bool { return b.DeadLetters == 2 })
	release := r.lockOrders(writesWait)
	r.enqueue(a, "saved", 20)

	// An old snapshot is what a replica that is behind has.
	r.ok(r.rdb.Save(t.Context()).Err())
	r.enqueue(b.instance, "unsaved", 7)
	r.restart(r.redis)
	r.await("NONE", r.status, a, "unsaved0")
	r.expect(r.status(a, "saved19"), 200, "QUEUING")
	r.awaitLost(w, 7)
	b.awaitLog("product=7 lost=7")

	r.ok(r.rdb.FlushAll(t.Context()).Err())
	r.awaitLost(w, 7+20+2)
	release()
	r.keepsPromises(placesMayBeLost, a, b.instance)
}

func TestALossIsCountedByAnInstanceThatStartsAfterIt(t *testing.T) {
	t.Parallel()
	r := queueRigOn(t, localtest.Database(t), forgetful)
	r.open(100)
	first := r.spawn("--commit-wait", "0")
	release := r.lockOrders(writesWait)
	r.enqueue(first.instance, "queued", 30)
	r.awaitReported(30)
	first.kill()
	r.restart(r.redis)
	next, w := r.watched(seckill.Config{})
	r.awaitLost(w, 30)
	release()
	r.buy(next, "queued0")
}

func (r *rig) awaitReported(ticket int) {
	localtest.Eventually(r, "the instance to report its queue", func() (reported bool) {
		return r.pool.QueryRow(r.Context(), "SELECT max(ticket) = $1 FROM seckill_queues", ticket).Scan(&reported) == nil && reported
	})
}

func TestBuyersWhoseUnitsAFallBackSoldAreToldAndCounted(t *testing.T) {
	t.Parallel()
	r := queueRig(t)
	r.open(5)
	sale, w := r.watched(seckill.Config{CommitWait: -1, FallBackToDatabase: true})
	release := r.lockOrders(writesWait)
	r.enqueue(sale, "queued", 5)
	r.ok(r.redis.Stop())
	r.await("NONE", r.status, sale, "onlooker")
	release()
	r.buy(sale, "ann")
	r.buy(sale, "bob")
	r.ok(r.redis.Start(t.Context()))
	r.await("COMPLETED", r.status, sale, "queued2")
	r.await("FAILED", r.status, sale, "queued3")
	r.awaitLost(w, 2)
	r.keepsPromises(placesMayBeLost, sale)
}

func TestAQueueWhoseRedisIsGoneCanBeAbandoned(t *testing.T) {
	t.Parallel()
	r := queueRig(t)
	r.open(10)
	first := r.spawn("--commit-wait", "0")
	release := r.lockOrders(writesWait)
	r.enqueue(first.instance, "queued", 4)
	r.awaitReported(4)
	first.kill()
	r.ok(r.redis.Kill())

	next, w := r.watched(seckill.Config{Redis: r.connect(localtest.Redis(t, forgetful))})
	awaitMetric(t, w, "poolwatch_sale_blind", 1, "stray")
	r.run("abandon-queue", 0, "is given up")
	r.awaitLost(w, 4)
	release()
	r.buy(next, "queued0")
}

func TestTheLossOfAQueueWithNoRecordIsLoggedAsUnknown(t *testing.T) {
	t.Parallel()
	dsn := localtest.Database(t)
	localtest.Exec(t, dsn, string(must(os.ReadFile("testdata/first-release.sql"))))
	empty := localtest.Redis(t, forgetful)
	r := newRig(t, dsn, empty.URL(), redis.NewClient(&redis.Options{Addr: empty.Addr()}))
	r.exec("UPDATE seckill_products SET lease_until = now()")
	sale := r.spawn()
	sale.awaitLog("has lost its data, or is another")
	r.run("abandon-queue", 0, "is given up")
	sale.awaitLog("product=7 lost=unknown")
	r.buy(sale.instance, "ann")
	if log := sale.log.String(); strings.Count(log, "lost=") != 1 {
		t.Errorf("it logged:\n%s", log)
	}
}

func TestALockOnTheOrdersStopsNoRecordOfTheQueues(t *testing.T) {
	t.Parallel()
	for _, size := range []int{1, 2, 4} {
		t.Run(fmt.Sprint("pool=", size), func(t *testing.T) {
			t.Parallel()
			r := queueRig(t)
			r.open(100)
			others := []string{"a", "b", "c", "d"}
			for _, id := range others {
				must(r.Open(t.Context(), seckill.Product{ID: id, Stock: 1}))
			}
			pool := newPool(t, fmt.Sprint(r.dsn, "&pool_max_conns=", size))
			sale, w := r.watched(seckill.Config{Pool: pool, CommitWait: -1})
			release := r.lockOrders(readsWaitToo)
			locked := time.Now()
			for _, id := range others {
				r.expect(sale.post(`{"productId": "`+id+`", "userId": "ann"}`), 202, "QUEUING")
			}
			awaitMetric(t, w, "poolwatch_sale_blind", 1, "audit")
			queued := r.enqueue(sale, "queued", 30)
			r.awaitReported(30)
			// After 30 s the blocked statements give their connections up anyway.
			if took := time.Since(locked); took > 25*time.Second {
				t.Fatalf("the queue was recorded only after %v", took)
			}
			r.run("abandon-queue", 2, "an instance is using its queue")

			// Every product's rebuild waits for the orders too.
			r.restart(r.redis)
			awaitMetric(t, w, "poolwatch_sale_blind", 1, "rebuild")
			r.exec("INSERT INTO seckill_products (product_id, stock, remaining) VALUES ('later', 77, 77)")
			awaitMetric(t, w, "poolwatch_sale_units", 77, "later", "on_sale")
			awaitMetric(t, w, "poolwatch_sale_blind", 0, "postgres")
			release()
			for _, user := range queued {
				r.await("COMPLETED", r.status, sale, user)
			}
		})
	}
}
