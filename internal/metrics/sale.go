package metrics

import (
	"slices"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/poolwatch/poolwatch/internal/model"
)

// SaleTally adds up one sale's frames. The zero value is ready, and safe for
// concurrent use.
type SaleTally struct {
	mu   sync.Mutex
	sums saleSums
}

type saleSums struct {
	latest                               model.SaleFrame
	answers                              model.AnswerCounts
	stages                               [len(model.StageFrames{})]stageSums
	orders, failures, retries, queueFull int64
	depthPeak                            peak
	latency                              distribution
}

type stageSums struct {
	passed, dropped, failed int64
	latency                 distribution
}

// Add counts the sale's next frame.
func (s *SaleTally) Add(f model.SaleFrame) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := &s.sums
	t.latest = f
	for answer, n := range f.Answers {
		t.answers[answer] += n
	}
	for i, stage := range f.Stages {
		t.stages[i].passed += stage.Passed
		t.stages[i].dropped += stage.Dropped
		t.stages[i].failed += stage.Failed
		t.stages[i].latency.add(stage.Latency)
	}
	t.orders += f.Orders
	t.failures += f.Failures
	t.retries += f.Retries
	t.queueFull += f.QueueFull
	t.depthPeak.add(f.End, float64(f.QueueDepth.Max))
	t.latency.add(f.Latency)
}

// Collect sends the sale's series.
func (s *SaleTally) Collect(out chan<- prometheus.Metric, in Process, status model.SaleStatus) {
	s.mu.Lock()
	t := s.sums
	s.mu.Unlock()

	e := emitter{out, []string{in.Service, in.Instance}}
	e.value(SaleInfo, 1, string(status.Mode), status.Pool)
	e.value(SaleQueueCapacity, float64(status.QueueCapacity))
	e.count(SaleLost, status.Lost)
	e.count(SaleRecentlyLost, status.RecentlyLost)
	for _, what := range model.Blindnesses {
		var blind float64
		if slices.Contains(status.Blind, what) {
			blind = 1
		}
		e.value(SaleBlind, blind, string(what))
	}
	t.collectFlow(e)
	if f := &t.latest; f.Span > 0 {
		e.value(SaleStockLeft, float64(f.StockLeft.Last))
		e.value(SaleQueueDepth, float64(f.QueueDepth.Last))
		e.value(SaleQueueDepthPeak, t.depthPeak.value())
		e.value(SaleQueueUse, f.QueueUse)
		e.value(SaleOldestEntry, f.OldestEntry.Seconds())
		e.value(SaleDeadLetters, float64(f.DeadLetters.Last))
	}
	for _, b := range status.Books {
		e.count(SaleUnits, b.OnSale, b.Product, "on_sale")
		e.count(SaleUnits, b.Queued, b.Product, "queued")
		e.count(SaleUnits, b.DeadLetters, b.Product, "dead_letter")
		e.count(SaleUnits, b.Ordered, b.Product, "ordered")
		e.value(SaleDisagreements, float64(b.Disagreements), b.Product)
	}
}

func (t *saleSums) collectFlow(e emitter) {
	for answer := range model.Answer(len(t.answers)) {
		e.count(SaleAnswers, t.answers[answer], answer.String())
	}
	for stage := range model.Stage(len(t.stages)) {
		sums, name := &t.stages[stage], stage.String()
		e.count(SaleStageRequests, sums.passed, name, "passed")
		e.count(SaleStageRequests, sums.dropped, name, "dropped")
		e.count(SaleStageRequests, sums.failed, name, "failed")
		e.histogram(SaleStageLatency, &sums.latency, name)
	}
	e.count(SaleOrders, t.orders)
	e.count(SaleFailures, t.failures)
	e.count(SaleRetries, t.retries)
	e.count(SaleQueueFull, t.queueFull)
	e.histogram(SaleLatency, &t.latency)
}
