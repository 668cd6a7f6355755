package grafana_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/redis/go-redis/v9"

	"github.com/poolwatch/poolwatch/alerts"
	"github.com/poolwatch/poolwatch/internal/lab/local"
	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/server"
	"github.com/poolwatch/poolwatch/internal/server/config"
	"github.com/poolwatch/poolwatch/poolwatch"
	"github.com/poolwatch/poolwatch/poolwatch/pgxwatch"
	"github.com/poolwatch/poolwatch/seckill"
	"github.com/poolwatch/poolwatch/seckill/load"
)

const poolSize = 6

// scrapedSale is a queued sale, the dashboard that watches it, and a Prometheus that scrapes both.
type scrapedSale struct {
	url, dsn      string
	pool          *pgxpool.Pool
	dashboard     *server.Server
	prometheusURL string
	waves         int
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func runUntilTheEnd(t *testing.T, run func(context.Context) error) {
	var running sync.WaitGroup
	running.Go(func() {
		if err := run(t.Context()); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(running.Wait)
}

func startScrapedSale(t *testing.T) *scrapedSale {
	t.Helper()
	s, dsn := &scrapedSale{}, localtest.Database(t)
	s.dsn = dsn
	s.startSale(t, dsn)

	var err error
	s.dashboard, err = server.New(config.Settings{
		Listen: "127.0.0.1:0", Data: t.TempDir(),
		Targets: []config.Target{{URL: config.Secret(s.url)}}, Databases: []config.Database{{DSN: config.Secret(dsn)}},
	}, server.Options{})
	check(t, err)
	runUntilTheEnd(t, s.dashboard.Run)

	rules, err := alerts.Rules(alerts.Options{})
	check(t, err)
	s.prometheusURL = localtest.Prometheus(t, local.PrometheusOptions{
		Files: map[string]string{"rules.yml": string(rules)},
		Config: strings.ReplaceAll(fmt.Sprintf(`{global: {scrape_interval: 1s, evaluation_interval: 1s}, rule_files: [rules.yml],
			scrape_configs: [{job_name: all, static_configs: [{targets: [%q, %q]}]}]}`, s.url, s.dashboard.URL()), "http://", ""),
	}).URL()
	return s
}

func (s *scrapedSale) startSale(t *testing.T, dsn string) {
	t.Helper()
	w := poolwatch.New(poolwatch.Options{Service: "shop", Instance: "shop-1"})
	t.Cleanup(w.Close)
	cfg, err := pgxpool.ParseConfig(dsn)
	check(t, err)
	cfg.MaxConns = poolSize
	s.pool, err = pgxwatch.NewPool(t.Context(), w, "orders", cfg)
	check(t, err)
	t.Cleanup(s.pool.Close)
	rdb := redis.NewClient(&redis.Options{Addr: localtest.Redis(t, local.RedisOptions{}).Addr()})
	t.Cleanup(func() { _ = rdb.Close() })

	sale, err := seckill.New(t.Context(), seckill.Config{Pool: s.pool, Redis: rdb, Watcher: w, Log: slog.New(slog.DiscardHandler)})
	check(t, err)
	_, err = sale.Open(t.Context(), seckill.Product{ID: "7", Stock: 100_000})
	check(t, err)
	runUntilTheEnd(t, sale.Run)

	registry, mux := prometheus.NewRegistry(), http.NewServeMux()
	registry.MustRegister(w)
	mux.Handle("/seckill/", sale)
	mux.Handle("/poolwatch/", w.Handler())
	mux.Handle("/metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s.url = server.URL
}

// sell sends a second of new buyers to a cold pool, and waits for their orders.
func (s *scrapedSale) sell(t *testing.T) {
	t.Helper()
	s.waves++
	s.pool.Reset()
	_, err := load.Run(t.Context(), load.Plan{
		URLs: []string{s.url}, Product: "7", Buyers: 300, Rate: 300, Prefix: fmt.Sprintf("wave-%d-", s.waves), Follow: true, Persist: true,
	})
	check(t, err)
}

// queueBehindALock has n of the pool's connections wait for another client's lock, until release.
func (s *scrapedSale) queueBehindALock(t *testing.T, n int, route string) (release func()) {
	t.Helper()
	blocker, err := pgx.Connect(t.Context(), s.dsn)
	check(t, err)
	_, err = blocker.Exec(t.Context(), "SELECT pg_advisory_lock(1)")
	check(t, err)
	var callers sync.WaitGroup
	for range n {
		callers.Go(func() {
			if _, err := s.pool.Exec(poolwatch.WithRoute(t.Context(), route), "SELECT pg_advisory_xact_lock(1)"); err != nil {
				t.Error(err)
			}
		})
	}
	return func() {
		_ = blocker.Close(t.Context())
		callers.Wait()
	}
}

// exhaust takes every connection and asks for more, until the dashboard has an alert and a finding.
func (s *scrapedSale) exhaust(t *testing.T) {
	t.Helper()
	ctx, giveUp := context.WithCancel(t.Context())
	var holding, callers sync.WaitGroup
	defer callers.Wait()
	defer giveUp()
	holding.Add(poolSize)
	for range poolSize {
		callers.Go(func() {
			first, err := s.pool.Acquire(ctx)
			holding.Done()
			if err == nil {
				defer first.Release()
				holding.Wait()
				_ = s.pool.Ping(ctx)
			}
		})
	}
	localtest.Eventually(t, "an alert with a cause", func() bool {
		rep, _ := s.dashboard.Latest()
		first := rep.Alerts[0]
		return first.Name == "PoolExhausted" && first.State == report.AlertFiring && first.Annotations.Cause != "" && time.Since(first.Since) > 2*time.Second
	})
}
