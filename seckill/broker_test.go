package seckill_test

import (
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/lab/local"
	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/seckill"
	"github.com/poolwatch/poolwatch/seckill/broker"
)

// brokerCase is a test that both brokers must pass. other is a broker of the other kind.
type brokerCase struct {
	name string
	run  func(r *rig, other *brokerServer)
}

var brokerCases = []brokerCase{
	{"a sale from its opening to its end", sellsThroughTheBroker},
	{"Redis is wiped with a backlog", outlivesRedis},
	{"a sale is closed while its orders are locked", closesBehindALock},
	{"a message is repeated or malformed", ignoresRepeats},
	{"a message arrives after a rebuild", fencesALateMessage},
	{"an instance has no broker or another", refusesWithoutItsBroker},
	{"a product gets a broker and then another", changesBroker},
	{"a consumer is killed and another stopped", handsMessagesOn},
	{"the broker loses a message", sendsALostMessageAgain},
	{"orders in sync mode", publishesInSyncMode},
}

// brokerPair has a server for each of brokerKinds.
type brokerPair [2]*brokerServer

func startBrokers(t *testing.T) brokerPair {
	return brokerPair{startBroker(t, brokerKinds[0], local.BrokerSecurity{}), startBroker(t, brokerKinds[1], local.BrokerSecurity{})}
}

// run runs the cases on both brokers, all at once: they mostly wait.
func (p brokerPair) run(t *testing.T, cases ...brokerCase) {
	postgres := localtest.Postgres(t, local.PostgresOptions{MaxConnections: 400})
	var running sync.WaitGroup
	for i, kind := range brokerKinds {
		for n, c := range cases {
			running.Go(func() {
				t.Run(kind+"/"+c.name, func(t *testing.T) {
					localtest.Exec(t, postgres.DSN(), fmt.Sprint("CREATE DATABASE ", kind, n))
					c.run(queueRigOn(t, postgres.DatabaseDSN(fmt.Sprint(kind, n)), forgetful).with(p[i]), p[1-i])
				})
			})
		}
	}
	running.Wait()
}

func TestASaleKeepsItsWordThroughEitherBroker(t *testing.T) {
	t.Parallel()
	both := startBrokers(t)
	// RabbitMQ loses a queue that it made in the second before a crash, so these are made first.
	var opened [len(both)]*rig
	for i, server := range both {
		opened[i] = queueRigOn(t, localtest.Database(t), forgetful).with(server)
		opened[i].open(30)
	}
	both.run(t, brokerCases...)
	var crashing sync.WaitGroup
	for i, r := range opened {
		crashing.Go(func() {
			t.Run(brokerKinds[i]+"/the broker crashes", func(t *testing.T) { r.TB = t; survivesTheBrokersCrash(r) })
		})
	}
	crashing.Wait()
}

func sellsThroughTheBroker(r *rig, _ *brokerServer) {
	r.stock = 40
	r.awaitTopics()
	r.run("open --stock 40", 0, "is open")
	sale, w := r.watched(seckill.Config{CommitWait: -1})
	r.buy(sale, "first")
	release := r.holdWrites()
	r.enqueue(sale, "queued", 4)
	awaitMetric(r, w, "poolwatch_sale_broker_backlog", 4)
	awaitMetric(r, w, "poolwatch_sale_queue_depth", 4)
	awaitMetricFrom(r, w, "poolwatch_sale_stage_requests_total", 5, "broker", "passed")
	awaitFeed(r, w, "the broker's kind and age", func(f frame.SaleFeed) bool { return f.Broker != "" && f.Frames[len(f.Frames)-1].Broker.Oldest > 0 })
	r.run("audit", 0, "queued 4", "topic "+r.topic(), "its backlog 4 of the queued", "The books balance")
	release()
	r.keepsPromises(placesKept, sale, r.spawn().instance)
	r.toldTheTruth()
	r.run("close", 0, "has ended")
	r.awaitBooks("the queue to go", func(b seckill.Books) bool { return b.Mode == "sync" })
	r.ok(r.Drop(r.Context(), product))
}

