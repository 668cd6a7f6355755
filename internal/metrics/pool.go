package metrics

import (
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/poolwatch/poolwatch/internal/model"
)

// longHold is far beyond any request's deadline, so only a leak or a
// deliberate holder such as LISTEN reaches it.
const longHold = 30 * time.Second

// PoolTally adds up one pool's frames. It is safe for concurrent use.
type PoolTally struct {
	budget time.Duration

	mu   sync.Mutex
	sums poolSums
}

type poolSums struct {
	latest model.PoolFrame
	totals model.PoolTotals
	errors model.ErrorCounts

	behindGate, callers, harmed, slowDialWaits int64
	full, exhausted, harmFull, harmStrained    time.Duration

	activePeak, waitersPeak, waitPeak     peak
	activeFloor                           floor
	wait, queueWait, dialWait, hold, dial distribution
}

// NewPoolTally returns a PoolTally for which a wait longer than budget is harm.
func NewPoolTally(budget time.Duration) *PoolTally { return &PoolTally{budget: budget} }

// Add counts the pool's next frame.
func (p *PoolTally) Add(f model.PoolFrame) {
	p.mu.Lock()
	defer p.mu.Unlock()
	t := &p.sums
	t.latest = f
	t.totals.Add(f)
	for _, e := range f.Errors {
		t.errors = t.errors.With(e.Code, e.Count)
	}
	t.addHarm(f, p.budget)

	t.activePeak.add(f.End, float64(f.Active.Max))
	t.activeFloor.add(f.End, float64(f.Active.Min))
	t.waitersPeak.add(f.End, float64(f.Waiters.Max))
	t.waitPeak.add(f.End, max(f.Wait.Max, f.Wait.Mean(), f.Waiting.Max).Seconds())
	t.wait.add(f.Wait)
	t.queueWait.add(f.QueueWait)
	t.dialWait.add(f.DialWait)
	t.hold.add(f.Hold)
	t.dial.add(f.Dial)
}

func (t *poolSums) addHarm(f model.PoolFrame, budget time.Duration) {
	t.behindGate += f.TimeoutsBehindGate
	t.slowDialWaits += f.DialWait.Above(budget)
	t.full += f.Full
	// A source without a count of waiters shows them by their waits alone.
	if f.Waiters.Max > 0 || f.Timeouts > 0 || f.Wait.Mean() >= time.Millisecond {
		t.exhausted += f.Full
	}
	switch hurts := f.Harm(budget).Hurts(); {
	case hurts && f.IsFull():
		t.harmFull += f.Span
	case hurts:
		t.harmStrained += f.Span
	}
	// A waiter is in every frame until its wait ends, and must count once.
	f.Waiting = model.Sketch{}
	ended := f.Harm(budget)
	t.callers += ended.Callers
	t.harmed += ended.Harmed
}

// Totals returns the pool's counters over all the frames added.
func (p *PoolTally) Totals() model.PoolTotals {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.sums.totals
}

// Collect sends the pool's series. What status.Facts does not vouch for has none.
func (p *PoolTally) Collect(out chan<- prometheus.Metric, in Process, status model.PoolStatus) {
	p.mu.Lock()
	t := p.sums
	t.errors = slices.Clone(t.errors)
	p.mu.Unlock()

	e := emitter{out, []string{in.Service, in.Instance, status.Name}}
	collectSettings(e, status)
	if t.latest.Span > 0 {
		t.collectLevels(e, status, p.budget)
	}
	t.collectCallers(e, status.Facts)
	t.collectChurn(e, status.Facts)
}

func collectSettings(e emitter, status model.PoolStatus) {
	e.value(PoolInfo, 1, string(status.Driver), status.Endpoint.Address, status.Endpoint.Database)
	if n, ok := status.Settings.Max.Get(); ok {
		e.value(PoolMaxConnections, float64(n))
	}
	if n, ok := status.Settings.MinIdle.Get(); ok {
		e.value(PoolMinConnections, float64(n))
	}
	if d, ok := status.Settings.MaxLifetime.Get(); ok {
		e.value(PoolMaxLifetime, d.Seconds())
	}
}

