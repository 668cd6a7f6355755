package poolwatch

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/poolwatch/poolwatch/internal/frame/metrics"
)

// Describe sends nothing. That makes the Watcher an unchecked collector, so
// that several, for different services or instances, can share a registry.
func (w *Watcher) Describe(chan<- *prometheus.Desc) {}

// Collect sends the poolwatch_* metrics, as of the latest frame. A closed
// Watcher sends none, since its last figures would pass for current ones.
func (w *Watcher) Collect(out chan<- prometheus.Metric) {
	if w.ctx.Err() != nil {
		return
	}
	m, _ := w.current()
	in := metrics.Process{Service: w.opts.Service, Instance: w.opts.Instance}
	for _, pool := range m.pools {
		pool.tally.Collect(out, in, pool.probe.Status())
	}
	for _, gate := range m.gates {
		gate.tally.Collect(out, in, gate.probe.Status())
	}
	for _, sale := range m.sales {
		sale.tally.Collect(out, in, sale.probe.Status())
	}
}
