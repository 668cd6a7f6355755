package seckill_test

import (
	"io"
	"net"
	"strings"
	"syscall"
	"testing"

	"github.com/poolwatch/poolwatch/internal/lab/local"
	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
)

var replicatesAtOnce = local.RedisOptions{Settings: map[string]string{"repl-diskless-sync-delay": "0"}}

// promotedReplica returns a primary that has a copy of the sale's keys as they are now.
func (r *rig) promotedReplica() *local.Redis {
	server := localtest.Redis(r, forgetful)
	replica := r.connect(server)
	host, port, _ := net.SplitHostPort(r.redis.Addr())
	r.ok(replica.Do(r.Context(), "REPLICAOF", host, port).Err())
	localtest.Eventually(r, "the replica to have the sale", func() bool { return replica.Exists(r.Context(), r.key("state")).Val() == 1 })
	r.ok(replica.Do(r.Context(), "REPLICAOF", "NO", "ONE").Err())
	return server
}

// awaitLapse waits until every instance has had time to see that nobody reports the queue.
func (r *rig) awaitLapse() {
	localtest.Eventually(r, "the last report to lapse", func() (lapsed bool) {
		const sql = "SELECT max(seen_at) < now() - interval '3.5 s' FROM seckill_queues"
		return r.pool.QueryRow(r.Context(), sql).Scan(&lapsed) == nil && lapsed
	})
}

func TestAnInstanceLeftOnTheOldPrimaryGoesOnRefusing(t *testing.T) {
	t.Parallel()
	for _, oldPrimary := range []string{"up", "down"} {
		t.Run(oldPrimary, func(t *testing.T) {
			t.Parallel()
			r := queueRigOn(t, localtest.Database(t), replicatesAtOnce)
			b := r.withBacklog(writesWait, "--on-redis-down", "database")
			left, promoted := b.sale, r.promotedReplica()
			left.freeze()
			b.sale = r.spawn("--redis", promoted.URL())
			b.keepsItsPlaces()
			state := r.key("state")
			if oldPrimary == "down" {
				r.ok(r.redis.Stop())
			}
			left.signal(syscall.SIGCONT)
			r.await("UNAVAILABLE", r.status, left.instance, "queued0")

			b.sale.kill()
			r.expect(r.status(left.instance, "queued0"), 503, "UNAVAILABLE")
			r.awaitLapse()
			r.expect(r.status(left.instance, "queued0"), 503, "UNAVAILABLE")
			if r.key("state") != state {
				t.Fatal("the sale was rebuilt")
			}
			b.sale.start()
			r.Admin = newRig(t, r.dsn, promoted.URL(), r.connect(promoted)).Admin
			b.keepsItsPlaces()
			b.endsWithEveryOrder()
		})
	}
}

func TestAnInstanceThatWaitsForAQueueSaysWhy(t *testing.T) {
	t.Parallel()
	r := queueRigOn(t, localtest.Database(t), replicatesAtOnce)
	r.open(10)
	first := r.spawn("--on-redis-down", "database")
	r.buy(first.instance, "ann")
	r.awaitReported(1)
	next := r.spawn("--redis", r.promotedReplica().URL())
	next.awaitLog("has a copy")
	next.kill()

	r.ok(r.redis.Stop())
	first.awaitLog("not falling back")
	if log := first.log.String() + next.log.String(); strings.Contains(log, "does not have") || strings.Contains(log, "the same Redis") {
		t.Errorf("they logged:\n%s", log)
	}
}

func TestAnInstanceThatCannotSeeAQueueGivesNoFigureForTheUnitsOnSale(t *testing.T) {
	t.Parallel()
	r := queueRig(t)
	r.open(10)
	sale := r.spawn("--commit-wait", "0")
	r.lockOrders(writesWait)
	r.enqueue(sale.instance, "queued", 4)
	products := func(at *process) string {
		response, err := client.Get(at.url() + "/seckill/products")
		r.ok(err)
		defer response.Body.Close()
		return string(must(io.ReadAll(response.Body)))
	}
	for _, redisURL := range []string{"", r.redisURL + "/1"} {
		if got := products(r.spawn("--redis=" + redisURL)); !strings.Contains(got, `"stock":10,"onSale":null`) {
			t.Errorf("with Redis %q: %s", redisURL, got)
		}
	}
	localtest.Eventually(t, "the figure", func() bool { return strings.Contains(products(sale), `"onSale":6`) })
	r.ok(r.redis.Stop())
	localtest.Eventually(t, "the figure to go", func() bool { return strings.Contains(products(sale), `"onSale":null`) })
}
