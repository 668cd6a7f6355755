package chart

import (
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/report/palette"
)

// Broker shows what waits in the broker, and what waits to be published to it.
// seen is when the queue was last seen, or zero if it still is.
func Broker(t report.Timeline, axis Axis, seen time.Time) Chart {
	p := newPlot("broker-chart", "Broker", t.Facts, axis)
	draw(p, t.Sale,
		saleTrace{name: "backlog", color: palette.Waiters, shape: Area, unit: Count,
			value: until(seen, func(f *frame.SaleFrame) float64 { return float64(f.Broker.Backlog.Max) })},
		saleTrace{name: "results waiting", color: palette.Permits, shape: Line, unit: Count,
			value: func(f *frame.SaleFrame) float64 { return float64(f.Broker.ResultsWaiting.Max) }},
		saleTrace{name: "confirm p99", color: palette.Dial, shape: Line, unit: Seconds,
			value: func(f *frame.SaleFrame) float64 { return quantile(f.Stages[frame.StageBroker].Latency, 0.99) }},
		saleTrace{name: "backlog's age", color: palette.Total, shape: Dashed, unit: Seconds, optional: true,
			value: until(seen, func(f *frame.SaleFrame) float64 { return f.Broker.Oldest.Seconds() })},
	)
	return p.finish(noData)
}
