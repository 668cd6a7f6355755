package pgxwatch_test

import (
	"context"
	"errors"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/poolwatch"
	"github.com/poolwatch/poolwatch/poolwatch/internal/watchtest"
)

// crowd starts n callers who each take a connection and give it straight back.
func crowd(ctx context.Context, pool *pgxpool.Pool, n int) *sync.WaitGroup {
	var callers sync.WaitGroup
	for range n {
		callers.Go(func() { _ = pool.AcquireFunc(ctx, func(*pgxpool.Conn) error { return nil }) })
	}
	return &callers
}

func TestABurstBetweenTwoScrapesShows(t *testing.T) {
	t.Parallel()
	const burst, callers = 50 * time.Millisecond, 20
	w, pool := watch(t, configure(t, "pool_max_conns=2"))
	hold(t, pool, 2)()
	watchtest.Settled(t, w)
	before := watchtest.Page(t, w)

	release := hold(t, pool, 2)
	queued := crowd(t.Context(), pool, callers)
	awaitWaiters(t, w, callers)
	time.Sleep(burst)
	release()
	queued.Wait()

	f, after := watchtest.Settled(t, w).Sum, watchtest.Page(t, w)
	if f.Waiters.Max != callers || f.Waiters.Last != 0 || f.Full < burst*9/10 || f.QueueWait.Above(burst*9/10) < callers {
		t.Errorf("frames: waiters %+v, full for %s, %d long waits", f.Waiters, f.Full, f.QueueWait.Above(burst*9/10))
	}
	for name, least := range map[string]float64{"waiters_peak": callers, "wait_peak_seconds": 0.05, "exhausted_seconds_total": 0.045} {
		if got := watchtest.Metric(after, "poolwatch_pool_"+name).Or(-1); got < least {
			t.Errorf("%s = %v, want at least %v", name, got, least)
		}
	}
	for _, page := range []string{before, after} {
		if got := watchtest.Metric(page, "poolwatch_pool_waiters"); got != frame.Known(0.0) {
			t.Errorf("a scrape saw %v waiters, so the burst was not between the two", got)
		}
	}
}

func TestAStallShowsBeforeAnyWaitEnds(t *testing.T) {
	t.Parallel()
	w, pool := watch(t, configure(t, "pool_max_conns=2"))
	hold(t, pool, 2)
	watchtest.Settled(t, w)
	ctx, giveUp := context.WithCancel(t.Context())
	queued := crowd(ctx, pool, 5)
	awaitWaiters(t, w, 5)
	watchtest.Settled(t, w)

	frames := watchtest.Settled(t, w).Frames
	last, page := frames[len(frames)-1], watchtest.Page(t, w)
	if last.Wait.Count != 0 || last.Waiting.Above(frame.DefaultWaitBudget) != 5 || last.OldestHolder < last.Waiting.Max {
		t.Errorf("last frame = %+v, want 5 overdue waiters and no wait ended", last)
	}
	if state := report.StateOf(frame.Assessed([]frame.PoolFrame{last}, frame.DefaultWaitBudget), frame.AllFacts); state != report.StateExhausted {
		t.Errorf("state = %s", state)
	}
	for name, least := range map[string]float64{"waiters": 5, "overdue_waiters": 5, "oldest_waiter_seconds": 0.1, "harm_seconds_total": 0.25} {
		if got := watchtest.Metric(page, "poolwatch_pool_"+name).Or(-1); got < least {
			t.Errorf("%s = %v, want at least %v", name, got, least)
		}
	}

	giveUp()
	queued.Wait()
	if f := watchtest.Settled(t, w).Sum; f.Timeouts != 5 || f.Waiters.Last != 0 || f.Wait.Count != 7 {
		t.Errorf("after giving up: %d timeouts, %d waiters, %d waits", f.Timeouts, f.Waiters.Last, f.Wait.Count)
	}
}

