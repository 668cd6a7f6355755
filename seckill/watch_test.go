package seckill_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/poolwatch"
	"github.com/poolwatch/poolwatch/seckill"
)

// awaitMetric waits for the sum of the series that have the given label values.
func awaitMetric(tb testing.TB, w *poolwatch.Watcher, name string, want float64, values ...string) {
	tb.Helper()
	registry := prometheus.NewRegistry()
	registry.MustRegister(w)
	localtest.Await(tb, fmt.Sprint(name, values, " to be ", want), func() (sum float64, err error) {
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
		if sum != want {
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
