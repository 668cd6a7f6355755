package pgxwatch_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/poolwatch/poolwatch/internal/lab/local"
	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/internal/pause"
	"github.com/poolwatch/poolwatch/poolwatch"
	"github.com/poolwatch/poolwatch/poolwatch/internal/watchtest"
)

const (
	ceiling, sessions = 160, 200
	// buyers are on each instance. One who is refused comes again after retry.
	buyers, retry = 200, 20 * time.Millisecond
	// A limiter has settleFor with a load, of which the last measuredFor count. A load that changes has first run for changeAfter.
	settleFor, measuredFor, changeAfter = 10 * time.Second, 3 * time.Second, 3 * time.Second
	// A fixed gate needs only startFor before it is measured.
	startFor = 300 * time.Millisecond

	orderTables = `CREATE TABLE stock (product int PRIMARY KEY, units int) WITH (fillfactor = 10); INSERT INTO stock SELECT generate_series(1, 100), 1e9;
		CREATE TABLE orders (id bigserial PRIMARY KEY, product int)`
	order = `WITH taken AS (UPDATE stock SET units = units - 1 WHERE product = $1 RETURNING product) INSERT INTO orders (product) SELECT product FROM taken`
)

// limiter lets a caller in, or not. Each instance has its own.
type limiter func(context.Context) (leave func(), admitted bool)

// limiters are those that are compared with the best fixed setting.
var limiters = map[string]func(testing.TB) limiter{
	"adaptive": func(tb testing.TB) limiter {
		return gateOf(tb, poolwatch.GateOptions{Permits: ceiling, Adaptive: true})
	},
}

func gateOf(tb testing.TB, opts poolwatch.GateOptions) limiter {
	gate, err := watchtest.New(tb).NewGate("checkout", opts)
	if err != nil {
		tb.Fatal(err)
	}
	return func(ctx context.Context) (func(), bool) {
		permit, err := gate.Acquire(ctx)
		return permit.Release, err == nil
	}
}

func fixed(permits int) func(testing.TB) limiter {
	return func(tb testing.TB) limiter { return gateOf(tb, poolwatch.GateOptions{Permits: permits}) }
}

// pace is orders a second, and the mean seconds that each kept its permit.
type pace struct{ throughput, hold float64 }

func (p pace) plus(more pace) pace { return pace{p.throughput + more.throughput, p.hold + more.hold} }

// turn is a time in which buyers order from so many products.
type turn struct {
	products int64
	lasts    time.Duration
}

// sell returns the pace in the last of the turns.
func sell(b *testing.B, pools []*pgxpool.Pool, newLimiter func(testing.TB) limiter, turns ...turn) (last pace) {
	// Old rows would make each run slower than the last.
	for _, statement := range []string{"VACUUM FULL stock", "TRUNCATE orders", "CHECKPOINT"} {
		if _, err := pools[0].Exec(b.Context(), statement); err != nil {
			b.Fatal(err)
		}
	}
	var buying sync.WaitGroup
	defer buying.Wait()
	ctx, stop := context.WithCancel(b.Context())
	defer stop()
	var choice, done, held atomic.Int64
	choice.Store(turns[0].products)
	for _, pool := range pools {
		enter := newLimiter(b)
		for range buyers {
			buying.Go(func() {
				for ctx.Err() == nil {
					leave, admitted := enter(ctx)
					if !admitted {
						pause.For(ctx, retry)
						continue
					}
					began := time.Now()
					if _, err := pool.Exec(b.Context(), order, 1+rand.Int64N(choice.Load())); err != nil {
						b.Error(err)
					}
					done.Add(1)
					held.Add(int64(time.Since(began)))
					leave()
				}
			})
		}
	}
	for _, t := range turns {
		choice.Store(t.products)
		done.Store(0)
		held.Store(0)
		time.Sleep(t.lasts)
		last = pace{float64(done.Load()) / t.lasts.Seconds(), time.Duration(held.Load() / max(1, done.Load())).Seconds()}
	}
	return last
}

func steady(b *testing.B, pools []*pgxpool.Pool, permits int, measured turn) pace {
	return sell(b, pools, fixed(permits), turn{measured.products, startFor}, measured)
}

func bestPermits(b *testing.B, pools []*pgxpool.Pool, products int64) int {
	sums, levels := map[int]int{}, []int{1, 2, 4, 8, 16, 32}
	for _, permits := range slices.Concat(levels, levels, levels) {
		sums[permits] += int(steady(b, pools, permits, turn{products, 700 * time.Millisecond}).throughput / 3)
	}
	b.Logf("orders a second by permits, with %d products: %v", products, sums)
	return slices.MaxFunc(levels, func(a, b int) int { return sums[a] - sums[b] })
}

func warmPools(b *testing.B, dsn string, instances int) (pools []*pgxpool.Pool) {
	for range instances {
		pool, err := pgxpool.New(b.Context(), fmt.Sprintf("%s&pool_max_conns=%d&pool_min_conns=%[2]d", dsn, sessions/instances))
		if err != nil {
			b.Fatal(err)
		}
		b.Cleanup(pool.Close)
		localtest.Eventually(b, "the pool to fill", func() bool { return int(pool.Stat().IdleConns()) == sessions/instances })
		pools = append(pools, pool)
	}
	return pools
}

// BenchmarkAdaptiveGate gives each limiter's throughput and hold as multiples of the best fixed setting's,
// 10 s after a start or a change of load. That setting runs again straight after each round. Commits go to the disk.
func BenchmarkAdaptiveGate(b *testing.B) {
	server, err := local.StartPostgres(b.Context(), local.PostgresOptions{
		MaxConnections: sessions + 10, Fsync: true, Settings: map[string]string{"autovacuum": "off", "enable_seqscan": "off"},
	})
	if err != nil {
		b.Fatal(err)
	}
	defer server.Close()
	localtest.Exec(b, server.DSN(), orderTables)
	for _, instances := range []int{1, 4} {
		b.Run(fmt.Sprint(instances, "-instances"), func(b *testing.B) {
			pools := warmPools(b, server.DSN(), instances)
			best := map[int64]int{1: bestPermits(b, pools, 1), 100: bestPermits(b, pools, 100)}
			compare := func(name string, newLimiter func(testing.TB) limiter, rounds int, turns ...turn) {
				b.Run(name, func(b *testing.B) {
					var got, fixed pace
					measured := turn{turns[len(turns)-1].products, measuredFor}
					for range rounds {
						got = got.plus(sell(b, pools, newLimiter, append(turns, measured)...))
						fixed = fixed.plus(steady(b, pools, best[measured.products], measured))
					}
					b.ReportMetric(0, "ns/op")
					b.ReportMetric(got.throughput/fixed.throughput, "throughput/best")
					b.ReportMetric(got.hold/fixed.hold, "hold/best")
				})
			}
			for _, load := range []struct{ products, before int64 }{{1, 100}, {100, 1}} {
				settling := turn{load.products, settleFor - measuredFor}
				compare(fmt.Sprint(load.products, "-products/80%-rule"), fixed(sessions/instances*4/5), 1, turn{load.products, time.Second})
				for _, name := range slices.Sorted(maps.Keys(limiters)) {
					rounds := 1
					if name == "adaptive" {
						rounds = 3
					}
					compare(fmt.Sprint(load.products, "-products/", name), limiters[name], rounds, settling)
					compare(fmt.Sprint(load.before, "-then-", load.products, "/", name), limiters[name], rounds, turn{load.before, changeAfter}, settling)
				}
			}
		})
	}
}
