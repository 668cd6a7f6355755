package pgxwatch_test

import (
	"context"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/poolwatch/pgxwatch"
)

const (
	callerDepth = 20
	// batch is short enough for every variant to meet the same noise.
	batch = 2000
)

// rivals are other tracers to measure beside the probe.
var rivals = map[string]func() pgx.QueryTracer{}

type variant struct {
	name string
	pool *pgxpool.Pool
}

// variants returns full, idle pools; the first is bare.
func variants(tb testing.TB) []variant {
	tb.Helper()
	cfg := configure(tb, "")
	_, off := watch(tb, cfg, pgxwatch.WithoutCallSites())
	_, on := watch(tb, cfg)
	all := []variant{{"bare", barePool(tb, cfg.Copy())}, {"sites-off", off}, {"sites-on", on}}
	for name, tracer := range rivals {
		traced := cfg.Copy()
		traced.ConnConfig.Tracer = tracer()
		all = append(all, variant{name, barePool(tb, traced)})
	}
	for _, v := range all {
		hold(tb, v.pool, int(cfg.MaxConns))()
	}
	return all
}

// cycle acquires and releases n times, from depth frames down.
//
//go:noinline
func cycle(tb testing.TB, pool *pgxpool.Pool, depth, n int) {
	if depth > 1 {
		cycle(tb, pool, depth-1, n)
		return
	}
	for range n {
		c, err := pool.Acquire(context.Background())
		if err != nil {
			tb.Error(err)
			return
		}
		c.Release()
	}
}

// BenchmarkAcquireRelease takes the variants in turns, and reports each as a
// multiple of bare pgxpool.
func BenchmarkAcquireRelease(b *testing.B) {
	b.Run("serial", func(b *testing.B) { compare(b, 1) })
	b.Run("parallel", func(b *testing.B) { compare(b, runtime.GOMAXPROCS(0)) })
}

func compare(b *testing.B, goroutines int) {
	all := variants(b)
	spent := make([]time.Duration, len(all))
	for b.Loop() {
		for i, v := range all {
			began := time.Now()
			var callers sync.WaitGroup
			for range goroutines {
				callers.Go(func() { cycle(b, v.pool, callerDepth, batch) })
			}
			callers.Wait()
			spent[i] += time.Since(began)
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(spent[0])/float64(b.N*batch*goroutines), "bare-ns")
	for i, v := range all[1:] {
		b.ReportMetric(float64(spent[i+1])/float64(spent[0]), v.name+"/bare")
		b.ReportMetric(allocations(b, v.pool), v.name+"-allocs")
	}
}

func allocations(tb testing.TB, pool *pgxpool.Pool) float64 {
	return testing.AllocsPerRun(batch, func() { cycle(tb, pool, callerDepth, 1) })
}

func TestAcquireAndReleaseAllocateOnce(t *testing.T) {
	for _, v := range variants(t)[1:3] {
		if n := allocations(t, v.pool); n > 1 {
			t.Errorf("%s: %v allocations", v.name, n)
		}
	}
}

// BenchmarkSelectOne is the same for a whole round trip on loopback.
func BenchmarkSelectOne(b *testing.B) {
	var all []localtest.Variant
	for _, v := range variants(b) {
		all = append(all, localtest.Repeating(b, v.name, func() error { return v.pool.QueryRow(b.Context(), "SELECT 1").Scan(new(int)) }))
	}
	localtest.Compare(b, all...)
}
