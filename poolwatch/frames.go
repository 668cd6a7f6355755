package poolwatch

import (
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
)

// cutFrames cuts on every wall clock multiple of the frame length. Lag comes
// from the monotonic clock, so a step of the wall clock is not taken for a pause.
func (w *Watcher) cutFrames() {
	for cutAt, end := w.started, w.started.Truncate(frame.FrameLength); ; {
		due := nextDue(cutAt, end)
		select {
		case <-w.ctx.Done():
			return
		case <-time.After(time.Until(due.monotonic)):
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
	m, cuts := w.current()
	tick := cuts.last + 1
	for _, pool := range m.pools {
		f, events := pool.cut(p)
		f.Period, f.Lag = p, lag
		pool.holders.NextFrame(f.Timeouts > 0 || f.Waiters.Last > 0)
		f.Assess(w.opts.WaitBudget)
		pool.tally.Add(f)
		size := binBytes(f.Wait, f.QueueWait, f.DialWait, f.Waiting, f.Hold, f.Dial) + errorBytes*cap(f.Errors)
		pool.journal.add(tick, f, size, events)
		if probe, ok := pool.probe.(frame.ProfilingProbe); ok {
			profile := probe.CutProfile(p)
			pool.profiles.add(tick, profile)
			pool.tally.Profile.Add(profile, probe.Names())
		}
	}
	for _, gate := range m.gates {
		f, events := gate.cut(p)
		f.Period = p
		gate.tally.Add(f)
		gate.journal.add(tick, f, binBytes(f.Wait, f.Hold), events)
	}
	for _, sale := range m.sales {
		f, events := sale.cut(p)
		f.Period = p
		sale.tally.Add(f)
		size := binBytes(f.Latency)
		for _, stage := range f.Stages {
			size += binBytes(stage.Latency)
		}
		sale.journal.add(tick, f, size, events)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.cuts.last = tick
	if p.End.Truncate(frame.CoarseFrame).After(p.Start()) {
		w.cuts.second = tick
	}
	w.members = members{dropClosed(w.members.pools), dropClosed(w.members.gates), dropClosed(w.members.sales)}
}

// errorBytes is what one frame.ErrorCount takes, with its code.
const errorBytes = 32

func binBytes(sketches ...frame.Sketch) (n int) {
	for _, s := range sketches {
		n += cap(s.Bins)
	}
	return n
}
