package endtoend

import (
	"context"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/server"
	"github.com/poolwatch/poolwatch/internal/server/config"
	"github.com/poolwatch/poolwatch/poolwatch"
	"github.com/poolwatch/poolwatch/poolwatch/pgxwatch"
)

const poolSize = 2

// service is some instances of a shop, each with a real pool and a feed.
type service struct {
	pools []*pgxpool.Pool
	feeds []string
}

func startService(t *testing.T, instances int) *service {
	t.Helper()
	cfg, err := pgxpool.ParseConfig(localtest.Database(t))
	if err != nil {
		t.Fatal(err)
	}
	cfg.MaxConns, cfg.MinConns = poolSize, poolSize
	s := &service{}
	for i := range instances {
		w := poolwatch.New(poolwatch.Options{Service: "shop", Instance: fmt.Sprintf("shop-%02d", i+1)})
		t.Cleanup(w.Close)
		pool, err := pgxwatch.NewPool(t.Context(), w, "orders", cfg)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(pool.Close)
		feed := httptest.NewServer(w.Handler())
		t.Cleanup(feed.Close)
		s.pools, s.feeds = append(s.pools, pool), append(s.feeds, feed.URL)
		localtest.Eventually(t, "the pool to fill", func() bool { return pool.Stat().IdleConns() == poolSize })
	}
	return s
}

// deadlock has the holder of every connection ask for a second, until the returned function is called.
func (s *service) deadlock(t *testing.T) (end func()) {
	ctx, giveUp := context.WithCancel(t.Context())
	var holding, callers sync.WaitGroup
	holding.Add(len(s.pools) * poolSize)
	for _, pool := range slices.Repeat(s.pools, poolSize) {
		callers.Go(func() {
			first, err := pool.Acquire(ctx)
			holding.Done()
			if err != nil {
				t.Error(err)
				return
			}
			defer first.Release()
			holding.Wait()
			_ = pool.Ping(ctx)
		})
	}
	holding.Wait()
	return func() { giveUp(); callers.Wait() }
}

// exhaust deadlocks every instance for two seconds, and returns when that began.
func (s *service) exhaust(t *testing.T) time.Time {
	began, end := time.Now(), s.deadlock(t)
	time.Sleep(2 * time.Second)
	end()
	return began
}

type dashboard struct {
	*server.Server
	settings config.Settings
	stop     func()
}

// brief makes an alert resolve sooner than the default minute.
const brief = "alerts: {keep_firing: 4s}"

// watchedBy starts a dashboard on the service, with further settings, and waits until it sees every instance.
func (s *service) watchedBy(t *testing.T, more ...string) dashboard {
	t.Helper()
	path := filepath.Join(t.TempDir(), "poolwatch.yml")
	text := fmt.Sprintf("listen: 127.0.0.1:0\ndata: %q\ntargets: [%s]\n%s", t.TempDir(), strings.Join(s.feeds, ", "), strings.Join(more, "\n"))
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	settings, err := config.Read(path)
	if err != nil {
		t.Fatal(err)
	}
	return s.watchedWith(t, settings)
}

func (s *service) watchedWith(t *testing.T, settings config.Settings) dashboard {
	t.Helper()
	a, err := server.New(settings, server.Options{})
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		if err := a.Run(ctx); err != nil {
			t.Error(err)
		}
	})
	d := dashboard{a, settings, func() { cancel(); running.Wait() }}
	t.Cleanup(d.stop)
	localtest.Eventually(t, "every instance to report", func() bool {
		rep, _ := a.Latest()
		return rep != nil && len(rep.Pools) == 1 && len(rep.Pools[0].Fresh()) == len(s.pools)
	})
	return d
}

func sendingTo(pagers ...*pager) string {
	var urls []string
	for _, p := range pagers {
		urls = append(urls, p.URL())
	}
	return "alertmanagers: [" + strings.Join(urls, ", ") + "]"
}

// await returns the named alert once it is as wanted.
func (d dashboard) await(t *testing.T, name string, wanted func(report.Alert) bool) report.Alert {
	t.Helper()
	return localtest.Await(t, name, func() (report.Alert, error) {
		rep, _ := d.Latest()
		if i := slices.IndexFunc(rep.Alerts, func(a report.Alert) bool { return a.Name == name && wanted(a) }); i >= 0 {
			return rep.Alerts[i], nil
		}
		return report.Alert{}, fmt.Errorf("the alerts are %+v", rep.Alerts)
	})
}

func resolved(a report.Alert) bool { return a.State == report.AlertResolved }

func delivered(a report.Alert) bool {
	return slices.ContainsFunc(a.Deliveries, func(d report.Delivery) bool { return d.Delivered.IsKnown() })
}

func failing(a report.Alert) bool {
	return slices.ContainsFunc(a.Deliveries, func(d report.Delivery) bool { return d.Problem != "" })
}
