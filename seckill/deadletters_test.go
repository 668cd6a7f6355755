package seckill_test

import (
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/poolwatch"
	"github.com/poolwatch/poolwatch/seckill"
)

func TestAnOrderThatCannotBeWrittenIsRetriedThriceThenWaitsForAPerson(t *testing.T) {
	t.Parallel()
	r := queueRig(t)
	r.open(30)
	allow := r.refuseOrders()
	w := poolwatch.New(poolwatch.Options{})
	defer w.Close()
	sale := r.serve(seckill.Config{Watcher: w, CommitWait: -1})

	release := r.holdWrites()
	r.enqueue(sale, "before", 10)
	r.enqueue(sale, "bad", 1)
	r.enqueue(sale, "after", 10)
	release()
	r.awaitBooks("the rest of the batch, and a dead letter", func(b seckill.Books) bool { return b.Ordered == 20 && b.DeadLetters == 1 })
	awaitMetric(t, w, "poolwatch_sale_order_retries_total", 3)
	if failed := r.expect(r.submit(sale, "bad0"), 409, "FAILED"); !strings.Contains(failed.Message, "is held for you until") || strings.Contains(failed.Message, "23514") {
		t.Errorf("the reason is %q", failed.Message)
	}
	r.keepsPromises(placesKept, sale)

	letters := must(r.DeadLetters(t.Context(), product))
	if len(letters) != 1 || letters[0].UserID != "bad0" {
		t.Fatalf("dead letters: %+v", letters)
	}
	if _, err := r.Retry(t.Context(), product, "before1"); err == nil {
		t.Error("a buyer without a dead letter was retried")
	}
	allow()
	must(r.Retry(t.Context(), product))
	r.await("COMPLETED", r.status, sale, "bad0")
	r.keepsPromises(placesKept, sale)
}

func TestARefundedUnitSellsOnEveryInstanceWithinASecond(t *testing.T) {
	t.Parallel()
	r := queueRig(t)
	r.open(5)
	r.refuseOrders()
	a, b := r.spawn(), r.spawn()
	r.enqueue(a.instance, "bad", 2)
	r.keepsPromises(placesKept, a.instance, b.instance)

	if refunded := must(r.Refund(t.Context(), product)); len(refunded) != 2 {
		t.Fatalf("refunded %+v", refunded)
	}
	// The bound is kept by clocks, and holds however slowly the instances run.
	<-time.After(time.Second)
	for user, at := range map[string]instance{"ann": a.instance, "bob": b.instance} {
		if got := r.submit(at, user); got.Status != "COMPLETED" && got.Status != "QUEUING" {
			t.Errorf("a second after the refund, %s heard %+v", user, got)
		}
	}
	r.keepsPromises(placesKept, a.instance, b.instance)
}

func TestADeadLetterWhoseOrderExistsIsCompletedAndNotRefunded(t *testing.T) {
	t.Parallel()
	r := queueRig(t)
	r.open(3)
	allow := r.refuseOrders()
	sale := r.serve(seckill.Config{})
	r.enqueue(sale, "bad", 1)
	r.await("FAILED", r.status, sale, "bad0")
	allow()
	r.exec("INSERT INTO seckill_orders (product_id, user_id) VALUES ('7', 'bad0'); UPDATE seckill_products SET remaining = remaining - 1")

	if resolved := must(r.Refund(t.Context(), product)); len(resolved) != 1 || resolved[0].OrderID == 0 {
		t.Fatalf("resolved %+v", resolved)
	}
	r.expect(r.status(sale, "bad0"), 200, "COMPLETED")
	r.keepsPromises(placesKept, sale)
}

func TestAMalformedEntryBecomesADeadLetterAndStopsNothing(t *testing.T) {
	t.Parallel()
	r := queueRig(t)
	r.open(10)
	sale := r.serve(seckill.Config{})
	r.buy(sale, "ann")
	malformed := [][]string{{"junk", "\xff\x00"}, {"user", "forged", "ticket", "2"}, {"user", "ann", "ticket", "1"}, {"user", "", "ticket", "-1e99"}}
	for _, values := range malformed {
		r.ok(r.rdb.XAdd(t.Context(), &redis.XAddArgs{Stream: r.key("queue"), Values: values}).Err())
	}
	r.keepsPromises(placesKept, sale)
	if letters := must(r.DeadLetters(t.Context(), product)); len(letters) != len(malformed) {
		t.Fatalf("dead letters: %+v", letters)
	}
	must(r.Refund(t.Context(), product))
	if letters := must(r.DeadLetters(t.Context(), product)); len(letters) != 0 {
		t.Errorf("after a refund: %+v", letters)
	}
	r.awaitBooks("no unit to have come of them", func(b seckill.Books) bool { return b.Ordered == 10 && b.OnSale == 0 })
}

func TestSyncModeSaysWhyAnOrderFailedAndKeepsTheUnit(t *testing.T) {
	t.Parallel()
	r := syncRig(t)
	r.open(3)
	r.refuseOrders()
	sale := r.serve(seckill.Config{})
	localtest.Eventually(t, "FAILED", func() bool { return r.submit(sale, "bad").Status == "FAILED" })
	r.keepsPromises(placesKept, sale)
}
