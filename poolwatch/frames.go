package poolwatch

import (
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/frame/metrics"
	"github.com/poolwatch/poolwatch/poolwatch/internal/ledger"
)

// cutFrames cuts on every wall clock multiple of the frame length. Lag comes
// from the monotonic clock, so a step of the wall clock is not taken for a pause.
func (w *Watcher) cutFrames() {
	timer := time.NewTimer(frame.FrameLength)
	defer timer.Stop()
	for cutAt, end := w.started, w.started.Truncate(frame.FrameLength); ; {
		due := nextDue(cutAt, end)
		timer.Reset(time.Until(due.monotonic))
		select {
		case <-w.ctx.Done():
			return
		case <-timer.C:
		}
		cutAt = time.Now()
		lag := max(0, cutAt.Sub(due.monotonic))
		// Boundaries that a pause skipped join this frame.
		skipped := lag.Truncate(frame.FrameLength)
		end = due.wall.Add(skipped)
		w.cut(frame.Period{End: end, Span: frame.FrameLength + skipped}, lag)
		w.expireControls()
	}
}

// boundary is one moment on both clocks.
type boundary struct{ wall, monotonic time.Time }

// nextDue returns the first boundary after a cut, made at cutAt, of the frame
// that ended at end.
func nextDue(cutAt, end time.Time) boundary {
	wall := cutAt.Truncate(frame.FrameLength).Add(frame.FrameLength)
	if wall.Equal(end) { // a slewed wall clock had not quite reached end
		wall = wall.Add(frame.FrameLength)
	}
	return boundary{wall: wall, monotonic: cutAt.Add(wall.Sub(cutAt))}
}

func (w *Watcher) cut(p frame.Period, lag time.Duration) {
	m, tick := w.current()
	tick++
	for _, pool := range m.pools {
		pool.cut(tick, p, lag)
	}
	for _, gate := range m.gates {
		gate.cut(tick, p)
	}
	if m.sale != nil {
		m.sale.cut(tick, p)
	}
	w.mu.Lock()
	w.tick = tick
	w.mu.Unlock()
}

type watchedPool struct {
	name       string
	probe      frame.PoolProbe
	ledger     *ledger.Ledger
	waitBudget time.Duration
	tally      *metrics.PoolTally
	journal    journal[frame.PoolFrame]
}

func (p *watchedPool) cut(tick uint64, period frame.Period, lag time.Duration) {
	f, events := p.probe.Cut(period)
	f.Period, f.Lag = period, lag
	p.ledger.NextFrame(f.Timeouts > 0 || f.Waiters.Last > 0)
	f.Assess(p.waitBudget)
	p.tally.Add(f)
	p.journal.add(tick, f, binBytes(f.Wait, f.QueueWait, f.DialWait, f.Waiting, f.Hold, f.Dial)+errorBytes*cap(f.Errors), events)
}

type watchedGate struct {
	gate    *Gate
	tally   metrics.GateTally
	journal journal[frame.GateFrame]
}

func (g *watchedGate) cut(tick uint64, period frame.Period) {
	f, events := g.gate.cut(period)
	g.tally.Add(f)
	g.journal.add(tick, f, binBytes(f.Wait, f.Hold), events)
}

type watchedSale struct {
	probe   frame.SaleProbe
	tally   metrics.SaleTally
	journal journal[frame.SaleFrame]
}

func (s *watchedSale) cut(tick uint64, period frame.Period) {
	f, events := s.probe.Cut(period)
	f.Period = period
	s.tally.Add(f)
	size := binBytes(f.Latency)
	for _, stage := range f.Stages {
		size += binBytes(stage.Latency)
	}
	s.journal.add(tick, f, size, events)
}

// errorBytes is what one model.ErrorCount takes, with its code.
const errorBytes = 32

func binBytes(sketches ...frame.Sketch) (n int) {
	for _, s := range sketches {
		n += cap(s.Bins)
	}
	return n
}
