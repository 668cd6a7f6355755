package seckill_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/poolwatch"
	"github.com/poolwatch/poolwatch/seckill"
)

// withADeadLetter returns a running sale in which "bad0" holds a unit.
func withADeadLetter(t *testing.T) (*rig, instance) {
	r := queueRig(t)
	r.open(3)
	r.refuseOrders()
	sale := r.serve(seckill.Config{})
	r.enqueue(sale, "bad", 1)
	r.await("FAILED", r.status, sale, "bad0")
	return r, sale
}

func TestCommandsGivenTheWrongRedisLoseNothing(t *testing.T) {
	t.Parallel()
	r, sale := withADeadLetter(t)
	wrong := " --redis redis://" + r.redis.Addr() + "/1"
	r.run("audit"+wrong, 1, "not the Redis that its instances use")
	r.run("audit --repair"+wrong, 2, "must use the same Redis")
	r.run("abandon-queue", 2, "an instance is using its queue")
	r.run("close"+wrong, 0, "has ended")
	localtest.Eventually(t, "the instance to learn of it", func() bool { return r.submit(sale, fmt.Sprint("late", nextBuyer.Add(1))).Status == "ENDED" })
	r.run("dead-letters list", 0, "bad0")
}

func TestASaleCanBeClosedWhileRedisIsDown(t *testing.T) {
	t.Parallel()
	r := queueRig(t)
	r.open(3)
	r.ok(r.redis.Stop())
	r.run("close", 0, "without Redis", "has ended")
	r.run("open --stock 3 --redis=", 2, "its sale has ended")
}

func TestAMistypedDatabaseGetsNoTables(t *testing.T) {
	t.Parallel()
	r, other := syncRig(t), localtest.Database(t)
	for range 2 {
		r.run("audit --database "+other, 2, "no sale was ever opened")
	}
}

func TestAStatusRequestWithoutAProductTakesNoneFromItsQueue(t *testing.T) {
	t.Parallel()
	r, _ := withADeadLetter(t)
	stray := newRig(t, r.dsn, "", nil).serve(seckill.Config{})
	answer, err := client.Get(stray.url() + "/seckill/queue-status?userId=ann")
	if err != nil {
		t.Fatal(err)
	}
	defer answer.Body.Close()
	if books := must(r.Audit(t.Context(), product)); answer.StatusCode != http.StatusServiceUnavailable || books.DeadLetters != 1 {
		t.Errorf("%s, and the books are %+v", answer.Status, books)
	}
}

func TestInstancesOnDifferentRedisServersSaySo(t *testing.T) {
	t.Parallel()
	r := queueRig(t)
	r.open(3)
	r.spawn()
	other := r.spawn("--redis", "redis://"+r.redis.Addr()+"/1")
	other.awaitLog("must use the same Redis")
}

func TestASaleFitsIntoAServiceWithItsOwnGateAndNoRedis(t *testing.T) {
	t.Parallel()
	r := syncRig(t)
	w := poolwatch.New(poolwatch.Options{})
	defer w.Close()
	must(w.NewGate("checkout", poolwatch.GateOptions{Permits: 1}))
	var none *redis.Client
	r.open(1)
	r.buy(r.serve(seckill.Config{Watcher: w, Redis: none}), "ann")
}
