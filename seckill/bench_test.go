package seckill_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/redis/go-redis/v9"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/lab/local"
	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/poolwatch"
	"github.com/poolwatch/poolwatch/poolwatch/pgxwatch"
	"github.com/poolwatch/poolwatch/poolwatch/rediswatch"
	"github.com/poolwatch/poolwatch/seckill"
)

const (
	benchConnections = 512
	// Single runs vary widely, so a figure is the median of ratios within a round.
	benchRounds = 5
	benchSpan   = 2 * time.Second
	endless     = 1_000_000_000
)

// arena is servers that make commits durable, as in production.
type arena struct {
	*testing.B
	postgres  *local.Postgres
	databases int
	broker    *brokerServer // for the contenders that enter from now on
}

func newArena(b *testing.B) *arena {
	return &arena{B: b, postgres: localtest.Postgres(b, local.PostgresOptions{Fsync: true, MaxConnections: 700})}
}

// contender is a sale, with its probes on, in a database of its own.
type contender struct {
	*rig
	instance
	shared *pgxpool.Pool
}

func (a *arena) enter(mode frame.SaleMode, stock, poolSize int, cfg seckill.Config) contender {
	a.databases++
	name := fmt.Sprint("bench", a.databases)
	localtest.Exec(a, a.postgres.DSN(), "CREATE DATABASE "+name)
	cfg.Watcher = poolwatch.New(poolwatch.Options{})
	a.Cleanup(cfg.Watcher.Close)
	var rdb redis.UniversalClient
	if mode == frame.ModeQueue {
		rdb = redis.NewClient(&redis.Options{Addr: localtest.Redis(a, local.RedisOptions{}).Addr()})
		if err := rediswatch.Watch(cfg.Watcher, "stock", rdb); err != nil {
			a.Fatal(err)
		}
	}
	r := newRig(a.B, a.postgres.DatabaseDSN(name), "", rdb)
	if a.broker != nil {
		r.with(a.broker)
	}
	r.open(stock)
	cfg.Pool = must(pgxwatch.NewPool(a.Context(), cfg.Watcher, "orders", must(pgxpool.ParseConfig(fmt.Sprint(r.dsn, "&pool_max_conns=", poolSize)))))
	a.Cleanup(cfg.Pool.Close)
	c := contender{rig: r, instance: r.serve(cfg), shared: cfg.Pool}
	r.buy(c.instance, "first")
	return c
}

