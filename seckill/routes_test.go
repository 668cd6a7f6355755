package seckill_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/frame/metrics"
	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/poolwatch"
	"github.com/poolwatch/poolwatch/poolwatch/pgxwatch"
	"github.com/poolwatch/poolwatch/seckill"
)

// watchedSale runs a sale of five units on a watched pool.
func (r *rig) watchedSale() (*seckill.Sale, *poolwatch.Watcher) {
	w := poolwatch.New(poolwatch.Options{})
	r.Cleanup(w.Close)
	pool := must(pgxwatch.NewPool(r.Context(), w, "orders", must(pgxpool.ParseConfig(r.dsn))))
	r.Cleanup(pool.Close)
	sale := must(seckill.New(r.Context(), seckill.Config{Pool: pool, Redis: r.rdb, Watcher: w}))
	ctx, stop := context.WithCancel(r.Context())
	ran := make(chan error)
	go func() { ran <- sale.Run(ctx) }()
	r.Cleanup(func() { stop(); r.ok(<-ran) })
	must(sale.Open(r.Context(), seckill.Product{ID: product, Stock: 5}))
	return sale, w
}

func (r *rig) buyThrough(handler http.Handler, user string) {
	r.Helper()
	localtest.Eventually(r, "an order", func() bool {
		answer := httptest.NewRecorder()
		body := strings.NewReader(`{"productId": "` + product + `", "userId": "` + user + `"}`)
		request := httptest.NewRequestWithContext(r.Context(), http.MethodPost, "/seckill/submit", body)
		request.Header.Set("Content-Type", "application/json")
		handler.ServeHTTP(answer, request)
		return answer.Code == http.StatusOK
	})
}

// awaitRoutes waits until each route has asked for a connection, and returns all that have.
func awaitRoutes(tb testing.TB, w *poolwatch.Watcher, routes ...string) (acquires map[string]float64) {
	tb.Helper()
	localtest.Eventually(tb, strings.Join(routes, ", "), func() bool {
		acquires = sumsBy(w, metrics.PoolRouteAcquires.Name, metrics.LabelRoute)
		return !slices.ContainsFunc(routes, func(route string) bool { return acquires[route] == 0 })
	})
	return acquires
}

func sumsBy(w *poolwatch.Watcher, name, by string) map[string]float64 {
	registry := prometheus.NewRegistry()
	registry.MustRegister(w)
	sums := map[string]float64{}
	for _, family := range must(registry.Gather()) {
		for _, series := range family.GetMetric() {
			for _, label := range series.GetLabel() {
				if family.GetName() == name && label.GetName() == by {
					sums[label.GetValue()] += series.GetCounter().GetValue()
				}
			}
		}
	}
	return sums
}

func TestTheSaleNamesEveryConnectionThatItTakes(t *testing.T) {
	inBothModes(t, func(r *rig) {
		sale, w := r.watchedSale()
		r.buyThrough(sale, "ann")
		sale.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/seckill/queue-status?userId=bob", nil))
		must(sale.Audit(r.Context(), product))
		want := []string{"seckill setup", "seckill admin", "seckill refresh", "seckill upkeep", "seckill audit", "seckill status"}
		if r.rdb == nil {
			want = append(want, "seckill submit")
		} else {
			want = append(want, "seckill writer", "seckill rebuild")
		}
		for route, n := range awaitRoutes(r, w, want...) {
			if !strings.HasPrefix(route, "seckill ") && (route != frame.OtherPaths || n > 0) {
				r.Errorf("%v acquires under %q", n, route)
			}
		}
	})
}

func TestAnApplicationsOwnRouteWinsOverTheSales(t *testing.T) {
	t.Parallel()
	r := syncRig(t)
	sale, w := r.watchedSale()
	mux := http.NewServeMux()
	mux.Handle("POST /seckill/", sale)
	r.buyThrough(poolwatch.Routes(mux), "ann")
	must(sale.Audit(poolwatch.WithRoute(t.Context(), "nightly check"), product))
	if acquires := awaitRoutes(t, w, "POST /seckill/", "nightly check"); acquires["seckill submit"] > 0 {
		t.Errorf("acquires = %v", acquires)
	}
}
