//go:build long

package rehearse

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/judge/diagnose"
	"github.com/poolwatch/poolwatch/internal/report"
)

// Each of these troubles looks like a cause that it is not.

func TestAQueueThatAStallLeftIsNoOverload(t *testing.T) {
	stall := scenario("stall", func(v Variation) workload {
		w := lockContention.workload(v)
		w.trouble = []traffic{v.at(0.9, w.calm[0].call)}
		w.inject = func(ctx context.Context, env *environment) error {
			env.background(func(ctx context.Context) {
				_ = execAsSuperuser(ctx, env.server, "BEGIN; LOCK TABLE stock; SELECT pg_sleep(3); COMMIT") // The findings show whether it ran.
			})
			return nil
		}
		return w
	})
	o := record(t, "lock_contention/stall-leaves-a-queue", Run{Drill: stall, Variation: quick(1), Trouble: 9 * time.Second})
	requireNamed(t, o, diagnose.LockContention)
}

func TestTheWaitsThatOutlastABlockerAreNoHotRow(t *testing.T) {
	job := scenario("job", func(v Variation) workload {
		buyers := []traffic{v.at(0.5, reserve(v, stockRows))}
		return workload{tuning: v.warm(), setup: stockTable, calm: buyers, trouble: buyers,
			inject: func(ctx context.Context, env *environment) error {
				env.background(func(ctx context.Context) {
					_ = execAsSuperuser(ctx, env.server, "BEGIN; UPDATE stock SET units = units; SELECT pg_sleep(4); COMMIT") // The findings show whether it ran.
				})
				return nil
			}}
	})
	o := record(t, "lock_contention/rows-of-a-job-that-commits", Run{Drill: job, Variation: quick(1), Trouble: 9 * time.Second})
	requireNamed(t, o, diagnose.LockContention)
	if last := o.Report.Findings[0]; strings.Contains(last.Summary, "one row") {
		t.Errorf("it is left as %+v", last)
	}
}

func TestAQueueThatOutgrowsItsDeadlinesKeepsItsCause(t *testing.T) {
	collapse := scenario("collapse", func(v Variation) workload {
		w := slowQuery.workload(v)
		others := v.at(0.15, query(v.Hold/4))
		w.dial, w.calm, w.trouble = v.Dial, append(w.calm, others), append(w.trouble, others)
		return w
	})
	o := record(t, "slow_query/deadlines-take-over", Run{Drill: collapse, Variation: quick(1), Trouble: 20 * time.Second})
	requireNamed(t, o, diagnose.SlowQuery)
	if first, last := o.Findings[0].Finding, o.Report.Findings[0]; !last.Active() || last.Blame != first.Blame {
		t.Errorf("it began as %+v, and is now %+v", first, last)
	}
}

func TestCancellationsBehindAnAlterTableAreLockContention(t *testing.T) {
	migration := scenario("migration", func(v Variation) workload {
		// Their deadline is so short that the pool never fills.
		hasty := traffic{rate: 10, deadline: 3 * v.Hold, call: reserve(v, stockRows)}
		return workload{tuning: v.warm(), setup: stockTable, calm: []traffic{hasty}, trouble: []traffic{hasty},
			inject: func(ctx context.Context, env *environment) error {
				report, err := env.connectAs(ctx, "nightly-report")
				if err != nil {
					return err
				}
				env.atEnd(func() { _ = report.Close(context.Background()) })
				_, err = report.Exec(ctx, "BEGIN; SELECT count(*) FROM stock")
				env.background(func(ctx context.Context) { _ = execAsSuperuser(ctx, env.server, "ALTER TABLE stock ADD colour text") })
				return err
			}}
	})
	o := record(t, "lock_contention/alter-table-and-deadlines", Run{Drill: migration, Variation: quick(1), Trouble: 6 * time.Second})
	requireNamed(t, o, diagnose.LockContention)
	if said := strings.Join(o.Report.Findings[0].Evidence, " "); !strings.Contains(said, "nightly-report") || !strings.Contains(said, "ALTER TABLE") {
		t.Errorf("it should name the report and the migration: %s", said)
	}
}

func TestARefillOfLostConnectionsIsNoColdPool(t *testing.T) {
	refill := scenario("refill", func(v Variation) workload {
		return workload{tuning: v.warm(), dial: v.Dial, calm: []traffic{v.usual()}, trouble: []traffic{v.usual()},
			inject: func(ctx context.Context, env *environment) error {
				return execAsSuperuser(ctx, env.server, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'shop'")
			}}
	})
	o := record(t, "healthy/refill-of-lost-connections", Run{Drill: refill, Variation: quick(1), Trouble: 6 * time.Second})
	requireOnly(t, o)
	if pool, _ := o.trouble(); pool.Opened.Sum() < int64(o.Tuning.Max/2) {
		t.Errorf("the pool was not refilled\n%s", describe(o))
	}
}

func TestDialsThatHangAreNoLeak(t *testing.T) {
	hanging := scenario("hanging dials", func(v Variation) workload {
		patient := traffic{every: 500 * time.Millisecond, deadline: time.Minute, call: query(v.Hold)}
		return workload{tuning: Tuning{SQL: true, Max: v.Size, MinIdle: v.Size}, calm: []traffic{patient}, trouble: []traffic{patient},
			inject: func(_ context.Context, env *environment) error {
				env.network.blackHole.Store(true)
				return nil
			}}
	})
	o := record(t, "unexplained/dials-that-hang", Run{Drill: hanging, Variation: quick(1), Trouble: patience, Enough: untilFound(report.CauseUnexplained)})
	requireNamed(t, o, report.CauseUnexplained)
}

func TestARollingRestartHasNoFinding(t *testing.T) {
	dashboard := recording(t, "healthy/rolling-restart")
	pool := frame.PoolKey{Service: "shop", Pool: "orders"}
	rollout := scenario("rollout", func(v Variation) workload {
		replace := func(ctx context.Context, env *environment) (err error) {
			for i, old := range env.services {
				env.services[i], err = env.startService(ctx, pool, fmt.Sprint("new-", i+1), old.pool.Config().ConnString(), v.warm())
				if err != nil {
					return err
				}
				if err := dashboard.Watch(Sources{Pool: pool, Targets: env.targets(), Database: env.server.DSN()}); err != nil {
					return err
				}
				old.close()
			}
			return nil
		}
		return workload{tuning: v.warm(), instances: 2, dial: v.Dial, calm: []traffic{v.usual()}, inject: replace, trouble: []traffic{v.usual()}}
	})
	o := execute(t, Run{Drill: rollout, Variation: quick(1), Trouble: 6 * time.Second, Dashboard: dashboard, Pool: pool})
	requireSilent(t, o)
	if in := o.Window().Instances; len(in) != 2 || in[0].Instance != "new-1" {
		t.Errorf("the instances were not replaced: %+v", in)
	}
}

func TestAServerThatStopsBehindPgBouncerIsUnreachable(t *testing.T) {
	o := record(t, "unreachable/behind-pgbouncer", Run{Drill: unreachable, Variation: quick(1), Pooled: true, Trouble: 6 * time.Second})
	requireNamed(t, o, diagnose.Unreachable)
}
