package seckill_test

import (
	"strings"
	"testing"

	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/poolwatch"
	"github.com/poolwatch/poolwatch/seckill"
	"github.com/poolwatch/poolwatch/seckill/load"
)

func TestSalesFollowEachOtherOnOneWatcherAndLeaveNothing(t *testing.T) {
	t.Parallel()
	queued := queueRig(t)
	direct := newRig(t, queued.dsn, "", nil)
	w := poolwatch.New(poolwatch.Options{})
	defer w.Close()

	for _, round := range []struct {
		*rig
		cfg seckill.Config
	}{
		{direct, seckill.Config{Watcher: w, NoGate: true}},
		{direct, seckill.Config{Watcher: w, Permits: 2}},
		{queued, seckill.Config{Watcher: w}},
		{direct, seckill.Config{Watcher: w, NoGate: true}},
	} {
		sale := round.serve(round.cfg)
		round.open(50)
		result := must(load.Run(t.Context(), load.Plan{URLs: []string{sale.url()}, Product: product, Buyers: 200, Follow: true, Persist: true}))
		if result.Outcome(load.Completed).Buyers != 50 || result.Outcome(load.SoldOut).Buyers != 150 {
			t.Fatalf("200 buyers for 50 units: %+v", result)
		}
		if err := round.Drop(t.Context(), product); err == nil || !strings.Contains(err.Error(), "close it first") {
			t.Fatalf("dropping a running sale: %v", err)
		}
		round.ok(round.Close(t.Context(), product))
		localtest.Await(t, "the drop", func() (bool, error) { return true, round.Drop(t.Context(), product) })
		sale.stop()
		if orders, keys := len(round.orders()), queued.rdb.DBSize(t.Context()).Val(); orders != 0 || keys != 0 {
			t.Fatalf("%d orders and %d keys are left", orders, keys)
		}
	}
}

func TestAWatcherTakesOneSaleAtATime(t *testing.T) {
	t.Parallel()
	r := syncRig(t)
	w := poolwatch.New(poolwatch.Options{})
	defer w.Close()
	r.serve(seckill.Config{Watcher: w})
	if _, err := seckill.New(t.Context(), seckill.Config{Pool: r.pool, Watcher: w}); err == nil || !strings.Contains(err.Error(), "already has a Sale") {
		t.Fatalf("a second Sale: %v", err)
	}
}
