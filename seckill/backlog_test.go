package seckill_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/redis/go-redis/v9"

	"github.com/poolwatch/poolwatch/internal/lab/local"
	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/seckill"
)

const backlogBuyers, backlogLetters = 500, 10

// backlog is a sale whose every unit is queued behind a lock, or a dead letter.
type backlog struct {
	*rig
	sale            *process
	queued, letters []string
	release, allow  func()
}

func (r *rig) withBacklog(lock string, flags ...string) *backlog {
	r.Helper()
	r.open(backlogBuyers + backlogLetters)
	b := &backlog{rig: r, allow: r.refuseOrders(), sale: r.spawn(append(flags, "--commit-wait", "0")...)}
	b.letters = r.enqueue(b.sale.instance, "bad", backlogLetters)
	for _, user := range b.letters {
		r.await("FAILED", r.status, b.sale.instance, user)
	}
	b.release = r.lockOrders(lock)
	b.queued = r.enqueue(b.sale.instance, "queued", backlogBuyers)
	return b
}

// keepsItsPlaces checks the queue while the orders are still locked.
func (b *backlog) keepsItsPlaces() {
	b.Helper()
	last := localtest.Await(b, "a definite answer", func() (answer, error) {
		a := b.status(b.sale.instance, b.queued[len(b.queued)-1])
		if !definite(a) {
			return a, fmt.Errorf("heard %+v", a)
		}
		return a, nil
	})
	if last.Status != "QUEUING" || last.Position != int64(len(b.queued)) {
		b.Fatalf("the last buyer heard %+v", last)
	}
	b.await("SOLD_OUT", b.submit, b.sale.instance, "latecomer")
}

// isWrittenInOrder lifts the lock, and checks that nobody was lost or overtaken.
func (b *backlog) isWrittenInOrder() {
	b.Helper()
	b.release()
	books := b.awaitBooks("the queue to drain", func(books seckill.Books) bool { return books.Queued == 0 })
	for _, order := range []string{"id", "ticket"} {
		rows, _ := b.pool.Query(b.Context(), "SELECT user_id FROM seckill_orders WHERE user_id LIKE 'queued%' ORDER BY "+order)
		if got := must(pgx.CollectRows(rows, pgx.RowTo[string])); !slices.Equal(got, b.queued) {
			b.Fatalf("by %s, the %d orders are %v; the books are %+v", order, len(got), got, books)
		}
	}
	var letters []string
	for _, letter := range must(b.DeadLetters(b.Context(), product)) {
		letters = append(letters, letter.UserID)
		if failed := b.await("FAILED", b.status, b.sale.instance, letter.UserID); !strings.Contains(letter.Reason, "23514") || !strings.Contains(failed.Message, "is held for you until") {
			b.Errorf("%s heard %+v", letter.UserID, failed)
		}
	}
	slices.Sort(letters)
	if !slices.Equal(letters, b.letters) {
		b.Fatalf("the dead letters are %v", letters)
	}
	if log := b.sale.log.String(); strings.Contains(log, "lost=") {
		b.Errorf("a loss was reported:\n%s", log)
	}
}

// endsWithEveryOrder also retries the letters, which must still work.
func (b *backlog) endsWithEveryOrder() {
	b.Helper()
	b.isWrittenInOrder()
	b.allow()
	must(b.Retry(b.Context(), product))
	for _, user := range b.letters {
		b.await("COMPLETED", b.status, b.sale.instance, user)
	}
}

func TestTheQueueOutlivesARestartOfRedis(t *testing.T) {
	t.Parallel()
	b := queueRig(t).withBacklog(writesWait)
	b.restart(b.redis)
	b.keepsItsPlaces()
	b.endsWithEveryOrder()
	b.keepsPromises(placesKept, b.sale.instance)
}

func TestTheQueueOutlivesAFailoverAndThenAMovedSlot(t *testing.T) {
	t.Parallel()
	b := clusterRig(t, localtest.Database(t), steadyCluster).withBacklog(writesWait)
	for _, fault := range []func(){b.failOver, b.moveSlot} {
		before := b.key("state")
		fault()
		localtest.Eventually(t, "a rebuild", func() bool { return b.key("state") != before })
		b.keepsItsPlaces()
	}
	b.endsWithEveryOrder()
}

