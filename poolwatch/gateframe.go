package poolwatch

import (
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/poolwatch/internal/meter"
)

// maxResizeEvents bounds a frame's events for a gate that a controller resizes
// in a loop. The last one always has the final size.
const maxResizeEvents = 16

// gateRecord is a gate's frame in the making, under the gate's lock.
type gateRecord struct {
	counts         frame.GateFrame
	inUse, waiters meter.Level
	wait, hold     frame.Histogram
	events         []frame.Event
}

func (r *gateRecord) resized(permits int) {
	r.events = r.events[:min(len(r.events), maxResizeEvents-1)]
	r.events = append(r.events, frame.Event{At: time.Now(), Kind: frame.EventPermits, Permits: permits})
}

func (g *Gate) observe(now meter.Instant) {
	g.record.inUse.Set(now, meter.Count(g.inUse))
	g.record.waiters.Set(now, meter.Count(g.queue.Len()))
	if g.limit != nil {
		g.limit.Observe(g.inUse, g.queue.Len() > 0)
	}
}

// shownPermits leaves out an adaptive gate's experiments, which last less than a frame.
func (g *Gate) shownPermits() int {
	if g.adapting() {
		return g.limit.Most()
	}
	return g.permits()
}

// gateProbe keeps a probe's methods out of the Gate's own.
type gateProbe struct{ *Gate }

func (g gateProbe) Closed() bool { return g.closed.Load() }

func (g gateProbe) Cut(p frame.Period) (frame.GateFrame, []frame.Event) {
	g.mu.Lock()
	defer g.mu.Unlock()
	r, now := &g.record, meter.Now()
	if g.adapt() {
		g.admitWaiters(now)
	}
	f, events := r.counts, r.events
	r.counts, r.events = frame.GateFrame{}, nil
	f.Period = p
	f.Permits = meter.Count(g.shownPermits())
	f.InUse, f.Waiters = r.inUse.Cut(now), r.waiters.Cut(now)
	f.Wait, f.Hold = r.wait.Cut(), r.hold.Cut()
	return f, events
}

func (g gateProbe) Status() frame.GateStatus {
	g.mu.Lock()
	defer g.mu.Unlock()
	return frame.GateStatus{
		Name: g.name, Pool: g.opts.Pool, Permits: g.shownPermits(), Own: g.own, Adaptive: g.opts.Adaptive,
		MaxWait: g.opts.MaxWait, MaxQueue: g.opts.MaxQueue, Paths: g.paths.IDs(),
	}
}