func (t *poolSums) collectLevels(e emitter, status model.PoolStatus, budget time.Duration) {
	f, facts := &t.latest, status.Facts
	if facts.Has(model.FactConnections) {
		e.value(PoolConnections, float64(f.Idle.Last), "idle")
		e.value(PoolConnections, float64(f.Active.Last), "active")
		e.value(PoolActivePeak, t.activePeak.value())
		e.value(PoolActiveFloor, t.activeFloor.value())
	}
	if facts.Has(model.FactOpening) {
		e.value(PoolConnections, float64(f.Opening.Last), "opening")
	}
	if facts.Has(model.FactWaiters) {
		e.value(PoolWaiters, float64(f.Waiters.Last))
		e.value(PoolWaitersPeak, t.waitersPeak.value())
	}
	if facts.Has(model.FactWaiterAges) {
		e.count(PoolOverdueWaiters, f.Waiting.Above(budget))
		e.value(PoolOldestWaiter, f.Waiting.Max.Seconds())
	}
	if facts.Has(model.FactWait) {
		e.value(PoolWaitPeak, t.waitPeak.value())
	}
	if facts.Has(model.FactHolders) {
		e.value(PoolOldestHolder, f.OldestHolder.Seconds())
		e.count(PoolLongHolders, longHolders(status.Callers))
	}
}

func longHolders(callers model.Callers) (n int64) {
	for _, group := range callers.Holders {
		for _, call := range group.Calls {
			if call.Age > longHold {
				n++
			}
		}
	}
	return n
}

func (t *poolSums) collectCallers(e emitter, facts model.Facts) {
	if facts.Has(model.FactConnections) {
		e.value(PoolFullSeconds, t.full.Seconds())
	}
	if facts&(model.FactWaiters|model.FactWait|model.FactTimeouts) != 0 && facts.Has(model.FactConnections) {
		e.value(PoolExhaustedSeconds, t.exhausted.Seconds())
	}
	if facts&(model.FactWait|model.FactTimeouts) != 0 {
		e.count(PoolCallers, t.callers)
		e.count(PoolHarmedCallers, t.harmed)
	}
	if facts&(model.FactWaiters|model.FactWait|model.FactTimeouts) != 0 {
		e.value(PoolHarmSeconds, t.harmFull.Seconds(), string(model.StateExhausted))
		e.value(PoolHarmSeconds, t.harmStrained.Seconds(), string(model.StateStrained))
	}
	if facts.Has(model.FactAttempts) {
		e.count(PoolAttempts, t.totals.Attempts)
	}
	if facts.Has(model.FactTimeouts) {
		e.count(PoolTimeouts, t.totals.Timeouts)
	}
	if facts.Has(model.FactTimeouts | model.FactHolders) {
		e.count(PoolTimeoutsBehindGate, t.behindGate)
	}
	if facts.Has(model.FactWait) {
		t.wait.binless = t.wait.binless || !facts.Has(model.FactWaitQuantiles)
		e.histogram(PoolWait, &t.wait)
	}
	if facts.Has(model.FactWaitSplit) {
		e.histogram(PoolQueueWait, &t.queueWait)
		e.histogram(PoolDialWait, &t.dialWait)
		e.count(PoolSlowDialWaits, t.slowDialWaits)
	}
	if facts.Has(model.FactHold) {
		e.histogram(PoolHold, &t.hold)
	}
}

// collectChurn sends zeros for the reasons that the source can tell, so that
// rate() sees the first of each, and other reasons only once they occur.
func (t *poolSums) collectChurn(e emitter, facts model.Facts) {
	exact := facts.Has(model.FactHolders)
	if facts.Has(model.FactOpens) {
		for reason := range model.OpenReason(len(t.totals.Opened)) {
			if n := t.totals.Opened[reason]; n > 0 || exact || reason == model.OpenUnknown {
				e.count(PoolOpened, n, reason.String())
			}
		}
	}
	if facts.Has(model.FactCloses) {
		for reason := range model.CloseReason(len(t.totals.Closed)) {
			retired := facts.Has(model.FactCloseReasons) && (reason == model.CloseLifetime || reason == model.CloseIdle)
			if n := t.totals.Closed[reason]; n > 0 || exact || retired || reason == model.CloseUnknown {
				e.count(PoolClosed, n, reason.String())
			}
		}
	}
	if facts.Has(model.FactDial) {
		e.histogram(PoolDial, &t.dial)
	}
	if facts.Has(model.FactDialFailures) {
		e.count(PoolDialFailures, t.totals.DialsFailed)
	}
	for _, c := range t.errors {
		e.count(PoolErrors, c.Count, string(c.Code))
	}
}
