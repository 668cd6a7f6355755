package server

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/server/config"
	"github.com/poolwatch/poolwatch/poolwatch"
	"github.com/poolwatch/poolwatch/poolwatch/pgxwatch"
)

const controlToken = "only the operator"

var orders = frame.PoolKey{Service: "shop", Pool: "orders"}

// shopInstance is a service with a real pool and a gate of 8, which can restart at the same address.
type shopInstance struct {
	name, token, dsn string
	url              config.Secret
	feed             atomic.Pointer[http.Handler]
	pool             *pgxpool.Pool
}

func startShop(t *testing.T, name, token, dsn string) *shopInstance {
	t.Helper()
	s := &shopInstance{name: name, token: token, dsn: dsn}
	s.restart(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { (*s.feed.Load()).ServeHTTP(w, r) }))
	t.Cleanup(server.Close)
	s.url = config.Secret(server.URL + "/poolwatch/feed")
	return s
}

func (s *shopInstance) restart(t *testing.T) {
	t.Helper()
	w := poolwatch.New(poolwatch.Options{Service: orders.Service, Instance: s.name, ControlToken: s.token})
	t.Cleanup(func() { w.Close() })
	cfg, err := pgxpool.ParseConfig(s.dsn + "&pool_max_conns=10")
	if err != nil {
		t.Fatal(err)
	}
	s.pool, err = pgxwatch.NewPool(context.Background(), w, orders.Pool, cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.pool.Close)
	if _, err := w.NewGate("checkout", poolwatch.GateOptions{Pool: orders.Pool, Permits: 8}); err != nil {
		t.Fatal(err)
	}
	s.feed.Store(new(w.Handler()))
}

func targetsOf(shops ...*shopInstance) (targets []config.Target) {
	for _, s := range shops {
		targets = append(targets, config.Target{URL: s.url, ControlToken: controlToken})
	}
	return targets
}

// awaitPermits waits until the instances, in order of name, report these permits.
func (e exposed) awaitPermits(t *testing.T, want ...int) {
	t.Helper()
	localtest.Eventually(t, "the permits", func() bool {
		rep, _ := e.Latest()
		pool, _ := rep.Pool(orders)
		return slices.EqualFunc(pool.Fresh(), want, func(in report.InstanceWindow, n int) bool { return in.Gates[0].Permits == n })
	})
}

func (e exposed) apply(t *testing.T, kind frame.ControlKind, value int, lasts time.Duration) {
	t.Helper()
	c := frame.Control{ID: string(kind), Kind: kind, PoolKey: orders, Value: value, By: "oncall", Since: time.Now(), Until: time.Now().Add(lasts)}
	if kind == frame.ControlPermits {
		c.Gate = "checkout"
	}
	if err := e.controls.Apply(c); err != nil {
		t.Fatal(err)
	}
}

func TestAControlReachesInstancesThatRestartOrJoinAndOutlivesTheDashboard(t *testing.T) {
	t.Parallel()
	dsn, dir := localtest.Database(t), t.TempDir()
	first, joins := startShop(t, "shop-1", controlToken, dsn), startShop(t, "shop-2", controlToken, dsn)
	e := expose(t, config.Settings{Data: dir, Targets: targetsOf(first)})
	e.awaitPermits(t, 8)
	e.apply(t, frame.ControlPermits, 3, time.Hour)
	e.apply(t, frame.ControlWarm, 6, time.Hour)
	e.awaitPermits(t, 3)
	e.awaitText(t, "/pool?service=shop&pool=orders", "oncall")
	e.stop()

	first.restart(t)
	e = expose(t, config.Settings{Data: dir, Targets: targetsOf(first, joins)})
	e.awaitPermits(t, 3, 3)
	localtest.Eventually(t, "both to be warm", func() bool { return first.pool.Stat().TotalConns() >= 6 && joins.pool.Stat().TotalConns() >= 6 })
	if err := e.controls.Undo(orders.Service, string(frame.ControlPermits)); err != nil {
		t.Fatal(err)
	}
	e.awaitPermits(t, 8, 8)
}

func TestInstancesThatDoNotTakeAControlAreFlaggedWithTheReason(t *testing.T) {
	t.Parallel()
	dsn := localtest.Database(t)
	e := expose(t, config.Settings{Targets: targetsOf(startShop(t, "a", controlToken, dsn), startShop(t, "b", "", dsn), startShop(t, "c", "another", dsn))})
	e.awaitPermits(t, 8, 8, 8)
	e.apply(t, frame.ControlPermits, 3, time.Hour)
	localtest.Eventually(t, "each instance's answer", func() bool {
		rep, _ := e.Latest()
		return len(rep.Controls) == 1 && slices.EqualFunc(rep.Controls[0].Instances, []string{"", "Options.ControlToken", "token"},
			func(reach report.ControlReach, why string) bool {
				return reach.Taken == (why == "") && strings.Contains(reach.Problem, why)
			})
	})
	e.awaitPermits(t, 3, 8, 8)
}

