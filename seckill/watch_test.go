package seckill_test

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/poolwatch"
	"github.com/poolwatch/poolwatch/seckill"
)

// awaitMetric waits for the sum of the series that have the given label values.
func awaitMetric(tb testing.TB, w *poolwatch.Watcher, name string, want float64, values ...string) {
	tb.Helper()
	awaitMetricWithin(tb, w, name, want, want, values)
}

// awaitMetricFrom is for a count of what a broker may be sent, or deliver, more than once.
func awaitMetricFrom(tb testing.TB, w *poolwatch.Watcher, name string, least float64, values ...string) {
	tb.Helper()
	awaitMetricWithin(tb, w, name, least, math.Inf(1), values)
}

func awaitMetricWithin(tb testing.TB, w *poolwatch.Watcher, name string, least, most float64, values []string) {
	tb.Helper()
	registry := prometheus.NewRegistry()
	registry.MustRegister(w)
	localtest.Await(tb, fmt.Sprint(name, values, " to be ", least), func() (sum float64, err error) {
		for _, family := range must(registry.Gather()) {
			for _, series := range family.GetMetric() {
				matches := family.GetName() == name
				for _, value := range values {
					matches = matches && strings.Contains(series.String(), `"`+value+`"`)
				}
				if matches {
					sum += series.GetCounter().GetValue() + series.GetGauge().GetValue()
				}
			}
		}
		if within := least <= sum && sum <= most; !within {
			err = fmt.Errorf("it is %v", sum)
		}
		return sum, err
	})
}

func TestEveryStageAndTheQueueReportToTheWatcher(t *testing.T) {
	t.Parallel()
	r := queueRig(t)
	r.open(5)
	w := poolwatch.New(poolwatch.Options{})
	defer w.Close()
	sale := r.serve(seckill.Config{Watcher: w, CommitWait: -1})
	release := r.holdWrites()
	r.enqueue(sale, "buyer", 4)
	awaitMetric(t, w, "poolwatch_sale_queue_depth", 4)
	release()
	awaitMetric(t, w, "poolwatch_sale_orders_total", 4)
	for _, stage := range []string{"sold_out", "reserve", "queue", "gate", "commit"} {
		awaitMetric(t, w, "poolwatch_sale_stage_requests_total", 4, stage, "passed")
	}
	for _, stage := range []string{"rate_limit", "eligibility"} {
		awaitMetric(t, w, "poolwatch_sale_stage_requests_total", float64(r.heard("QUEUING", "UNAVAILABLE")), stage, "passed")
	}
	awaitMetric(t, w, "poolwatch_sale_queue_depth", 0)
}

// awaitFeed waits until the sale's part of the feed satisfies want.
func awaitFeed(tb testing.TB, w *poolwatch.Watcher, what string, want func(frame.SaleFeed) bool) {
	tb.Helper()
	localtest.Await(tb, what, func() (feed frame.Feed, err error) {
		response := httptest.NewRecorder()
		w.Handler().ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/poolwatch/feed", nil))
		err = json.Unmarshal(response.Body.Bytes(), &feed)
		if err == nil && !want(*feed.Sale) {
			err = fmt.Errorf("the status is %+v", feed.Sale.SaleStatus)
		}
		return feed, err
	})
}

func TestTheFeedFollowsASaleFromBeforeItsStartToItsFinalBooks(t *testing.T) {
	inBothModes(t, func(r *rig) {
		r.open(5)
		starts := time.Now().Add(time.Hour).Truncate(time.Second)
		must(r.Open(r.Context(), seckill.Product{ID: "later", Stock: 100, StartsAt: starts}))
		sale, w := r.watched(seckill.Config{})
		r.buy(sale, "ann")
		awaitMetric(r, w, "poolwatch_sale_stock_left", 4)
		awaitFeed(r, w, "the start", func(f frame.SaleFeed) bool {
			return slices.ContainsFunc(f.Books, func(b frame.Books) bool { return b.Product == "later" && b.StartsAt.Equal(starts) })
		})
		r.ok(r.Close(r.Context(), product))
		r.awaitBooks("the queue to go", func(b seckill.Books) bool { return b.Mode == "sync" })
		_, w = r.watched(seckill.Config{})
		awaitFeed(r, w, "the final books", func(f frame.SaleFeed) bool {
			return len(f.Final) == 1 && f.Final[0].Ended && f.Final[0].Ordered == 1 && f.Final[0].OnSale == 4 && !f.Final[0].Audited.IsZero()
		})
	})
}
