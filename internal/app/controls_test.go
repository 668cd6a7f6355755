package app

import (
	"context"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/prometheus/common/config"

	"github.com/poolwatch/poolwatch/internal/local/localtest"
	"github.com/poolwatch/poolwatch/internal/model"
	"github.com/poolwatch/poolwatch/poolwatch"
	"github.com/poolwatch/poolwatch/poolwatch/pgxwatch"
)

const controlToken = "only the operator"

var orders = model.PoolKey{Service: "shop", Pool: "orders"}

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
	if s.pool, err = pgxwatch.NewPool(context.Background(), w, orders.Pool, cfg); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.pool.Close)
	if _, err := w.NewGate("checkout", poolwatch.GateOptions{Pool: orders.Pool, Permits: 8}); err != nil {
		t.Fatal(err)
	}
	s.feed.Store(new(w.Handler()))
}

func targetsOf(shops ...*shopInstance) (targets []TargetSettings) {
	for _, s := range shops {
		targets = append(targets, TargetSettings{URL: s.url, ControlToken: controlToken})
	}
	return targets
}

// awaitPermits waits until the instances, in order of name, report these permits.
func (e exposed) awaitPermits(t *testing.T, want ...int) {
	t.Helper()
	localtest.Eventually(t, "the permits", func() bool {
		report, _ := e.Latest()
		pool, _ := report.Pool(orders)
		return slices.EqualFunc(pool.Fresh(), want, func(in model.InstanceWindow, n int) bool { return in.Gates[0].Permits == n })
	})
}

func (e exposed) apply(t *testing.T, kind model.ControlKind, value int, lasts time.Duration) {
	t.Helper()
	c := model.Control{ID: string(kind), Kind: kind, PoolKey: orders, Value: value, By: "oncall", Since: time.Now(), Until: time.Now().Add(lasts)}
	if kind == model.ControlPermits {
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
	e := expose(t, Settings{Data: dir, Targets: targetsOf(first)})
	e.awaitPermits(t, 8)
	e.apply(t, model.ControlPermits, 3, time.Hour)
	e.apply(t, model.ControlWarm, 6, time.Hour)
	e.awaitPermits(t, 3)
	e.awaitText(t, "/pool?service=shop&pool=orders", "oncall")
	e.stop()

	first.restart(t)
	e = expose(t, Settings{Data: dir, Targets: targetsOf(first, joins)})
	e.awaitPermits(t, 3, 3)
	localtest.Eventually(t, "both to be warm", func() bool { return first.pool.Stat().TotalConns() >= 6 && joins.pool.Stat().TotalConns() >= 6 })
	if err := e.controls.Undo(string(model.ControlPermits), "oncall"); err != nil {
		t.Fatal(err)
	}
	e.awaitPermits(t, 8, 8)
}

func TestInstancesThatDoNotTakeAControlAreFlaggedWithTheReason(t *testing.T) {
	t.Parallel()
	dsn := localtest.Database(t)
	e := expose(t, Settings{Targets: targetsOf(startShop(t, "a", controlToken, dsn), startShop(t, "b", "", dsn), startShop(t, "c", "another", dsn))})
	e.awaitPermits(t, 8, 8, 8)
	e.apply(t, model.ControlPermits, 3, time.Hour)
	localtest.Eventually(t, "each instance's answer", func() bool {
		report, _ := e.Latest()
		return len(report.Controls) == 1 && slices.EqualFunc(report.Controls[0].Instances, []string{"", "Options.ControlToken", "token"},
			func(reach model.ControlReach, why string) bool {
				return reach.Taken == (why == "") && strings.Contains(reach.Problem, why)
			})
	})
	e.awaitPermits(t, 3, 8, 8)
}

func TestVersion1OfTheControlsFileOpens(t *testing.T) {
	controls, err := controlsFile("testdata/controls-1.json").read()
	want := model.Control{
		ID: "a1", Kind: model.ControlPermits, PoolKey: orders, Gate: "checkout", Value: 12, By: "oncall",
		Since: time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC), Until: time.Date(2030, 1, 1, 13, 0, 0, 0, time.UTC),
	}
	if err != nil || !slices.Equal(controls, []model.Control{want}) {
		t.Errorf("got %+v, %v", controls, err)
	}
}