func TestTheQueueOutlivesARebuilderThatIsKilled(t *testing.T) {
	t.Parallel()
	b := queueRig(t).withBacklog(readsWaitToo)
	first := b.key("state")
	b.restart(b.redis)
	localtest.Eventually(t, "the rebuild to wait for the orders", func() bool {
		return b.key("state") != first && b.rdb.Exists(t.Context(), b.key("holders")).Val() == 1
	})
	b.sale.kill()
	b.restart(b.redis)
	b.sale.start()
	b.endsWithEveryOrder()
	if keys := b.rdb.Keys(t.Context(), "*{7}*").Val(); len(keys) != 4 {
		t.Errorf("the keys are %v", keys)
	}
}

func TestTheQueueOfAClosedSaleOutlivesARestart(t *testing.T) {
	t.Parallel()
	b := queueRig(t).withBacklog(writesWait)
	b.ok(b.Close(t.Context(), product))
	b.restart(b.redis)
	b.await("ENDED", b.submit, b.sale.instance, "latecomer")
	b.endsWithEveryOrder()
}

func TestTheQueueOutlivesAnyOneMissingKey(t *testing.T) {
	t.Parallel()
	b := queueRig(t).withBacklog(writesWait)
	for _, name := range []string{"state", "holders", "queue", "dead"} {
		b.ok(b.rdb.Del(t.Context(), b.key(name)).Err())
		b.keepsItsPlaces()
	}
	b.endsWithEveryOrder()
}

func TestAStrayInstanceRefusesTheProductAndHarmsNothing(t *testing.T) {
	t.Parallel()
	r := queueRigOn(t, localtest.Database(t), replicatesAtOnce)
	b, state := r.withBacklog(writesWait), r.key("state")
	other, replica, gone := localtest.Redis(t, forgetful), localtest.Redis(t, forgetful), localtest.Redis(t, forgetful)
	host, port, _ := net.SplitHostPort(r.redis.Addr())
	standby := r.connect(replica)
	r.ok(standby.Do(t.Context(), "REPLICAOF", host, port).Err())
	localtest.Eventually(t, "the replica to have the sale", func() bool { return standby.Exists(t.Context(), state).Val() == 1 })
	r.ok(gone.Stop())

	var strays []instance
	refuse := func() {
		for i, stray := range strays {
			for _, got := range []answer{r.status(stray, "queued0"), stray.get("queue-status?userId=queued0"), r.submit(stray, "latecomer")} {
				if got.code != 503 {
					t.Errorf("stray %d answered %+v", i, got)
				}
			}
		}
	}
	for says, flags := range map[string][]string{
		"give the Redis":   {"--redis="},
		"/1 but in":        {"--redis", r.redisURL + "/1"},
		"/0 but in":        {"--redis", other.URL()},
		"is a replica":     {"--redis", replica.URL()},
		"not falling back": {"--redis", gone.URL(), "--on-redis-down", "database"},
	} {
		stray := r.spawn(flags...)
		strays = append(strays, stray.instance)
		r.status(stray.instance, "queued0")
		defer stray.awaitLog(says)
	}
	// On another host, the same address is another server.
	elsewhere := redis.NewClient(&redis.Options{Addr: r.redis.Addr(), Dialer: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, other.Addr())
	}})
	defer elsewhere.Close()
	namesake := r.serve(seckill.Config{Redis: elsewhere})
	strays = append(strays, namesake)
	refuse()
	namesake.stop()
	strays = strays[:len(strays)-1]

	// The others do no harm even while no proper instance runs.
	b.sale.kill()
	r.awaitLapse()
	refuse()
	b.sale.start()
	if r.key("state") != state {
		t.Fatal("the sale was rebuilt")
	}
	b.keepsItsPlaces()
	b.endsWithEveryOrder()
}

func TestAnInstanceWithRedisTakesNoProductFromInstancesWithout(t *testing.T) {
	t.Parallel()
	r := syncRig(t)
	r.open(10)
	direct := r.spawn()
	localtest.Eventually(t, "the idle product to be held", func() (held bool) {
		return r.pool.QueryRow(t.Context(), "SELECT lease_until > now() FROM seckill_products").Scan(&held) == nil && held
	})
	stray := r.spawn("--redis", localtest.Redis(t, forgetful).URL())
	r.buy(stray.instance, "ann")
	r.buy(direct.instance, "bob")
	r.awaitBooks("sync mode", func(b seckill.Books) bool { return b.Mode == "sync" && b.Ordered == 2 })
}