// bareServer decodes the same body, and gives a fixed answer.
func bareServer(b *testing.B) instance {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body struct {
			ProductID int64
			UserID    string
		}
		if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"status":"COMPLETED","orderId":"1"}`)
	}))
	b.Cleanup(server.Close)
	return instance{url: func() string { return server.URL }}
}

func forASpan() func() bool {
	var over atomic.Bool
	time.AfterFunc(benchSpan, func() { over.Store(true) })
	return func() bool { return !over.Load() }
}

func answersPerSecond(b *testing.B, at instance, want expected) float64 {
	began := time.Now()
	return float64(flood(b, at, benchConnections, forASpan(), want)[want]) / time.Since(began).Seconds()
}

// ordersPerSecond stops the clock when PostgreSQL has an order for every buyer who was accepted,
// and any broker their results.
func (c contender) ordersPerSecond() float64 {
	sold := func() (n int64) {
		c.ok(c.pool.QueryRow(c.Context(), "SELECT stock - remaining FROM seckill_products").Scan(&n))
		return n
	}
	before, began := sold(), time.Now()
	told := flood(c, c.instance, benchConnections, forASpan(), completed, queuing, busy)
	accepted := told[completed] + told[queuing]
	localtest.Eventually(c, "the queue to drain", func() bool { return sold()-before == accepted })
	localtest.Eventually(c, "the results to be published", func() (waiting bool) {
		c.ok(c.pool.QueryRow(c.Context(), "SELECT EXISTS (SELECT FROM seckill_results)").Scan(&waiting))
		return !waiting
	})
	return float64(accepted) / time.Since(began).Seconds()
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// compare runs a subject and its baseline by turns.
func compare(b *testing.B, unit, ratioUnit string, subject, baseline func() float64) {
	var rates, ratios []float64
	for b.Loop() {
		for range benchRounds {
			base, rate := baseline(), subject()
			rates, ratios = append(rates, rate), append(ratios, rate/base)
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(rates), unit)
	b.ReportMetric(median(ratios), ratioUnit)
}

func againstBare(b *testing.B, unit string, subject func() float64) {
	bare := bareServer(b)
	compare(b, unit, "of-bare", subject, func() float64 { return answersPerSecond(b, bare, completed) })
}

func BenchmarkOrdersWithoutCommitWait(b *testing.B) {
	againstBare(b, "orders/s", newArena(b).enter(frame.ModeQueue, endless, 10, seckill.Config{CommitWait: -1}).ordersPerSecond)
}

func BenchmarkOrdersByDefault(b *testing.B) {
	againstBare(b, "orders/s", newArena(b).enter(frame.ModeQueue, endless, 10, seckill.Config{}).ordersPerSecond)
}

func BenchmarkBroker(b *testing.B) {
	for _, kind := range brokerKinds {
		for name, cfg := range map[string]seckill.Config{"by-default": {}, "without-commit-wait": {CommitWait: -1}} {
			b.Run(kind+"/"+name, func(b *testing.B) {
				a := newArena(b)
				none := a.enter(frame.ModeQueue, endless, 10, cfg)
				a.broker = startBroker(b, kind, local.BrokerSecurity{})
				with := a.enter(frame.ModeQueue, endless, 10, cfg)
				compare(b, "orders/s", "of-none", with.ordersPerSecond, none.ordersPerSecond)
			})
		}
	}
}

func BenchmarkSoldOut(b *testing.B) {
	c := newArena(b).enter(frame.ModeQueue, 10_000, 10, seckill.Config{})
	for c.submit(c.instance, fmt.Sprint("probe", nextBuyer.Add(1))).Status != "SOLD_OUT" {
		flood(b, c.instance, benchConnections, forASpan(), completed, queuing, soldOut)
	}
	againstBare(b, "answers/s", func() float64 { return answersPerSecond(b, c.instance, soldOut) })
}

func BenchmarkQueueAgainstBestSync(b *testing.B) {
	a := newArena(b)
	var gated []contender
	for _, permits := range []int{1, 2, 4, 8} {
		gated = append(gated, a.enter(frame.ModeSync, endless, 10, seckill.Config{Permits: permits}))
	}
	queued := a.enter(frame.ModeQueue, endless, 10, seckill.Config{CommitWait: -1})
	compare(b, "orders/s", "times-sync", queued.ordersPerSecond, func() (best float64) {
		for _, c := range gated {
			best = max(best, c.ordersPerSecond())
		}
		return best
	})
}

// backOfficeP99 is in milliseconds, for a small query every 5 ms on the sale's
// own pool while 5,000 buyers ask at once. The buyers are a process of their own.
func (c contender) backOfficeP99() float64 {
	buyers := c.command("load", "--url", c.url(), "--buyers", "5000", "--prefix", fmt.Sprint("wave", nextBuyer.Add(1), "-"))
	c.ok(buyers.Start())
	done := make(chan error)
	go func() { done <- buyers.Wait() }()

	var mu sync.Mutex
	var took frame.Histogram
	var queries sync.WaitGroup
	for planned := time.Now(); ; planned = planned.Add(5 * time.Millisecond) {
		select {
		case err := <-done:
			queries.Wait()
			c.ok(err)
			return took.Sketch().Quantile(0.99).Seconds() * 1000
		case <-time.After(time.Until(planned)):
		}
		queries.Go(func() {
			if _, err := c.shared.Exec(c.Context(), "SELECT remaining FROM seckill_products"); err != nil {
				c.Error(err)
			}
			mu.Lock()
			defer mu.Unlock()
			took.Add(time.Since(planned))
		})
	}
}

func BenchmarkBackOffice(b *testing.B) {
	a := newArena(b)
	ungated := a.enter(frame.ModeSync, endless, 200, seckill.Config{NoGate: true})
	queued := a.enter(frame.ModeQueue, endless, 200, seckill.Config{})
	compare(b, "ungated-p99-ms", "times-queued", ungated.backOfficeP99, queued.backOfficeP99)
}

// statusesPerSecond asks without a product, for buyers who hold nothing.
func (c contender) statusesPerSecond() float64 {
	var answered atomic.Int64
	more, began := forASpan(), time.Now()
	inLanes(16, func(int) {
		for more() {
			if got := c.get(fmt.Sprint("queue-status?userId=", nextBuyer.Add(1))); got.Status != "NONE" {
				c.Errorf("heard %+v", got)
				return
			}
			answered.Add(1)
		}
	})
	return float64(answered.Load()) / time.Since(began).Seconds()
}

func BenchmarkStatusWithoutAProduct(b *testing.B) {
	for _, mode := range []frame.SaleMode{frame.ModeQueue, frame.ModeSync} {
		b.Run(string(mode), func(b *testing.B) {
			a := newArena(b)
			withProducts := func(n int) contender {
				c := a.enter(mode, endless, 10, seckill.Config{})
				c.openOthers(n - 1)
				localtest.Eventually(b, "every product to be served", func() bool {
					return c.get(fmt.Sprint("queue-status?userId=ann&productId=other-", n-2)).Status == "NONE" && c.get("queue-status?userId=ann").Status == "NONE"
				})
				return c
			}
			few, many := withProducts(3), withProducts(999)
			compare(b, "answers/s", "of-3-products", many.statusesPerSecond, few.statusesPerSecond)
		})
	}
}
