package seckill_test

import (
	"fmt"
	"testing"

	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/seckill"
	"github.com/poolwatch/poolwatch/seckill/load"
)

func TestTenThousandBuyersForAHundredUnits(t *testing.T) {
	inBothModes(t, func(r *rig) {
		r.open(100)
		result := must(load.Run(r.Context(), load.Plan{
			URLs: []string{r.spawn().url(), r.spawn().url()}, Product: product, Buyers: 10_000,
			Connections: 2000, Follow: true, Persist: true, Patience: localtest.Patience,
		}))
		if won, lost, orders := result.Outcome(load.Completed).Buyers, result.Outcome(load.SoldOut).Buyers, len(r.orders()); won != 100 || lost != 9900 || orders != 100 {
			r.Errorf("%d orders; %+v", orders, result)
		}
		r.awaitBooks("the books to balance", func(b seckill.Books) bool { return b.Ordered == 100 })
	})
}

func TestOneBuyerClickingEverywhereAtOnceGetsOneOrder(t *testing.T) {
	inBothModes(t, func(r *rig) {
		r.open(1)
		instances := []instance{r.serve(seckill.Config{BuyerRate: -1}), r.serve(seckill.Config{BuyerRate: -1})}
		inLanes(200, func(i int) {
			if got := instances[i%2].post(`{"productId": 7, "userId": "ann"}`); got.Status == "SOLD_OUT" {
				r.Errorf("the only buyer heard %+v", got)
			}
		})
		r.buy(instances[0], "ann")
		r.keepsPromises(placesKept, instances...)
	})
}

func TestPlacesFollowArrivalAtEveryInstance(t *testing.T) {
	t.Parallel()
	r := queueRig(t)
	r.open(10)
	instances := []instance{r.serve(seckill.Config{CommitWait: -1}), r.serve(seckill.Config{CommitWait: -1})}
	release := r.holdWrites()
	for i := range 10 {
		user := fmt.Sprint("buyer", i)
		first := r.await("QUEUING", r.submit, instances[i%2], user)
		polled := r.await("QUEUING", r.status, instances[(i+1)%2], user)
		if first.code != 202 || polled.code != 200 || first.Position != int64(i+1) || polled.Position != first.Position || first.EstimatedWait != 0 {
			t.Errorf("%s was told %+v, then %+v", user, first, polled)
		}
	}
	r.await("SOLD_OUT", r.submit, instances[0], "eleventh")
	r.expect(instances[0].get("queue-status?userId=buyer3"), 200, "QUEUING")
	release()
	r.keepsPromises(placesKept, instances...)
}

func TestAFullQueueReservesNothingAndTheStreamShrinks(t *testing.T) {
	t.Parallel()
	r := queueRig(t)
	r.open(50)
	sale, queue := r.serve(seckill.Config{CommitWait: -1, QueueCapacity: 5}), r.key("queue")
	release := r.holdWrites()
	r.enqueue(sale, "queued", 5)
	if got := r.expect(r.submit(sale, "sixth"), 429, "BUSY"); got.retryAfter == "" {
		t.Error("no Retry-After")
	}
	r.expect(r.status(sale, "sixth"), 200, "NONE")
	r.expect(r.submit(sale, "queued0"), 202, "QUEUING")
	r.awaitBooks("five units to be reserved", func(b seckill.Books) bool { return b.Queued == 5 && b.OnSale == 45 })
	release()

	r.keepsPromises(placesKept, sale)
	if entries, pending := r.rdb.XLen(t.Context(), queue).Val(), must(r.rdb.XPending(t.Context(), queue, "writers").Result()).Count; entries+pending != 0 {
		t.Errorf("%d entries and %d pending are left", entries, pending)
	}
}

func TestAClosedSaleWritesItsQueueAndThenItsKeysExpire(t *testing.T) {
	t.Parallel()
	r := queueRig(t)
	r.open(10)
	allow := r.refuseOrders()
	sale := r.serve(seckill.Config{})
	r.enqueue(sale, "bad", 1)
	r.ok(r.Close(t.Context(), product))
	r.expect(r.submit(sale, "late"), 409, "ENDED")
	r.await("FAILED", r.submit, sale, "bad0")
	keys := must(r.rdb.Keys(t.Context(), "*{7}*").Result())
	expiring := func() (n int) {
		for _, key := range keys {
			if r.rdb.TTL(t.Context(), key).Val() > 0 {
				n++
			}
		}
		return n
	}
	if len(keys) == 0 || expiring() > 0 || r.Drop(t.Context(), product) == nil {
		t.Fatalf("a sale with a dead letter is being let go: %v", keys)
	}

	allow()
	must(r.Retry(t.Context(), product))
	order := r.await("COMPLETED", r.status, sale, "bad0")
	localtest.Eventually(t, "every key to expire", func() bool { return expiring() == len(keys) && r.rdb.DBSize(t.Context()).Val() == int64(len(keys)) })
	r.awaitBooks("PostgreSQL to take over", func(b seckill.Books) bool { return b.Mode == "sync" && b.Ordered == 1 })
	r.ok(r.rdb.FlushAll(t.Context()).Err())
	if again := r.buy(sale, "bad0"); again.OrderID != order.OrderID {
		t.Errorf("order %s became %s", order.OrderID, again.OrderID)
	}
	r.await("ENDED", r.submit, sale, "late")
}
