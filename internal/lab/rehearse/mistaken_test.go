//go:build long

package rehearse

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

// Each of these troubles looks like a cause that it is not.

func TestAQueueThatAStallLeftIsNoOverload(t *testing.T) {
	stall := scenario("stall", func(v Variation) script {
		sc := lockContention.write(v)
		sc.trouble = []traffic{v.at(0.9, sc.calm[0].call)}
		sc.strike = func(ctx context.Context, st *stage) error {
			st.background(func(ctx context.Context) {
				_ = administer(ctx, st.server, "BEGIN; LOCK TABLE stock; SELECT pg_sleep(3); COMMIT") // The findings show whether it ran.
			})
			return nil
		}
		return sc
	})
	o := record(t, "lock_contention/stall-leaves-a-queue", Run{Drill: stall, Variation: quick(1), Trouble: 9 * time.Second})
	requireNamed(t, o, report.CauseLockContention)
}

func TestARefillOfLostConnectionsIsNoColdPool(t *testing.T) {
	refill := scenario("refill", func(v Variation) script {
		return script{tuning: v.warm(), dial: v.Dial, calm: []traffic{v.usual()}, trouble: []traffic{v.usual()},
			strike: func(ctx context.Context, st *stage) error {
				return administer(ctx, st.server, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'shop'")
			}}
	})
	o := record(t, "healthy/refill-of-lost-connections", Run{Drill: refill, Variation: quick(1), Trouble: 6 * time.Second})
	requireOnly(t, o)
	if pool, _ := o.trouble(); pool.Opened.Sum() < int64(o.Tuning.Max/2) {
		t.Errorf("the pool was not refilled\n%s", describe(o))
	}
}

func TestDialsThatHangAreNoLeak(t *testing.T) {
	hanging := scenario("hanging dials", func(v Variation) script {
		patient := traffic{every: 500 * time.Millisecond, deadline: time.Minute, call: query(v.Hold)}
		return script{tuning: Tuning{SQL: true, Max: v.Size, MinIdle: v.Size}, calm: []traffic{patient}, trouble: []traffic{patient},
			strike: func(_ context.Context, st *stage) error {
				st.network.blackHole.Store(true)
				return nil
			}}
	})
	o := record(t, "unexplained/dials-that-hang", Run{Drill: hanging, Variation: quick(1), Trouble: patience, Enough: untilFound(report.CauseUnexplained)})
	requireNamed(t, o, report.CauseUnexplained)
}

func TestARollingRestartHasNoFinding(t *testing.T) {
	dashboard := recording(t, "healthy/rolling-restart")
	pool := frame.PoolKey{Service: "shop", Pool: "orders"}
	rollout := scenario("rollout", func(v Variation) script {
		replace := func(ctx context.Context, st *stage) (err error) {
			for i, old := range st.services {
				st.services[i], err = st.startService(ctx, pool, fmt.Sprint("new-", i+1), old.pool.Config().ConnString(), v.warm())
				if err != nil {
					return err
				}
				if err := dashboard.Watch(Scene{Pool: pool, Targets: st.targets(), Database: st.server.DSN()}); err != nil {
					return err
				}
				old.close()
			}
			return nil
		}
		return script{tuning: v.warm(), instances: 2, dial: v.Dial, calm: []traffic{v.usual()}, strike: replace, trouble: []traffic{v.usual()}}
	})
	o := perform(t, Run{Drill: rollout, Variation: quick(1), Trouble: 6 * time.Second, Dashboard: dashboard, Pool: pool})
	requireSilent(t, o)
	if in := o.Window().Instances; len(in) != 2 || in[0].Instance != "new-1" {
		t.Errorf("the instances were not replaced: %+v", in)
	}
}
