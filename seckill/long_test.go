//go:build long

package seckill_test

import (
	"runtime"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/poolwatch/poolwatch/seckill"
)

func TestPromisesHoldThroughAHundredRunsOfRandomFaults(t *testing.T) { runStorms(t, 100, 4) }

func TestAMillionBuyersAndAFullQueueFitIn256MiB(t *testing.T) {
	const buyers, capacity, connections = 1_000_000, 100_000, 512
	atMost := func(n int64) func() bool {
		var sent atomic.Int64
		return func() bool { return sent.Add(1) <= n }
	}
	r := queueRig(t)
	r.open(buyers)
	sale := r.spawn("--commit-wait", "0")
	r.buy(sale.instance, "first")

	release := r.holdWrites()
	if told := flood(t, sale.instance, connections, atMost(buyers), queuing, busy); told[queuing] != capacity {
		t.Fatalf("with the writers held: %v", told)
	}
	release()
	// Then a million win, and the process keeps them all in its sold-out set.
	for left := int64(buyers - capacity - 1); left > 0 && !t.Failed(); {
		left -= flood(t, sale.instance, connections, atMost(left), queuing, busy)[queuing]
	}
	r.awaitBooks("a million orders", func(b seckill.Books) bool { return b.Ordered == buyers })
	r.ok(r.rdb.FlushAll(t.Context()).Err())
	r.await("SOLD_OUT", r.submit, sale.instance, "after-the-rebuild")
	flood(t, sale.instance, connections, atMost(buyers/5), soldOut)
	r.buy(sale.instance, "first")

	sale.stop()
	peak := sale.cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS == "linux" {
		peak <<= 10
	}
	t.Logf("the instance's peak was %d MiB", peak>>20)
	if peak > 256<<20 {
		t.Fail()
	}
}