func outlivesRedis(r *rig, _ *brokerServer) {
	r.open(63)
	allow := r.refuseOrders()
	sale, w := r.watched(seckill.Config{CommitWait: -1})
	for i := range 3 {
		r.await("FAILED", r.submit, sale, fmt.Sprint("bad", i))
	}
	must(r.Refund(r.Context(), product, "bad0"))
	release := r.lockOrders(writesWait)
	queued := r.enqueue(sale, "queued", 61)
	epoch := r.key("state")
	r.restart(r.redis)
	localtest.Eventually(r, "a rebuild to begin", func() bool { return r.key("state") != epoch })
	// Nothing in Redis or PostgreSQL says that these units are taken.
	r.expect(r.submit(sale, "newcomer"), 503, "UNAVAILABLE")
	release()
	for _, user := range queued {
		r.await("COMPLETED", r.status, sale, user)
	}
	r.awaitBooks("two dead letters", func(b seckill.Books) bool { return b.DeadLetters == 2 && b.OnSale == 0 })
	r.awaitLost(w, 0)
	allow()
	must(r.Retry(r.Context(), product, "bad1"))
	r.await("COMPLETED", r.status, sale, "bad1")
	r.keepsPromises(placesKept, sale)
	r.toldTheTruth()
	if refunded := r.resultsOf(broker.Refunded); len(refunded) != 1 || refunded["bad0"].ID == "" {
		r.Errorf("the refunds are %+v", refunded)
	}
}

func closesBehindALock(r *rig, _ *brokerServer) {
	r.open(5)
	// In this mode no batch stops to be prepared, which would wait for the orders anyway.
	cfg := must(pgxpool.ParseConfig(r.dsn))
	cfg.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeExec
	pool := must(pgxpool.NewWithConfig(r.Context(), cfg))
	r.Cleanup(pool.Close)
	sale := r.serve(seckill.Config{Pool: pool, CommitWait: -1})
	r.buy(sale, "first")
	release := r.lockOrders(writesWait)
	queued := r.enqueue(sale, "queued", 2)
	r.awaitBlockedWriter()
	r.exec("SET lock_timeout = '20s'; SELECT FROM seckill_products FOR UPDATE") // a batch gives up only after 30 s
	r.ok(r.Close(r.Context(), product))
	release()
	r.await("COMPLETED", r.status, sale, queued[1])
	r.awaitBooks("the queue to go", func(b seckill.Books) bool { return b.Mode == "sync" && b.Ordered == 3 })
	r.toldTheTruth()
}

func ignoresRepeats(r *rig, _ *brokerServer) {
	r.open(3)
	allow := r.refuseOrders()
	sale, w := r.watched(seckill.Config{CommitWait: -1})
	r.buy(sale, "ann")
	r.await("FAILED", r.submit, sale, "bad")
	must(r.Refund(r.Context(), product))
	allow()
	r.publish(append(r.repeats(), malformed...)...)
	awaitMetricFrom(r, w, "poolwatch_sale_stage_requests_total", float64(len(malformed)), "broker", "dropped")
	r.buy(sale, "bob") // behind the repeats
	if orders := r.orders(); len(orders) != 2 {
		r.Fatalf("the orders are %v", orders)
	}
	r.keepsPromises(placesKept, sale)
	r.toldTheTruth()
}

// A slow instance, or one on a primary that has been replaced, publishes after the marker.
func fencesALateMessage(r *rig, _ *brokerServer) {
	r.open(2)
	slow := &meddler{Broker: brokerAt(r.brokerURL)}
	stale := r.serve(seckill.Config{Broker: slow, CommitWait: -1})
	r.buy(stale, "ann")
	held, resume, sent := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	release := sync.OnceFunc(func() { close(resume) })
	defer release()
	slow.publish.Store(new(func(send func() error) error {
		slow.publish.Store(nil)
		close(held)
		<-resume
		err := send()
		sent <- err
		return err
	}))
	r.expect(r.submit(stale, "late"), 503, "UNAVAILABLE")
	<-held

	r.ok(r.rdb.FlushAll(r.Context()).Err())
	next := r.serve(seckill.Config{})
	r.await("NONE", r.status, next, "late")
	release()
	r.ok(<-sent)
	r.buy(next, "bob") // behind the late message
	if orders := r.orders(); len(orders) != 2 || orders["late"] != "" {
		r.Fatalf("the orders are %v", orders)
	}
	r.keepsPromises(placesKept, next)
	r.toldTheTruth()
}

