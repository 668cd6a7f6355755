package seckill_test

import (
	"strings"
	"testing"

	"github.com/poolwatch/poolwatch/seckill"
)

func TestTheBooksBalanceDuringALiveSale(t *testing.T) {
	inBothModes(t, func(r *rig) {
		r.open(crowdStock)
		crowd := r.startCrowd(r.serve(seckill.Config{}), r.serve(seckill.Config{}))
		crowd.admitWave()
		r.awaitBooks("the crowd to be served", func(b seckill.Books) bool {
			for range 10 {
				b = must(r.Audit(r.Context(), product))
				if !b.Balanced || b.OnSale+b.Queued+b.Ordered != crowdStock {
					r.Fatalf("the books are %+v", b)
				}
			}
			return b.Ordered == 2*crowdLanes*waveEachLane
		})
	})
}

func TestAnAuditFindsDamageAndARepairMendsIt(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		damage func(r *rig)
		says   string
	}{
		"units lost in Redis":     {func(r *rig) { r.rdb.HIncrBy(r.Context(), r.key("state"), "left", -2) }, "2 units neither on sale"},
		"units invented in Redis": {func(r *rig) { r.rdb.HIncrBy(r.Context(), r.key("state"), "left", 1) }, "1 unit more"},
		"keys gone":               {func(r *rig) { r.rdb.FlushAll(r.Context()) }, "missing or stale"},
		"stock row wrong":         {func(r *rig) { r.exec("UPDATE seckill_products SET remaining = 2") }, "has sold 8, but the orders number 1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := queueRig(t)
			r.open(10)
			sale := r.serve(seckill.Config{})
			r.buy(sale, "ann")
			sale.stop()
			c.damage(r)
			if books := must(r.Audit(t.Context(), product)); books.Balanced || !strings.Contains(books.Problems[0], c.says) {
				t.Fatalf("the books are %+v", books)
			}
			r.ok(r.Repair(t.Context(), product))
			if books := must(r.Audit(t.Context(), product)); !books.Balanced || books.OnSale != 9 || books.Ordered != 1 {
				t.Fatalf("after the repair: %+v", books)
			}
			r.keepsPromises(placesKept, r.serve(seckill.Config{}))
		})
	}
}