func TestAWaitForADialIsNotQueueing(t *testing.T) {
	t.Parallel()
	const dialTime = 200 * time.Millisecond
	cfg := configure(t, "pool_max_conns=4")
	dial := cfg.ConnConfig.DialFunc
	cfg.ConnConfig.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		time.Sleep(dialTime)
		return dial(ctx, network, address)
	}
	w, pool := watch(t, cfg)
	hold(t, pool, 2)
	f := watchtest.Settled(t, w).Sum
	if f.DialWait.Count != 2 || f.DialWait.Sum < 2*dialTime || f.DialWait.Sum+f.QueueWait.Sum != f.Wait.Sum || f.Dial.Sum < 2*dialTime {
		t.Errorf("wait %s = dial %s + queue %s; dials took %s", f.Wait.Sum, f.DialWait.Sum, f.QueueWait.Sum, f.Dial.Sum)
	}
	if f.Opened != (frame.OpenCounts{frame.OpenDemand: 2}) || f.Opening.Max != 1 || f.Full != 0 {
		t.Errorf("opened %v, opening %+v, full for %s", f.Opened, f.Opening, f.Full)
	}
}

func TestTheMinimumIsOpenedAsRefill(t *testing.T) {
	t.Parallel()
	w, _ := watch(t, configure(t, "pool_max_conns=8&pool_min_conns=3"))
	localtest.Eventually(t, "three idle connections", func() bool { return watchtest.Now(t, w).Sum.Idle.Last == 3 })
	seen := watchtest.Now(t, w)
	if seen.Totals.Opened != (frame.OpenCounts{frame.OpenRefill: 3}) || seen.Sum.Attempts != 0 || len(seen.Conns) != 3 {
		t.Errorf("opened %v, %d attempts, connections %v", seen.Totals.Opened, seen.Sum.Attempts, seen.Conns)
	}
	if s := seen.Settings; s.Max != frame.Known(8) || s.MinIdle != frame.Known(3) || s.MaxLifetime != frame.Known(time.Hour) {
		t.Errorf("settings = %+v", s)
	}
}

func TestAFailedDialHasItsCode(t *testing.T) {
	t.Parallel()
	for code, spoil := range map[frame.ErrorCode]func(*testing.T, *pgxpool.Config){
		frame.CodeTooManyConnections: func(t *testing.T, cfg *pgxpool.Config) {
			role := "limited_" + cfg.ConnConfig.Database
			localtest.Exec(t, localtest.Database(t), "CREATE ROLE "+role+" LOGIN CONNECTION LIMIT 0")
			cfg.ConnConfig.User = role
		},
		frame.CodeNetwork: func(_ *testing.T, cfg *pgxpool.Config) {
			cfg.ConnConfig.DialFunc = func(context.Context, string, string) (net.Conn, error) {
				return nil, &net.OpError{Op: "dial", Err: errors.New("refused")}
			}
		},
	} {
		cfg := configure(t, "")
		spoil(t, cfg)
		w, pool := watch(t, cfg)
		if err := pool.Ping(t.Context()); err == nil {
			t.Fatal("the dial succeeded")
		}
		f := watchtest.Settled(t, w).Sum
		if f.DialsFailed != 1 || f.Refused != 1 || f.Errors.Of(code) != 1 || f.Opening.Last != 0 || f.Opened.Sum() != 0 {
			t.Errorf("%s: frames = %+v", code, f)
		}
	}
}

func TestOnlyACallerWithAPermitTimesOutBehindTheGate(t *testing.T) {
	t.Parallel()
	w, pool := watch(t, configure(t, "pool_max_conns=1"))
	gate, err := w.NewGate("checkout", poolwatch.GateOptions{Pool: "orders", Permits: 2})
	if err != nil {
		t.Fatal(err)
	}
	hold(t, pool, 1)
	permit, err := gate.Acquire(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer permit.Release()

	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	beside := crowd(ctx, pool, 3)
	if err := pool.Ping(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatal(err)
	}
	beside.Wait()
	if f := watchtest.Settled(t, w).Sum; f.Timeouts != 4 || f.TimeoutsBehindGate != 1 {
		t.Errorf("%d timeouts, %d of them behind the gate; want 4 and 1", f.Timeouts, f.TimeoutsBehindGate)
	}
}