func refusesWithoutItsBroker(r *rig, other *brokerServer) {
	r.open(20)
	sale := r.serve(seckill.Config{CommitWait: -1})
	r.buy(sale, "first")
	epoch := r.key("state")
	sale.stop()
	for _, flags := range [][]string{{"--broker="}, {"--broker", other.url}, {"--broker=", "--mode", "sync"}} {
		stray := r.spawn(flags...)
		stray.awaitLog("all instances must use its broker")
		r.expect(r.submit(stray.instance, "asks-the-stray"), 503, "UNAVAILABLE")
		stray.stop()
	}
	r.run("open --stock 20 --broker "+other.url, 2, "with another broker")
	// The same broker under another name is no other.
	same := r.spawn("--broker", strings.Replace(r.brokerURL, "127.0.0.1", "localhost", 1))
	r.keepsPromises(placesKept, same.instance)
	r.toldTheTruth()
	if r.key("state") != epoch {
		r.Error("the queue was rebuilt")
	}
}

func changesBroker(r *rig, other *brokerServer) {
	first := r.broker
	r.Admin, r.brokerURL = r.WithBroker(nil), ""
	r.open(30)
	r.refuseOrders()
	without := r.spawn("--commit-wait", "0")
	r.buy(without.instance, "early")
	r.await("FAILED", r.submit, without.instance, "bad0")

	with := r.with(first).spawn("--commit-wait", "0")
	with.awaitLog("instances without a broker are selling it")
	r.buy(without.instance, "unharmed")
	without.stop()
	r.buy(with.instance, "later")
	r.toldTheTruth()
	r.restart(r.redis)
	r.awaitBooks("the dead letter from before the broker", func(b seckill.Books) bool { return b.DeadLetters == 1 })

	release := r.lockOrders(writesWait)
	r.enqueue(with.instance, "queued", 5)
	r.run("abandon-broker", 2, "stop the instances")
	with.kill()
	r.exec("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'")
	r.run("abandon-broker", 0, "is given up")
	release()
	r.keepsPromises(placesKept, r.with(other).spawn().instance)
	r.toldTheTruth()
}

func handsMessagesOn(r *rig, _ *brokerServer) {
	r.open(30)
	killed := r.spawn("--commit-wait", "0")
	r.buy(killed.instance, "first")
	release := r.holdWrites()
	r.enqueue(killed.instance, "queued", 10)
	r.awaitBlockedWriter()
	stopped := r.spawn("--commit-wait", "0")
	killed.kill()
	r.enqueue(stopped.instance, "more", 10)
	stopped.stop()
	release()
	r.ok(r.rdb.FlushAll(r.Context()).Err())
	r.keepsPromises(placesKept, r.spawn().instance)
	r.toldTheTruth()
}

func sendsALostMessageAgain(r *rig, _ *brokerServer) {
	r.open(5)
	lossy := &meddler{Broker: brokerAt(r.brokerURL)}
	sale, w := r.watched(seckill.Config{Broker: lossy, CommitWait: -1})
	r.buy(sale, "first")
	lossy.publish.Store(new(func(func() error) error { return nil }))
	r.enqueue(sale, "lost", 1)

	lossy.publish.Store(new(func(func() error) error { return errors.New("it is full") }))
	r.expect(r.submit(sale, "unconfirmed"), 503, "UNAVAILABLE")
	r.expect(r.status(sale, "unconfirmed"), 503, "UNAVAILABLE")
	r.expect(r.submit(sale, "turned-away"), 503, "UNAVAILABLE")
	r.expect(r.submit(sale, "lost0"), 202, "QUEUING")
	r.expect(r.status(sale, "turned-away"), 200, "NONE")
	lossy.publish.Store(nil)
	r.await("COMPLETED", r.status, sale, "unconfirmed")
	r.await("COMPLETED", r.status, sale, "lost0")
	awaitMetric(r, w, "poolwatch_sale_blind", 0)
	r.keepsPromises(placesKept, sale)
	r.toldTheTruth()
}

