package seckill_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/seckill"
)

func (r *rig) openOthers(n int) {
	inLanes(n, func(i int) { must(r.Open(r.Context(), seckill.Product{ID: fmt.Sprint("other-", i), Stock: 10})) })
}

// mentions counts the commands that name a buyer.
type mentions struct {
	stutter
	user  string
	count atomic.Int64
}

func (m *mentions) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		if slices.ContainsFunc(cmd.Args(), func(arg any) bool { return fmt.Sprint(arg) == m.user }) {
			m.count.Add(1)
		}
		return next(ctx, cmd)
	}
}

func TestAStatusWithoutAProductDoesNotAskEveryProduct(t *testing.T) {
	t.Parallel()
	r, hook := queueRig(t), &mentions{user: "nobody"}
	r.rdb.AddHook(hook)
	r.openOthers(30)
	sale := r.serve(seckill.Config{})
	localtest.Eventually(t, "an answer", func() bool { return sale.get("queue-status?userId=ann").Status == "NONE" })
	r.expect(sale.get("queue-status?userId=nobody"), 200, "NONE")
	if n := hook.count.Load(); n < 1 || n > 2 {
		t.Errorf("it took %d commands", n)
	}
}

func TestAStatusWithoutAProductFindsEachOfACrowd(t *testing.T) {
	t.Parallel()
	r := queueRig(t)
	r.open(endless)
	a, b := r.serve(seckill.Config{CommitWait: -1}), r.serve(seckill.Config{})
	r.buy(a, "first")
	r.buy(b, "second")
	r.lockOrders(writesWait)
	crowded := func() bool { return must(r.rdb.Exists(t.Context(), "{seckill:v1:directory}:crowded").Result()) == 1 }
	r.expect(b.get("queue-status?userId=nobody"), 200, "NONE")
	var formed atomic.Bool
	var asking sync.WaitGroup
	asking.Go(func() { flood(t, a, 256, func() bool { return !formed.Load() }, queuing, busy) })
	localtest.Eventually(t, "a crowd", crowded)
	formed.Store(true)
	asking.Wait()
	users := r.enqueue(a, "queued", 2)
	r.expect(b.get("queue-status?userId="+users[0]), 200, "QUEUING")
	localtest.Eventually(t, "the crowd to pass", func() bool { return !crowded() })
	r.expect(b.get("queue-status?userId="+users[1]), 200, "QUEUING")
}

func TestAStatusWithoutAProductFindsTheBuyerAtOnceOnAnyInstance(t *testing.T) {
	t.Parallel()
	r := queueRig(t)
	r.open(50)
	r.openOthers(3)
	r.refuseOrders()
	a, b := r.serve(seckill.Config{CommitWait: -1}), r.serve(seckill.Config{CommitWait: time.Millisecond})
	anywhere := func(at instance, user string) answer { return at.get("queue-status?userId=" + user) }
	r.buy(a, "queued0x")
	r.enqueue(a, "bad", 1)
	r.await("FAILED", anywhere, b, "bad0")

	release := r.lockOrders(writesWait)
	for i := range 20 {
		user, both := fmt.Sprint("queued", i), []instance{a, b}
		r.await("QUEUING", r.submit, both[i%2], user)
		r.expect(anywhere(both[1-i%2], user), 200, "QUEUING")
	}
	r.expect(anywhere(b, "queued"), 200, "NONE")
	// A unit that is not yet an order comes before an order.
	r.expect(a.post(`{"productId": "other-1", "userId": "queued0x"}`), 202, "QUEUING")
	if got := r.expect(anywhere(b, "queued0x"), 200, "QUEUING"); got.Product != "other-1" {
		t.Errorf("heard %+v", got)
	}
	// In a cluster the directory can be lost on its own.
	r.ok(r.rdb.Del(t.Context(), "seckill:v1:directory").Err())
	r.expect(anywhere(b, "queued19"), 200, "QUEUING")
	r.expect(anywhere(a, "bad0"), 200, "FAILED")

	release()
	if got := r.await("COMPLETED", anywhere, b, "queued0x"); got.Product != "other-1" {
		t.Errorf("the newest order is %+v", got)
	}
}