func TestAChangeOfModeDrainsTheQueueAndWaitsForTheDeadLetters(t *testing.T) {
	t.Parallel()
	b := queueRig(t).withBacklog(writesWait)
	direct := b.spawn("--mode", "sync")
	b.await("QUEUING", b.status, direct.instance, "queued0")
	direct.awaitLog("dead letters hold units")
	must(b.Refund(t.Context(), product))
	localtest.Eventually(t, "the queue to take nobody", func() bool { return b.rdb.HExists(t.Context(), b.key("state"), "paused_until").Val() })
	b.await("BUSY", b.submit, b.sale.instance, "latecomer")
	b.release()

	books := b.awaitBooks("sync mode", func(books seckill.Books) bool { return books.Mode == "sync" })
	if books.Ordered != backlogBuyers {
		t.Errorf("the books are %+v", books)
	}
	b.keepsPromises(placesKept, b.sale.instance, direct.instance, b.spawn("--redis=").instance)
}

func TestTheQueueOutlivesAFallBackThatLeftItsUnits(t *testing.T) {
	t.Parallel()
	b := queueRig(t).withBacklog(writesWait, "--on-redis-down", "database")
	b.ok(b.redis.Stop())
	b.await("NONE", b.status, b.sale.instance, "onlooker")
	b.ok(b.redis.Start(t.Context()))
	b.awaitBooks("queue mode to return", func(books seckill.Books) bool { return books.Mode == "queue" })
	b.keepsItsPlaces()
	b.endsWithEveryOrder()
}

// The sample is what the first release left when it was killed with three orders,
// ten dead letters and 500 buyers queued behind a lock, of whom its writer held the first.
func TestASaleThatTheFirstReleaseWroteCarriesOn(t *testing.T) {
	t.Parallel()
	for _, restarted := range []bool{false, true} {
		t.Run(fmt.Sprint("restarted=", restarted), func(t *testing.T) {
			t.Parallel()
			dsn, dir := localtest.Database(t), t.TempDir()
			localtest.Exec(t, dsn, string(must(os.ReadFile("testdata/first-release.sql"))))
			if err := os.WriteFile(filepath.Join(dir, "dump.rdb"), must(os.ReadFile("testdata/first-release.rdb")), 0o600); err != nil {
				t.Fatal(err)
			}
			server := localtest.Redis(t, local.RedisOptions{Settings: map[string]string{"appendonly": "no", "dir": dir}})
			r := &rig{TB: t, dsn: dsn, redisURL: server.URL(), pool: newPool(t, dsn)}
			r.rdb = r.connect(server)
			// The sample's lease and delivery are in the past, whatever this machine's clock says.
			r.exec("UPDATE seckill_products SET lease_until = now()")
			held := must(r.rdb.XPending(t.Context(), r.key("queue"), "writers").Result())
			r.ok(r.rdb.Do(t.Context(), "XCLAIM", r.key("queue"), "writers", "killed", 0, held.Lower, "IDLE", 60_000).Err())
			if !restarted {
				r.ok(r.rdb.HSet(t.Context(), r.key("state"), "run_id", r.rdb.InfoMap(t.Context(), "server").Item("Server", "run_id")).Err())
			}
			b := &backlog{rig: r, release: r.lockOrders(writesWait), allow: func() { r.exec("ALTER TABLE seckill_orders DROP CONSTRAINT no_bad") }}
			for i := range backlogBuyers {
				b.queued = append(b.queued, fmt.Sprint("queued", i))
			}
			for i := range backlogLetters {
				b.letters = append(b.letters, fmt.Sprint("bad", i))
			}
			r.expect(r.status(r.spawn("--redis", server.URL()+"/1").instance, "queued0"), 503, "UNAVAILABLE")
			b.sale = r.spawn()
			r.Admin = must(seckill.NewAdmin(t.Context(), r.pool, r.rdb))
			b.keepsItsPlaces()
			for user, status := range map[string]string{"early0": "COMPLETED", "queued7": "QUEUING", "bad3": "FAILED"} {
				r.expect(b.sale.get("queue-status?userId="+user), 200, status)
			}
			b.endsWithEveryOrder()
			localtest.Eventually(t, "the index", func() (made bool) {
				return r.pool.QueryRow(t.Context(), "SELECT to_regclass('seckill_orders_by_user') IS NOT NULL").Scan(&made) == nil && made
			})
		})
	}
}