// awaitControls waits until the list has these controls, by id. One that is being undone has a "-" before it.
func (e exposed) awaitControls(t *testing.T, want ...string) (listed []report.ControlStatus) {
	t.Helper()
	localtest.Eventually(t, fmt.Sprint("the controls ", want), func() bool {
		rep, _ := e.Latest()
		listed = rep.Controls
		return slices.EqualFunc(listed, want, func(c report.ControlStatus, id string) bool { return map[bool]string{true: "-"}[c.Undoing]+c.ID == id })
	})
	return listed
}

func (e exposed) undo(t *testing.T, id string) {
	t.Helper()
	if err := e.controls.Undo(orders.Service, id); err != nil {
		t.Fatal(err)
	}
}

func TestADashboardThatKeptNothingListsWhatTheInstancesHoldAndLeavesItInForce(t *testing.T) {
	t.Parallel()
	shop := startShop(t, "shop-1", controlToken, localtest.Database(t))
	e := expose(t, config.Settings{Targets: targetsOf(shop)})
	e.apply(t, frame.ControlPermits, 3, time.Hour)
	e.awaitPermits(t, 3)
	e.stop()

	e = expose(t, config.Settings{Targets: targetsOf(shop)})
	e.awaitText(t, "/advice", "3 permits at checkout")
	e.apply(t, frame.ControlWarm, 6, time.Hour)
	localtest.Eventually(t, "the pool to be warm", func() bool { return shop.pool.Stat().TotalConns() >= 6 })
	e.awaitControls(t, "permits", "warm")
	e.awaitPermits(t, 3)
	e.undo(t, "permits")
	e.awaitPermits(t, 8)
	e.awaitControls(t, "warm")
}

func TestAnUndoThatHasNotArrivedStaysListedThroughARestart(t *testing.T) {
	t.Parallel()
	shop, dir := startShop(t, "shop-1", controlToken, localtest.Database(t)), t.TempDir()
	e := expose(t, config.Settings{Data: dir, Targets: targetsOf(shop)})
	e.apply(t, frame.ControlPermits, 3, time.Hour)
	e.awaitPermits(t, 3)
	e.stop()

	e = expose(t, config.Settings{Data: dir, Targets: []config.Target{{URL: shop.url, ControlToken: "a wrong one"}}})
	e.awaitPermits(t, 3)
	localtest.Eventually(t, "the preview to know of the wrong token", func() bool {
		rep, _ := e.Latest()
		return strings.Contains(e.controls.Reach(rep.Pools[0])[0].Problem, "control_token")
	})
	e.undo(t, "permits")
	if problem := e.awaitControls(t, "-permits")[0].Instances[0].Problem; !strings.Contains(problem, "control_token") {
		t.Errorf("with a wrong token, the problem is %q", problem)
	}
	e.stop()

	frozen := http.Handler(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	running := shop.feed.Swap(&frozen)
	e = expose(t, config.Settings{Data: dir, Targets: targetsOf(shop)})
	e.awaitText(t, "/advice", "shop-1: it is not reporting")
	e.awaitControls(t, "-permits")
	shop.feed.Store(running)
	e.awaitPermits(t, 8)
	e.awaitControls(t)
}

func TestTwoDashboardsShareTheirControlsAndUndoNoneUnasked(t *testing.T) {
	t.Parallel()
	dsn := localtest.Database(t)
	one, two := startShop(t, "shop-1", controlToken, dsn), startShop(t, "shop-2", controlToken, dsn)
	a, b := expose(t, config.Settings{Targets: targetsOf(one, two)}), expose(t, config.Settings{Targets: targetsOf(one, two)})
	a.awaitPermits(t, 8, 8)
	b.awaitPermits(t, 8, 8)
	a.apply(t, frame.ControlPermits, 3, time.Hour)
	b.apply(t, frame.ControlWarm, 6, time.Hour)
	for _, e := range []exposed{a, b} {
		localtest.Eventually(t, "both instances to hold both", func() bool {
			return !slices.ContainsFunc(e.awaitControls(t, "permits", "warm"), func(c report.ControlStatus) bool {
				return len(c.Instances) != 2 || !c.Instances[0].Taken || !c.Instances[1].Taken
			})
		})
	}

	// What one undoes, the other does not put back, even on an instance that restarts once the first has gone.
	b.undo(t, "permits")
	b.awaitControls(t, "warm")
	a.awaitControls(t, "warm")
	b.stop()
	one.restart(t)
	a.undo(t, "warm")
	a.awaitControls(t)
	a.awaitPermits(t, 8, 8)
	rep, _ := a.Latest()
	for _, in := range rep.Pools[0].Instances {
		changes := slices.DeleteFunc(slices.Clone(in.Gates[0].Events), func(e frame.Event) bool { return e.Kind != frame.EventControl })
		if len(changes) > 2 {
			t.Errorf("the gate of %s went back and forth: %+v", in.Instance, changes)
		}
	}
}
