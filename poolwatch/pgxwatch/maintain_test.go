package pgxwatch_test

import (
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/poolwatch/internal/watchtest"
	"github.com/poolwatch/poolwatch/poolwatch/pgxwatch"
)

func TestKeepaliveOutlastsTheServersIdleTimeout(t *testing.T) {
	t.Parallel()
	const cutOff = "idle_session_timeout=3000&pool_max_conns=2"
	kept, keptPool := watch(t, configure(t, cutOff), pgxwatch.WithKeepalive(200*time.Millisecond))
	left, leftPool := watch(t, configure(t, cutOff))
	hold(t, keptPool, 2)()
	hold(t, leftPool, 1)()

	_, observer := watch(t, configure(t, ""))
	localtest.Eventually(t, "the server to cut off the pool without keepalive", func() bool {
		var sessions int
		err := observer.QueryRow(t.Context(), "SELECT count(*) FROM pg_stat_activity WHERE datname = $1", leftPool.Config().ConnConfig.Database).Scan(&sessions)
		return err == nil && sessions == 0
	})
	hold(t, keptPool, 2)()
	hold(t, leftPool, 1)()

	if f := watchtest.Settled(t, kept).Sum; f.Closed.Sum() != 0 || f.Attempts != 4 || f.Hold.Count != 4 {
		t.Errorf("with keepalive: closed %v, %d attempts, %d holds; pings must not count", f.Closed, f.Attempts, f.Hold.Count)
	}
	for _, e := range watchtest.Settled(t, left).Events {
		if e.Close == frame.CloseFailedPing && e.IdleFor > 2*time.Second && e.Code == frame.CodeIdleSessionTimeout {
			return
		}
	}
	t.Errorf("without keepalive: events %+v, want a failed ping with its idle time and code", watchtest.Now(t, left).Events)
}

func TestKeepaliveLetsIdleConnectionsRetire(t *testing.T) {
	t.Parallel()
	w, pool := watch(t, configure(t, "pool_max_conns=4&pool_min_conns=1&pool_max_conn_idle_time=600ms"), pgxwatch.WithKeepalive(100*time.Millisecond))
	hold(t, pool, 4)()
	localtest.Eventually(t, "the pool to shrink", func() bool { return pool.Stat().TotalConns() == 1 })
	if f := watchtest.Settled(t, w).Sum; f.Closed != (frame.CloseCounts{frame.CloseIdle: 3}) || f.Idle.Last != 1 {
		t.Errorf("closed %v, %d idle", f.Closed, f.Idle.Last)
	}
}

func TestWarmingOpensConnectionsUntilItIsUndone(t *testing.T) {
	t.Parallel()
	const idleTime = time.Second
	cfg := configure(t, "pool_max_conns=8&pool_health_check_period=50ms")
	cfg.MaxConnIdleTime = idleTime
	w, pool := watch(t, cfg)
	warm := frame.Control{ID: "1", Kind: frame.ControlWarm, PoolKey: frame.PoolKey{Service: "shop", Pool: "orders"}, Value: 9, Until: time.Now().Add(time.Hour)}
	if acks := watchtest.Control(t, w, warm); acks[0].Problem != `pool "orders" can keep 1 to 8 connections open, not 9` {
		t.Errorf("acks = %+v", acks)
	}
	warm.Value = 6
	watchtest.Control(t, w, warm)
	localtest.Eventually(t, "six connections to outlast their idle time", func() bool {
		conns := watchtest.Now(t, w).Conns
		return len(conns) == 6 && time.Since(conns[0].Opened) > 3*idleTime/2
	})
	if f := watchtest.Now(t, w).Sum; f.Attempts+f.Wait.Count+f.Hold.Count+f.Opened[frame.OpenDemand] != 0 || f.Active.Max != 0 {
		t.Errorf("warming passed for demand: %+v", f)
	}

	watchtest.Control(t, w)
	localtest.Eventually(t, "the pool to cool", func() bool { return pool.Stat().TotalConns() == 0 })
	if f := watchtest.Settled(t, w).Sum; f.Closed[frame.CloseIdle] != f.Opened.Sum() {
		t.Errorf("opened %v, closed %v", f.Opened, f.Closed)
	}
}
