package metrics

import (
	"slices"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/poolwatch/poolwatch/internal/frame"
)

// SaleTally adds up one sale's frames. The zero value is ready, and safe for
// concurrent use.
type SaleTally struct {
	mu   sync.Mutex
	sums saleSums
}

type saleSums struct {
	latest                               frame.SaleFrame
	answers                              frame.AnswerCounts
	stages                               [len(frame.StageFrames{})]stageSums
	orders, failures, retries, queueFull int64
	brokerFailures, results              int64
	depthPeak                            peak
	latency                              distribution
}

type stageSums struct {
	passed, dropped, failed int64
	latency                 distribution
}

// Add counts the sale's next frame.
func (s *SaleTally) Add(f frame.SaleFrame) {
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
	t.brokerFailures += f.Broker.Failures
	t.results += f.Broker.Results
	t.depthPeak.add(f.End, float64(f.QueueDepth.Max))
	t.latency.add(f.Latency)
}

// Collect sends the sale's series.
func (s *SaleTally) Collect(out chan<- prometheus.Metric, in Process, status frame.SaleStatus) {
	s.mu.Lock()
	t := s.sums
	s.mu.Unlock()

	e := Emitter{Out: out, Names: []string{in.Service, in.Instance}}
	e.Value(SaleInfo, 1, string(status.Mode), status.Pool)
	e.Value(SaleQueueCapacity, float64(status.QueueCapacity))
	e.Count(SaleLost, status.Lost)
	e.Count(SaleRecentlyLost, status.RecentlyLost)
	for _, what := range frame.Blindnesses {
		var blind float64
		if slices.Contains(status.Blind, what) {
			blind = 1
		}
		e.Value(SaleBlind, blind, string(what))
	}
	t.collectFlow(e)
	e.Count(SaleBrokerFailures, t.brokerFailures)
	e.Count(SaleResults, t.results)
	// A stray instance knows only the stock rows, which count queued units as on sale.
	if slices.Contains(status.Blind, frame.BlindStray) {
		return
	}
	if f := &t.latest; f.Span > 0 {
		e.Value(SaleStockLeft, float64(f.StockLeft.Last))
		e.Value(SaleQueueDepth, float64(f.QueueDepth.Last))
		e.Value(SaleQueueDepthPeak, t.depthPeak.value())
		e.Value(SaleQueueUse, f.QueueUse)
		e.Value(SaleOldestEntry, f.OldestEntry.Seconds())
		e.Value(SaleDeadLetters, float64(f.DeadLetters.Last))
		e.Value(SaleBrokerBacklog, float64(f.Broker.Backlog.Last))
		e.Value(SaleBrokerOldest, f.Broker.Oldest.Seconds())
		e.Value(SaleResultsWaiting, float64(f.Broker.ResultsWaiting.Last))
		e.Value(SaleOldestResult, f.Broker.OldestResult.Seconds())
	}
	for _, b := range status.Books {
		e.Count(SaleUnits, b.OnSale, b.Product, "on_sale")
		e.Count(SaleUnits, b.Queued, b.Product, "queued")
		e.Count(SaleUnits, b.DeadLetters, b.Product, "dead_letter")
		e.Count(SaleUnits, b.Ordered, b.Product, "ordered")
		e.Value(SaleDisagreements, float64(b.Disagreements), b.Product)
	}
}

func (t *saleSums) collectFlow(e Emitter) {
	for answer := range frame.Answer(len(t.answers)) {
		e.Count(SaleAnswers, t.answers[answer], answer.String())
	}
	for stage := range frame.Stage(len(t.stages)) {
		sums, name := &t.stages[stage], stage.String()
		e.Count(SaleStageRequests, sums.passed, name, "passed")
		e.Count(SaleStageRequests, sums.dropped, name, "dropped")
		e.Count(SaleStageRequests, sums.failed, name, "failed")
		e.histogram(SaleStageLatency, &sums.latency, name)
	}
	e.Count(SaleOrders, t.orders)
	e.Count(SaleFailures, t.failures)
	e.Count(SaleRetries, t.retries)
	e.Count(SaleQueueFull, t.queueFull)
	e.histogram(SaleLatency, &t.latency)
}
