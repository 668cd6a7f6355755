package seckill_test

import (
	"net"
	"strings"
	"syscall"
	"testing"

	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/seckill"
)

func TestAnotherInstanceSettlesWhatAKilledOneHadCommitted(t *testing.T) {
	t.Parallel()
	r := queueRig(t)
	r.open(20)
	doomed := r.spawn("--commit-wait", "0")
	release := r.holdWrites()
	users := r.enqueue(doomed.instance, "early", 10)
	r.awaitBlockedWriter()

	// The statement is with the server, which commits it while the process stands still.
	doomed.freeze()
	release()
	localtest.Eventually(t, "the batch to commit", func() bool { return len(r.orders()) > 0 })
	doomed.kill()
	committed := r.orders()[users[0]]
	if pending := must(r.rdb.XPending(t.Context(), r.key("queue"), "writers").Result()); pending.Count == 0 || committed == "" {
		t.Fatalf("the kill missed its moment: %+v, order %q", pending, committed)
	}
	r.awaitBooks("the books to balance meanwhile", func(b seckill.Books) bool { return b.Queued == 10 && b.OnSale == 10 })

	heir := r.spawn()
	if got := r.await("COMPLETED", r.status, heir.instance, users[0]); got.OrderID != committed {
		t.Errorf("order %s became %s", committed, got.OrderID)
	}
	r.keepsPromises(placesKept, heir.instance)
}

func TestSIGTERMStopsAcceptingFinishesAndExitsZero(t *testing.T) {
	inBothModes(t, func(r *rig) {
		r.open(20)
		leaving := r.spawn("--commit-wait", "10s")
		r.buy(leaving.instance, "first")
		listener := listen(r, leaving.instance, "userId=nobody")
		listener.expect("NONE")
		release := r.holdWrites()
		held := make(chan answer)
		go func() { held <- r.submit(leaving.instance, "in-flight") }()
		r.awaitBlockedWriter()

		leaving.signal(syscall.SIGTERM)
		localtest.Eventually(r, "the instance to stop accepting", func() bool {
			conn, err := net.Dial("tcp", strings.TrimPrefix(leaving.url(), "http://"))
			return err != nil || conn.Close() != nil
		})
		release()
		r.expect(<-held, 200, "COMPLETED")
		listener.expectEnd()
		r.ok(leaving.cmd.Wait())
		r.keepsPromises(placesKept, r.spawn().instance)
	})
}

func TestAStoppingInstanceWritesItsQueue(t *testing.T) {
	t.Parallel()
	r := queueRig(t)
	r.open(20)
	leaving := r.spawn("--commit-wait", "0")
	release := r.holdWrites()
	r.enqueue(leaving.instance, "queued", 20)
	leaving.signal(syscall.SIGTERM)
	localtest.Eventually(t, "the instance to stop answering", func() bool { return leaving.get("products").code == 0 })
	release()
	r.ok(leaving.cmd.Wait())
	if n := len(r.orders()); n != 20 {
		t.Errorf("it left with %d of 20 orders written", n)
	}
}
