package metrics

import (
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/poolwatch/poolwatch/internal/model"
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
func (g *GateTally) Add(f model.GateFrame) {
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
func (g *GateTally) Collect(out chan<- prometheus.Metric, in Process, status model.GateStatus) {
	g.mu.Lock()
	t := g.sums
	g.mu.Unlock()

	e := emitter{out, []string{in.Service, in.Instance, status.Pool, status.Name}}
	e.value(GatePermits, float64(status.Permits))
	e.value(GateMaxQueue, float64(status.MaxQueue))
	e.value(GateInUse, float64(t.inUse))
	e.value(GateInUsePeak, t.inUsePeak.value())
	e.value(GateWaiters, float64(t.waiters))
	e.value(GateWaitersPeak, t.waitersPeak.value())
	e.count(GateCallers, t.admitted, "admitted")
	e.count(GateCallers, t.queueFull, "queue_full")
	e.count(GateCallers, t.timedOut, "timed_out")
	e.count(GateCallers, t.cancelled, "cancelled")
	e.histogram(GateWait, &t.wait)
	e.histogram(GateHold, &t.hold)
}
