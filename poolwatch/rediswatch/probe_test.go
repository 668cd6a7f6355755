package rediswatch_test

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"go.uber.org/goleak"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/lab/local"
	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/poolwatch"
	"github.com/poolwatch/poolwatch/poolwatch/internal/watchtest"
	"github.com/poolwatch/poolwatch/poolwatch/rediswatch"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func watch(t *testing.T, rdb redis.UniversalClient) *poolwatch.Watcher {
	t.Helper()
	t.Cleanup(func() { _ = rdb.Close() })
	w := watchtest.New(t)
	if err := rediswatch.Watch(w, "stock", rdb); err != nil {
		t.Fatal(err)
	}
	return w
}

// fullPool returns a pool of two, with both connections taken until release.
func fullPool(t *testing.T, timeout time.Duration) (w *poolwatch.Watcher, rdb *redis.Client, release func()) {
	t.Helper()
	rdb = redis.NewClient(&redis.Options{Addr: localtest.Redis(t, local.RedisOptions{}).Addr(), PoolSize: 2, PoolTimeout: timeout, MaxRetries: -1})
	w = watch(t, rdb)
	a, b := rdb.Conn(), rdb.Conn()
	if err := errors.Join(a.Ping(t.Context()).Err(), b.Ping(t.Context()).Err()); err != nil {
		t.Fatal(err)
	}
	await(t, w, "two active", func(f frame.PoolFrame) bool { return f.Active.Last == 2 })
	return w, rdb, func() { _, _ = a.Close(), b.Close() }
}

func await(t *testing.T, w *poolwatch.Watcher, what string, holds func(frame.PoolFrame) bool) (seen watchtest.Pool) {
	t.Helper()
	localtest.Eventually(t, what, func() bool { seen = watchtest.Now(t, w); return holds(seen.Sum) })
	return seen
}

func crowd(ctx context.Context, rdb *redis.Client, n int) *sync.WaitGroup {
	var callers sync.WaitGroup
	for range n {
		callers.Go(func() { rdb.Ping(ctx) })
	}
	return &callers
}

func TestAStallShowsAndItsWaitsAreCounted(t *testing.T) {
	t.Parallel()
	w, rdb, release := fullPool(t, time.Hour)
	callers := crowd(t.Context(), rdb, 5)
	seen := await(t, w, "five overdue waiters", func(f frame.PoolFrame) bool { return f.Waiters.Last == 5 && f.Waiting.Above(frame.FrameLength) == 5 })
	if state := report.StateOf(frame.Assessed(seen.Frames[len(seen.Frames)-1:], frame.DefaultWaitBudget), seen.Facts); state != report.StateExhausted {
		t.Errorf("state = %s", state)
	}
	if s := seen.Settings; s.Max != frame.Known(2) || s.AcquireTimeout != frame.Known(time.Hour) {
		t.Errorf("status = %+v", seen.PoolStatus)
	}
	release()
	callers.Wait()
	f := await(t, w, "the waits to end", func(f frame.PoolFrame) bool { return f.Idle.Last == 2 && f.Wait.Count == 5 && f.Acquired == 7 }).Sum
	if f.Wait.Mean() < frame.FrameLength || f.Timeouts != 0 || f.Opened.Sum() != 2 || f.Closed.Sum() != 0 {
		t.Errorf("frames = %+v", f)
	}
}

func TestPoolTimeoutsAreCounted(t *testing.T) {
	t.Parallel()
	w, rdb, release := fullPool(t, 50*time.Millisecond)
	defer release()
	crowd(t.Context(), rdb, 3).Wait()
	await(t, w, "three timeouts", func(f frame.PoolFrame) bool { return f.Timeouts == 3 && f.Waiters.Last == 0 })
}

func TestCallersWhoLeaveAStallCountThoughGoRedisIgnoresThem(t *testing.T) {
	t.Parallel()
	w, rdb, release := fullPool(t, time.Hour)
	defer release()
	ctx, leave := context.WithCancel(t.Context())
	callers := crowd(ctx, rdb, 4)
	await(t, w, "four waiters", func(f frame.PoolFrame) bool { return f.Waiters.Last == 4 })
	leave()
	callers.Wait()
	await(t, w, "four timeouts", func(f frame.PoolFrame) bool { return f.Timeouts == 4 })
	if n := rdb.PoolStats().Timeouts; n != 0 {
		t.Errorf("go-redis now counts %d of them itself", n)
	}
}

func TestAClustersPoolsAddUp(t *testing.T) {
	t.Parallel()
	nodes := localtest.RedisCluster(t, local.RedisClusterOptions{}).Addrs()
	rdb := redis.NewClusterClient(&redis.ClusterOptions{Addrs: nodes, PoolSize: 4})
	w := watch(t, rdb)
	for key := range 50 {
		if err := rdb.Set(t.Context(), strconv.Itoa(key), 1, 0).Err(); err != nil {
			t.Fatal(err)
		}
	}
	await(t, w, "every node's pool", func(f frame.PoolFrame) bool {
		return int(f.Limit) == 4*len(nodes) && int(f.Idle.Last) >= len(nodes) && uint32(f.Idle.Last) == rdb.PoolStats().IdleConns
	})
}

func TestAClientThatCannotBeWatchedIsNamed(t *testing.T) {
	type wrapped struct{ redis.UniversalClient }
	for want, rdb := range map[string]redis.UniversalClient{"is nil": (*redis.Client)(nil), "hides its pools": wrapped{}} {
		if err := rediswatch.Watch(watchtest.New(t), "stock", rdb); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want one with %q", err, want)
		}
	}
}
