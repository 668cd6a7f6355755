package pgxwatch_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/poolwatch/internal/watchtest"
	"github.com/poolwatch/poolwatch/poolwatch/pgxwatch"
)

func forgetRows(ctx context.Context, pool *pgxpool.Pool) (pgx.Rows, error) {
	return pool.Query(ctx, "SELECT generate_series(1, 3)")
}

func slowQuery(ctx context.Context, pool *pgxpool.Pool) {
	_, _ = pool.Exec(ctx, "SELECT pg_sleep(600)")
}

func callsFrom(groups []frame.CallGroup, function string) []frame.Call {
	i := slices.IndexFunc(groups, func(g frame.CallGroup) bool { return strings.HasSuffix(g.Stack.Site().Function, "."+function) })
	if i < 0 {
		return nil
	}
	return groups[i].Calls
}

func TestALeakIsToldFromASlowQuery(t *testing.T) {
	t.Parallel()
	w, pool := watch(t, configure(t, "pool_max_conns=2"))
	rows, err := forgetRows(t.Context(), pool)
	if err != nil {
		t.Fatal(err)
	}
	defer rows.Close()
	go slowQuery(t.Context(), pool)

	var holders []frame.CallGroup
	localtest.Eventually(t, "the slow query to be reading", func() bool {
		holders = watchtest.Now(t, w).Callers.Holders
		slow := callsFrom(holders, "slowQuery")
		return len(slow) == 1 && slow[0].Reading
	})
	leaked := callsFrom(holders[:1], "forgetRows")
	if len(leaked) != 1 || leaked[0].Reading || leaked[0].PID != rows.Conn().PgConn().PID() {
		t.Errorf("holders = %+v, want the forgotten rows first, with their pid, and not reading", holders)
	}
	if site := holders[0].Stack.Site(); !strings.HasSuffix(site.File, "callers_test.go") || site.Line == 0 {
		t.Errorf("call site = %+v", site)
	}
}

func TestOneWaiterWithItsOwnStackIsInTheSample(t *testing.T) {
	t.Parallel()
	const half = 1000
	cfg := configure(t, "pool_max_conns=1")
	w, pool := watch(t, cfg)
	hold(t, pool, 1)
	ctx, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	queued := func(n int32) {
		localtest.Eventually(t, "the callers to queue", func() bool { return watchtest.Now(t, w).Sum.Waiters.Last == n })
	}
	// An even sample of this queue takes every eighth place, and the odd one has place 1,001.
	crowd(ctx, pool, half+1)
	queued(half + 1)
	go slowQuery(ctx, pool)
	queued(half + 2)
	crowd(ctx, pool, half)
	queued(2*half + 2)

	waiters := watchtest.Now(t, w).Callers.Waiters
	if odd, all := len(callsFrom(waiters, "slowQuery")), countCalls(waiters); odd != 1 || all > 260 {
		t.Errorf("the sample has %d waiters, %d of them the odd one", all, odd)
	}
}

func TestCallSitesCanBeOff(t *testing.T) {
	t.Parallel()
	w, pool := watch(t, configure(t, ""), pgxwatch.WithoutCallSites())
	hold(t, pool, 2)
	if holders := watchtest.Now(t, w).Callers.Holders; len(holders) != 1 || len(holders[0].Calls) != 2 || holders[0].Stack != nil {
		t.Errorf("holders = %+v, want two with no stack", holders)
	}
}

func TestAHijackedConnectionIsHeldUntilItIsClosed(t *testing.T) {
	t.Parallel()
	w, pool := watch(t, configure(t, ""))
	c, err := pool.Acquire(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	own := c.Hijack()
	if active := watchtest.Settled(t, w).Sum.Active.Last; active != 1 {
		t.Errorf("%d active, want 1", active)
	}
	if err := own.Close(t.Context()); err != nil {
		t.Fatal(err)
	}
	if f := watchtest.Settled(t, w).Sum; f.Active.Last != 0 || f.Closed[frame.CloseUnknown] != 1 {
		t.Errorf("%d active, closed %v", f.Active.Last, f.Closed)
	}
}

func TestTakingEveryIdleConnectionIsNoDemand(t *testing.T) {
	t.Parallel()
	w, pool := watch(t, configure(t, "pool_max_conns=3"))
	hold(t, pool, 3)()
	taken := pool.AcquireAllIdle(t.Context())
	active := watchtest.Settled(t, w).Sum.Active.Last
	for _, c := range taken {
		c.Release()
	}
	if f := watchtest.Settled(t, w).Sum; active != 3 || f.Idle.Last != 3 || f.Attempts != 3 || f.Released != 3 {
		t.Errorf("%d active while taken; then %d idle, %d attempts, %d released", active, f.Idle.Last, f.Attempts, f.Released)
	}
}

func TestTheProbeKeepsCountWhileCallersGiveUpAtEveryMoment(t *testing.T) {
	t.Parallel()
	cfg := configure(t, "pool_max_conns=4")
	var pings atomic.Int64
	cfg.ShouldPing = func(context.Context, pgxpool.ShouldPingParams) bool { return pings.Add(1)%3 == 0 }
	w, pool := watch(t, cfg)
	var callers sync.WaitGroup
	for worker := range 16 {
		callers.Go(func() {
			for step := range 60 {
				ctx, cancel := context.WithTimeout(t.Context(), time.Duration(1+(worker*60+step)%97)*100*time.Microsecond)
				_, _ = pool.Exec(ctx, "SELECT 1")
				cancel()
			}
		})
	}
	callers.Wait()
	localtest.Await(t, "the probe to agree with the pool", func() (struct{}, error) {
		f, stat := watchtest.Now(t, w).Sum, pool.Stat()
		agree := f.Idle.Last == stat.TotalConns() && f.Opened.Sum()-f.Closed.Sum() == int64(f.Idle.Last) &&
			f.Active.Last+f.Opening.Last+f.Waiters.Last == 0
		if !agree || f.Attempts == 0 || f.Attempts != f.Acquired+f.Timeouts+f.Refused || f.Acquired != f.Released {
			return struct{}{}, fmt.Errorf("the pool has %d; frames: %+v", stat.TotalConns(), f)
		}
		return struct{}{}, nil
	})
}