func publishesInSyncMode(r *rig, _ *brokerServer) {
	r.open(20)
	queued := r.serve(seckill.Config{CommitWait: -1})
	release := r.lockOrders(writesWait)
	r.enqueue(queued, "queued", 5)
	draining := r.serve(seckill.Config{Sync: true})
	release()
	r.awaitBooks("sync mode", func(b seckill.Books) bool { return b.Mode == "sync" })
	r.keepsPromises(placesKept, queued, draining)
	r.toldTheTruth()
}

// survivesTheBrokersCrash needs a broker to itself.
func survivesTheBrokersCrash(r *rig) {
	sale, w := r.watched(seckill.Config{CommitWait: -1})
	r.buy(sale, "first")
	release := r.lockOrders(writesWait)
	queued := r.enqueue(sale, "queued", 10)
	r.ok(r.broker.Kill())
	awaitMetric(r, w, "poolwatch_sale_blind", 1, "broker")
	for i := range 5 {
		r.expect(r.submit(sale, fmt.Sprint("during", i)), 503, "UNAVAILABLE")
	}
	r.expect(r.status(sale, queued[9]), 200, "QUEUING")
	r.awaitBooks("no unit to be taken", func(b seckill.Books) bool { return b.OnSale == 19 })
	r.run("serve --listen 127.0.0.1:0", 2, "reach ", r.broker.Addr())
	r.ok(r.rdb.FlushAll(r.Context()).Err())
	release()
	r.ok(r.broker.Start(r.Context()))
	r.keepsPromises(placesKept, sale)
	r.toldTheTruth()
}

func TestOnlyAProgramThatUsesABrokerLinksItsClient(t *testing.T) {
	t.Parallel()
	const kafkaClient, rabbitClient = "github.com/twmb/franz-go", "github.com/rabbitmq/amqp091-go"
	for pkg, want := range map[string]string{".": "", "./saleapp": "", "./broker": "", "./broker/kafka": kafkaClient, "./broker/rabbitmq": rabbitClient} {
		deps := string(must(exec.Command("go", "list", "-deps", pkg).Output()))
		for _, client := range []string{kafkaClient, rabbitClient} {
			if links := strings.Contains(deps, client); links != (client == want) {
				t.Errorf("%s links %s: %t", pkg, client, links)
			}
		}
	}
}

func TestABrokersMistakesAreToldWithoutItsPassword(t *testing.T) {
	t.Parallel()
	r := queueRig(t)
	for line, phrase := range map[string]string{
		"open --stock 1 --broker nats://ann:hunter2@127.0.0.1":                  "does not start with kafka://",
		"open --stock 1 --broker amqp://ann:hun/ter2@127.0.0.1":                 "where its password ends",
		"open --stock 1 --broker kafka://127.0.0.1?password=hunter2":            "its parameters can be",
		"serve --broker kafka://ann:hunter2@127.0.0.1 --on-redis-down database": "choose one",
	} {
		if out := r.run(line, 2, phrase); strings.Contains(out, "ter2") {
			t.Errorf("%s: %s", line, out)
		}
	}
	for _, url := range []string{"kafka://ann:hunter2@127.0.0.1", "amqp://ann:hunter2@127.0.0.1"} {
		if shown := fmt.Sprintf("%+v %#v", brokerAt(url), brokerAt(url)); strings.Contains(shown, "hunter2") {
			t.Errorf("a Broker prints as %s", shown)
		}
	}
}
