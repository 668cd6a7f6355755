package seckill_test

import (
	"testing"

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
