package seckill_test

import (
	"context"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/poolwatch/poolwatch/internal/lab/local"
	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/seckill"
)

var forgetful = local.RedisOptions{Settings: map[string]string{"appendonly": "no"}}

// stutter sends every script twice and keeps the second reply, as go-redis does
// when the first is lost.
type stutter struct{ repeats atomic.Int64 }

func (*stutter) DialHook(next redis.DialHook) redis.DialHook { return next }

func (*stutter) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

func (s *stutter) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		if strings.HasPrefix(cmd.Name(), "eval") && next(ctx, cmd) == nil {
			s.repeats.Add(1)
		}
		return next(ctx, cmd)
	}
}

func TestAScriptSentTwiceActsOnce(t *testing.T) {
	t.Parallel()
	r, hook := queueRig(t), new(stutter)
	r.rdb.AddHook(hook)
	r.open(crowdStock)
	allow := r.refuseOrders()
	a, b := r.serve(seckill.Config{}), r.serve(seckill.Config{})
	crowd := r.startCrowd(a, b)
	for _, user := range []string{"bad-retried", "bad-refunded"} {
		r.await("QUEUING", r.submit, a, user)
	}
	r.awaitBooks("two dead letters", func(b seckill.Books) bool { return b.DeadLetters == 2 })
	r.expect(r.status(a, "bad-retried"), 200, "FAILED")
	r.expect(r.status(a, "bad-refunded"), 200, "FAILED")
	allow()
	must(r.Retry(t.Context(), product, "bad-retried"))
	must(r.Refund(t.Context(), product, "bad-refunded"))
	crowd.leave()

	r.keepsPromises(placesKept, a, b)
	if tickets := must(r.rdb.HGet(t.Context(), r.key("state"), "ticket").Int()); tickets != crowdStock+2 || hook.repeats.Load() == 0 {
		t.Errorf("%d tickets after %d repeats; want one for each unit and each dead letter", tickets, hook.repeats.Load())
	}
}

func TestNoBuyerNoticesRedisForgettingItsScripts(t *testing.T) {
	t.Parallel()
	r := queueRig(t)
	r.open(crowdStock)
	sale := r.serve(seckill.Config{})
	crowd := r.startCrowd(sale)
	for range 2 {
		r.ok(r.rdb.ScriptFlush(t.Context()).Err())
		crowd.awaitSelling()
	}
	crowd.leave()
	if n := r.heard("", "UNAVAILABLE", "FAILED"); n > 0 {
		t.Errorf("buyers noticed %d times", n)
	}
	r.keepsPromises(placesKept, sale)
}

func TestTheSaleIsRebuiltWhenRedisRestartsEmpty(t *testing.T) {
	t.Parallel()
	r := queueRigOn(t, localtest.Database(t), forgetful)
	r.open(crowdStock)
	a, b := r.spawn(), r.spawn()
	crowd := r.startCrowd(a.instance, b.instance)

	r.ok(r.redis.Kill())
	if got := r.await("UNAVAILABLE", r.submit, a.instance, "ann"); got.code != 503 || got.retryAfter == "" {
		t.Errorf("with Redis down: %+v", got)
	}
	r.expect(r.status(b.instance, "ann"), 503, "UNAVAILABLE")
	r.ok(r.redis.Start(t.Context()))
	crowd.awaitSelling()
	crowd.leave()
	if n := r.heard("SOLD_OUT"); n > 0 {
		t.Errorf("missing keys were taken for a sell-out %d times", n)
	}
	r.keepsPromises(placesMayBeLost, a.instance, b.instance)
}

func TestAnyOneMissingKeyMeansARebuild(t *testing.T) {
	t.Parallel()
	r := queueRig(t)
	r.open(10)
	sale := r.serve(seckill.Config{})
	for _, name := range []string{"state", "holders", "queue", "dead"} {
		lost := r.key(name)
		r.ok(r.rdb.Del(t.Context(), lost).Err())
		r.buy(sale, "after-"+name)
		if r.key(name) == lost {
			t.Errorf("the sale went on without %s", lost)
		}
	}
	r.keepsPromises(placesMayBeLost, sale)
}

