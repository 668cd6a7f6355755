package pgxwatch_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/poolwatch"
	"github.com/poolwatch/poolwatch/poolwatch/internal/watchtest"
	"github.com/poolwatch/poolwatch/poolwatch/pgxwatch"
)

// awaitRows waits for a profile with one connection for each title, which does "activity: statement".
func awaitRows(t *testing.T, w *poolwatch.Watcher, want map[string]string) {
	t.Helper()
	localtest.Await(t, "the profile", func() (struct{}, error) {
		pool, got := watchtest.Settled(t, w), map[string]string{}
		for _, row := range pool.Profiles[len(pool.Profiles)-1].Rows {
			if math.Abs(float64(row.Connections)-1) < 0.01 {
				got[pool.Names.Titles().Of(pool.Names.Paths[row.Path])] = row.Doing.String() + ": " + pool.Names.Statements[row.Statement]
			}
		}
		if !maps.Equal(got, want) {
			return struct{}{}, fmt.Errorf("got %q", got)
		}
		return struct{}{}, nil
	})
}

func TestTheProfileSaysWhatEachHolderIsDoing(t *testing.T) {
	t.Parallel()
	w, pool := watch(t, configure(t, "pool_max_conns=6"))
	var holders sync.WaitGroup
	t.Cleanup(holders.Wait)
	holdFor := func(route string, do func(context.Context, *pgx.Conn)) {
		holders.Go(func() {
			ctx := poolwatch.WithRoute(t.Context(), route)
			_ = pool.AcquireFunc(ctx, func(c *pgxpool.Conn) error {
				do(ctx, c.Conn())
				<-ctx.Done()
				return nil
			})
		})
	}
	holdFor("report", func(ctx context.Context, c *pgx.Conn) { _, _ = c.Exec(ctx, "SELECT pg_sleep(600), 'hunter2'") })
	holdFor("pay", func(ctx context.Context, c *pgx.Conn) { _, _ = c.Begin(ctx) })
	holdFor("render", func(ctx context.Context, c *pgx.Conn) { _, _ = c.Exec(ctx, "SELECT $1::text", "hunter2") })
	holdFor("export", func(ctx context.Context, c *pgx.Conn) { _, _ = c.Query(ctx, "SELECT generate_series(1, $1)", 3) })
	holdFor("listener", func(ctx context.Context, c *pgx.Conn) {
		_, _ = c.Exec(ctx, "LISTEN prices")
		_, _ = c.WaitForNotification(ctx)
	})
	holdFor("unused", func(context.Context, *pgx.Conn) {})
	awaitRows(t, w, map[string]string{
		"report": "server: SELECT pg_sleep(?), ?", "pay": "idle_in_transaction: begin", "render": "idle: SELECT $1::text",
		"export": "reading_rows: SELECT generate_series(?, $1)", "listener": "idle: LISTEN prices", "unused": "idle: ",
	})

	crowd(poolwatch.WithRoute(t.Context(), "browse"), pool, 3)
	localtest.Eventually(t, "three to wait under their route", func() bool {
		now := watchtest.Settled(t, w)
		for _, use := range now.Profiles[len(now.Profiles)-1].Paths {
			if now.Names.Paths[use.Path].Route == "browse" {
				return math.Abs(float64(use.Waiting)-3) < 0.01
			}
		}
		return false
	})
	if feed, _ := json.Marshal(watchtest.Feed(t, w, "")); strings.Contains(string(feed), "hunter2") {
		t.Error("the feed has a literal or an argument")
	}
}

// begin is a data layer's helper, which is nobody's culprit.
func begin(t *testing.T, pool *pgxpool.Pool) {
	tx, err := pool.Begin(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = tx.Rollback(context.Background()) })
}

func checkout(t *testing.T, pool *pgxpool.Pool) { begin(t, pool) }
func refund(t *testing.T, pool *pgxpool.Pool)   { begin(t, pool) }

func TestWithoutRoutesAPathGoesByWhatSetsItApart(t *testing.T) {
	t.Parallel()
	w, pool := watch(t, configure(t, ""), pgxwatch.WithoutStatements())
	checkout(t, pool)
	refund(t, pool)
	awaitRows(t, w, map[string]string{"pgxwatch_test.checkout": "idle_in_transaction: ", "pgxwatch_test.refund": "idle_in_transaction: "})
}

// mixedLoad has holds far shorter and far longer than the time between two samples.
func mixedLoad(tb testing.TB, pool *pgxpool.Pool, routes int, d time.Duration) {
	var callers sync.WaitGroup
	end := time.Now().Add(d)
	for worker := range 6 {
		callers.Go(func() {
			for n := worker; time.Now().Before(end); n += 6 {
				ctx := poolwatch.WithRoute(tb.Context(), fmt.Sprint("route ", n%routes))
				if _, err := pool.Exec(ctx, "SELECT pg_sleep($1)", float64(worker*worker*worker)/1000); err != nil {
					tb.Error(err)
				}
				time.Sleep(time.Duration(n%3) * time.Millisecond)
			}
		})
	}
	callers.Wait()
}

// profileOverActive runs that load, and compares the profile's total with the mean of the pool's own gauge.
func profileOverActive(tb testing.TB, routes int, d time.Duration) float64 {
	cfg := configure(tb, "pool_max_conns=4")
	w, pool := watch(tb, cfg)
	mixedLoad(tb, pool, routes, d)
	all := watchtest.Settled(tb, w)
	return frame.MergeProfiles(frame.OverTime, all.Profiles).Connections() / float64(all.Sum.Active.Mean)
}

func TestTheProfileAddsUpToTheMeanActive(t *testing.T) {
	t.Parallel()
	for _, routes := range []int{20, 10_000} {
		if ratio := profileOverActive(t, routes, time.Second); math.Abs(ratio-1) > 0.05 {
			t.Errorf("%d routes: the profile has %.3f of the mean active", routes, ratio)
		}
	}
}

func BenchmarkProfileTotal(b *testing.B) {
	for _, routes := range []int{20, 10_000} {
		b.Run(fmt.Sprint(routes, "-routes"), func(b *testing.B) {
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(profileOverActive(b, routes, 8*time.Second), "profile/active")
		})
	}
}

func TestAGateTellsWhichPathsAreBehindIt(t *testing.T) {
	t.Parallel()
	w, pool := watch(t, configure(t, ""))
	ping := func(route string) {
		if err := pool.Ping(poolwatch.WithRoute(t.Context(), route)); err != nil {
			t.Error(err)
		}
	}
	for _, name := range []string{"checkout", "search"} {
		gate, err := w.NewGate(name, poolwatch.GateOptions{Pool: "orders", Permits: 1})
		if err != nil {
			t.Fatal(err)
		}
		permit, _ := gate.Acquire(t.Context())
		ping("behind " + name)
		var beside sync.WaitGroup
		beside.Go(func() { ping("beside " + name) })
		beside.Wait()
		permit.Release()
	}
	ping("afterwards")
	names := watchtest.Settled(t, w).Names
	for _, gate := range watchtest.Feed(t, w, "").Gates {
		if len(gate.Paths) != 1 || names.Paths[gate.Paths[0]].Route != "behind "+gate.Name {
			t.Errorf("%s has the paths %v, of %v", gate.Name, gate.Paths, names.Paths)
		}
	}
}
