package metrics

import (
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/poolwatch/poolwatch/internal/frame"
)

// GateTally adds up one gate's frames. The zero value is ready, and safe for
// concurrent use.
type GateTally struct {
	mu   sync.Mutex
	sums gateSums
}

type gateSums struct {
	inUse, waiters                           int32
	admitted, queueFull, timedOut, cancelled int64
	inUsePeak, waitersPeak                   peak
	wait, hold                               distribution
}

// Add counts the gate's next frame.
func (g *GateTally) Add(f frame.GateFrame) {
	g.mu.Lock()
	defer g.mu.Unlock()
	t := &g.sums
	t.inUse, t.waiters = f.InUse.Last, f.Waiters.Last
	t.admitted += f.Admitted
	t.queueFull += f.QueueFull
	t.timedOut += f.TimedOut
	t.cancelled += f.Cancelled
	t.inUsePeak.add(f.End, float64(f.InUse.Max))
	t.waitersPeak.add(f.End, float64(f.Waiters.Max))
	t.wait.add(f.Wait)
	t.hold.add(f.Hold)
}

// Collect sends the gate's series.
func (g *GateTally) Collect(out chan<- prometheus.Metric, in Process, status frame.GateStatus) {
	g.mu.Lock()
	t := g.sums
	g.mu.Unlock()

	e := Emitter{Out: out, Names: []string{in.Service, in.Instance, status.Pool, status.Name}}
	e.Value(GatePermits, float64(status.Permits))
	e.Value(GateMaxQueue, float64(status.MaxQueue))
	e.Value(GateInUse, float64(t.inUse))
	e.Value(GateInUsePeak, t.inUsePeak.value())
	e.Value(GateWaiters, float64(t.waiters))
	e.Value(GateWaitersPeak, t.waitersPeak.value())
	e.Count(GateCallers, t.admitted, "admitted")
	e.Count(GateCallers, t.queueFull, "queue_full")
	e.Count(GateCallers, t.timedOut, "timed_out")
	e.Count(GateCallers, t.cancelled, "cancelled")
	e.histogram(GateWait, &t.wait)
	e.histogram(GateHold, &t.hold)
}