func TestTheSaleIsRebuiltAfterAFailoverToAReplicaThatIsBehind(t *testing.T) {
	t.Parallel()
	primary := localtest.Redis(t, local.RedisOptions{Settings: map[string]string{"repl-diskless-sync-delay": "0"}})
	replica := localtest.Redis(t, local.RedisOptions{})
	var serving atomic.Pointer[local.Redis]
	serving.Store(primary)
	r := newRig(t, localtest.Database(t), "", redis.NewClient(&redis.Options{
		Dialer: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, serving.Load().Addr())
		},
	}))
	standby := redis.NewClient(&redis.Options{Addr: replica.Addr()})
	defer standby.Close()
	host, port, _ := net.SplitHostPort(primary.Addr())
	r.ok(standby.Do(t.Context(), "REPLICAOF", host, port).Err())

	r.open(crowdStock)
	a, b := r.serve(seckill.Config{}), r.serve(seckill.Config{})
	crowd := r.startCrowd(a, b)
	state := r.key("state")
	localtest.Eventually(t, "the replica to have the sale", func() bool { return standby.Exists(t.Context(), state).Val() == 1 })
	r.ok(standby.Do(t.Context(), "REPLICAOF", "NO", "ONE").Err())
	winner := r.buy(a, "unknown-to-the-replica")
	crowd.awaitSelling()

	serving.Store(replica)
	r.ok(primary.Kill())
	if again := r.buy(b, "unknown-to-the-replica"); again.OrderID != winner.OrderID || r.key("state") == state {
		t.Errorf("order %s became %s, under the key %s", winner.OrderID, again.OrderID, r.key("state"))
	}
	crowd.awaitSelling()
	crowd.leave()
	r.keepsPromises(placesMayBeLost, a, b)
}

func TestABatchHeldThroughARebuildWritesNothing(t *testing.T) {
	t.Parallel()
	r := queueRig(t)
	r.open(3)
	sale := r.spawn("--commit-wait", "0")
	release := r.lockOrders(writesWait)
	r.enqueue(sale.instance, "early", 3)
	r.awaitBlockedWriter()
	r.ok(r.rdb.FlushAll(t.Context()).Err())
	r.enqueue(sale.instance, "later", 3)
	release()

	r.keepsPromises(placesMayBeLost, sale.instance)
	r.expect(r.status(sale.instance, "early0"), 200, "NONE")
	r.expect(r.status(sale.instance, "later2"), 200, "COMPLETED")
}

func TestTheSaleFallsBackToTheDatabaseAndReturns(t *testing.T) {
	t.Parallel()
	r := queueRig(t)
	r.open(crowdStock)
	a, b := r.spawn("--on-redis-down", "database"), r.spawn()
	crowd := r.startCrowd(a.instance, b.instance)

	r.ok(r.redis.Kill())
	r.buy(a.instance, "ann")
	r.buy(b.instance, "follows-the-other-instance")
	crowd.awaitSelling()
	r.ok(r.redis.Start(t.Context()))
	r.awaitBooks("queue mode to return", func(b seckill.Books) bool { return b.Mode == "queue" })
	crowd.awaitSelling()
	crowd.leave()
	r.keepsPromises(placesMayBeLost, a.instance, b.instance)
}

func TestAnInstanceInSyncModeNeverSellsBehindRedissBack(t *testing.T) {
	t.Parallel()
	r := queueRig(t)
	r.open(crowdStock)
	queued, direct := r.spawn(), r.spawn("--mode", "sync")
	crowd := r.startCrowd(queued.instance)
	r.buy(direct.instance, "ann")
	r.awaitBooks("sync mode", func(b seckill.Books) bool { return b.Mode == "sync" })
	crowd.awaitSelling()
	crowd.leave()
	r.keepsPromises(placesKept, queued.instance, direct.instance)
}

func TestAClusterSellsOnWhenAPrimaryIsKilled(t *testing.T) {
	t.Parallel()
	r := clusterRig(t, localtest.Database(t), local.RedisClusterOptions{Replicas: 1})
	r.open(crowdStock)
	a, b := r.spawn(), r.spawn()
	// Braces in an id must not split a product's keys over slots.
	for _, id := range []string{"}{", "a{b}c", "{}"} {
		must(r.Open(t.Context(), seckill.Product{ID: id, Stock: 1}))
		localtest.Eventually(t, id+" to sell", func() bool { return a.post(fmt.Sprintf(`{"productId": %q, "userId": 1}`, id)).Status == "COMPLETED" })
	}
	crowd := r.startCrowd(a.instance, b.instance)

	state := r.key("state")
	r.ok(r.owner().Kill())
	r.buy(a.instance, "after-the-failover")
	crowd.awaitSelling()
	crowd.leave()
	r.keepsPromises(placesMayBeLost, a.instance, b.instance)
	if r.key("state") == state || strings.Contains(a.log.String()+b.log.String(), "CROSSSLOT") {
		t.Error("the sale was not rebuilt, or a script crossed slots")
	}
}
