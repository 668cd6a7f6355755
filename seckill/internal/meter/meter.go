// Package meter counts what happens at each stage of the sale, for a Watcher's frames.
package meter

import (
	"sync"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
)

// maxEvents bounds a frame's events; more are dropped.
const maxEvents = 64

// Outcome is how a request left a stage.
type Outcome uint8

// The outcomes: onwards, turned away by design, or with an error.
const (
	Passed Outcome = iota
	Dropped
	Failed
)

// Meter collects one frame at a time. The zero Meter is ready.
type Meter struct {
	mu      sync.Mutex
	frame   frame.SaleFrame
	stages  [len(frame.StageFrames{})]frame.Histogram
	latency frame.Histogram
	events  []frame.Event
}

// Leave records that one request left a stage that it entered at since, and
// returns the time, at which it enters the next.
func (m *Meter) Leave(stage frame.Stage, outcome Outcome, since time.Time) time.Time {
	took := time.Since(since)
	m.Stage(stage, outcome, took, 1)
	return since.Add(took)
}

// Stage records that n requests left a stage after the same time in it.
func (m *Meter) Stage(stage frame.Stage, outcome Outcome, took time.Duration, n int) {
	if n == 0 {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	switch counts := &m.frame.Stages[stage]; outcome {
	case Passed:
		counts.Passed += int64(n)
	case Dropped:
		counts.Dropped += int64(n)
	case Failed:
		counts.Failed += int64(n)
	}
	m.stages[stage].AddN(took, int64(n))
}

// Answer records the answer to a submission.
func (m *Meter) Answer(answer frame.Answer, took time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.frame.Answers[answer]++
	m.latency.Add(took)
}

// Orders counts orders that were committed.
func (m *Meter) Orders(n int) { m.count(&m.frame.Orders, n) }

// Failures counts orders that could not be written.
func (m *Meter) Failures(n int) { m.count(&m.frame.Failures, n) }

// Retries counts orders that will be tried again.
func (m *Meter) Retries(n int) { m.count(&m.frame.Retries, n) }

// QueueFull counts a buyer whom a full queue turned away.
func (m *Meter) QueueFull() { m.count(&m.frame.QueueFull, 1) }

// BrokerFailure counts a call to the broker that failed.
func (m *Meter) BrokerFailure() { m.count(&m.frame.Broker.Failures, 1) }

// Results counts results that were published.
func (m *Meter) Results(n int) { m.count(&m.frame.Broker.Results, n) }

func (m *Meter) count(counter *int64, n int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	*counter += int64(n)
}

// Event records that something happened to a product.
func (m *Meter) Event(kind frame.EventKind, product string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.events) < maxEvents {
		m.events = append(m.events, frame.Event{At: time.Now(), Kind: kind, Note: product})
	}
}

// Cut returns what has been recorded, as covering p, and starts again.
func (m *Meter) Cut(p frame.Period) (frame.SaleFrame, []frame.Event) {
	m.mu.Lock()
	defer m.mu.Unlock()
	f, events := m.frame, m.events
	m.frame, m.events = frame.SaleFrame{}, nil
	f.Period, f.Latency = p, m.latency.Cut()
	for stage := range m.stages {
		f.Stages[stage].Latency = m.stages[stage].Cut()
	}
	return f, events
}
