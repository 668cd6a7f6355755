package sqlwatch_test

import (
	"database/sql"
	"sync"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"
	"go.uber.org/goleak"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/poolwatch"
	"github.com/poolwatch/poolwatch/poolwatch/internal/watchtest"
	"github.com/poolwatch/poolwatch/poolwatch/sqlwatch"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("os/exec.(*Cmd).Wait"))
}

func watch(t *testing.T) (*poolwatch.Watcher, *sql.DB) {
	t.Helper()
	db, err := sql.Open("pgx", localtest.Database(t))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	w := watchtest.New(t)
	if err := sqlwatch.Watch(w, "reports", db); err != nil {
		t.Fatal(err)
	}
	return w, db
}

func hold(t *testing.T, db *sql.DB, n int) (release func()) {
	t.Helper()
	held := make([]*sql.Conn, n)
	for i := range held {
		conn, err := db.Conn(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		held[i] = conn
	}
	return func() {
		for _, c := range held {
			_ = c.Close()
		}
	}
}

func await(t *testing.T, w *poolwatch.Watcher, what string, holds func(watchtest.Pool) bool) (seen watchtest.Pool) {
	t.Helper()
	localtest.Eventually(t, what, func() bool { seen = watchtest.Now(t, w); return holds(seen) })
	return seen
}

func TestTheDefaultPoolHasNoMaximumAndKeepsTwo(t *testing.T) {
	t.Parallel()
	w, db := watch(t)
	release := hold(t, db, 10)
	await(t, w, "ten active", func(p watchtest.Pool) bool { return p.Sum.Active.Last == 10 })
	release()
	seen := await(t, w, "eight to close as idle", func(p watchtest.Pool) bool {
		return p.Sum.Idle.Last == 2 && p.Totals.Closed[frame.CloseIdle] == 8 && p.Totals.Opened.Sum()-p.Totals.Closed.Sum() == 2
	})
	if s := seen.Settings; !s.Unlimited || s.Max.IsKnown() || s.MaxLifetime.IsKnown() || seen.Sum.Full != 0 || seen.Endpoint.Kind != frame.ServerPostgres {
		t.Errorf("status = %+v", seen.PoolStatus)
	}
	localtest.Eventually(t, "the idle limit to be inferred", func() bool {
		hold(t, db, 4)()
		return watchtest.Now(t, w).Settings.MinIdle == frame.Known(2)
	})
}

func TestWhatTheDriverCannotTellHasNoSeries(t *testing.T) {
	t.Parallel()
	w, _ := watch(t)
	watchtest.Settled(t, w)
	page := watchtest.Page(t, w)
	for name, want := range map[string]bool{
		"connections": true, "wait_seconds_count": true, "closed_total": true,
		"waiters": false, "hold_seconds_count": false, "acquire_timeouts_total": false, "max_connections": false,
	} {
		if got := watchtest.Metric(page, "poolwatch_pool_"+name).IsKnown(); got != want {
			t.Errorf("%s: exported = %v", name, got)
		}
	}
}

func TestAStallIsExhaustionThoughDBStatsAddsNoTime(t *testing.T) {
	t.Parallel()
	w, db := watch(t)
	db.SetMaxOpenConns(2)
	release := hold(t, db, 2)
	var callers sync.WaitGroup
	for range 5 {
		callers.Go(func() { _ = db.PingContext(t.Context()) })
	}
	seen := await(t, w, "five overdue waiters", func(p watchtest.Pool) bool { return p.Sum.Waiting.Above(frame.FrameLength) == 5 })
	if state := report.StateOf(frame.Assessed(seen.Frames[len(seen.Frames)-1:], frame.DefaultWaitBudget), seen.Facts); state != report.StateExhausted {
		t.Errorf("state = %s", state)
	}
	if stats := db.Stats(); stats.WaitCount != 5 || stats.WaitDuration != 0 || seen.Sum.Wait.Count != 0 {
		t.Errorf("while all wait: DBStats %+v, ended waits %+v", stats, seen.Sum.Wait)
	}

	release()
	callers.Wait()
	seen = await(t, w, "all the time waited", func(p watchtest.Pool) bool { return p.Sum.Wait.Sum == db.Stats().WaitDuration })
	if seen.Sum.Wait.Count < 5 || seen.Sum.Waiting.Count != 0 {
		t.Errorf("afterwards: ended %+v, waiting %+v", seen.Sum.Wait, seen.Sum.Waiting)
	}
}

func TestLifetimeClosesHaveTheirReason(t *testing.T) {
	t.Parallel()
	w, db := watch(t)
	release := hold(t, db, 2)
	db.SetConnMaxLifetime(time.Nanosecond)
	release()
	await(t, w, "two lifetime closes", func(p watchtest.Pool) bool { return p.Totals.Closed[frame.CloseLifetime] == 2 && p.Sum.Total.Last == 0 })
}
