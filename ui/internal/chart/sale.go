package chart

import (
	"math"
	"strings"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/report/palette"
)

type saleTrace = trace[frame.SaleFrame]

// until leaves a gap after seen, where frames only repeat the last known value.
// The zero time leaves none.
func until(seen time.Time, value func(*frame.SaleFrame) float64) func(*frame.SaleFrame) float64 {
	return func(f *frame.SaleFrame) float64 {
		if !seen.IsZero() && f.Start().After(seen) {
			return math.NaN()
		}
		return value(f)
	}
}

// Answers shows what buyers are told, and how soon.
func Answers(t report.Timeline, axis Axis) Chart {
	p := newPlot("answers", "Answers", t.Facts, axis)
	var traces []saleTrace
	for i := range len(frame.AnswerCounts{}) {
		answer := frame.Answer(i)
		traces = append(traces, saleTrace{
			name: strings.ToLower(strings.ReplaceAll(answer.String(), "_", " ")), color: palette.Answer(answer),
			shape: Area, unit: PerSecond, stack: "answers", optional: answer != frame.AnswerCompleted,
			value: func(f *frame.SaleFrame) float64 { return f.Rate(f.Answers[answer]) },
		})
	}
	draw(p, bySecond(p, t.Sale, frame.MergeSaleFrames), append(traces, saleTrace{name: "answer p99", color: palette.Total, shape: Line, unit: Seconds,
		value: func(f *frame.SaleFrame) float64 { return quantile(f.Latency, 0.99) }})...)
	return p.finish(noData)
}

// Orders shows the rate at which orders commit, against the stock that is left.
// seen is when the stock was last seen, or zero if it still is.
func Orders(t report.Timeline, axis Axis, seen time.Time) Chart {
	p := newPlot("orders", "Orders", t.Facts, axis)
	draw(p, bySecond(p, t.Sale, frame.MergeSaleFrames),
		saleTrace{name: "orders", color: palette.OK, shape: Area, unit: PerSecond,
			value: func(f *frame.SaleFrame) float64 { return f.Rate(f.Orders) }},
		saleTrace{name: "failures", color: palette.Exhausted, shape: Line, unit: PerSecond, optional: true,
			value: func(f *frame.SaleFrame) float64 { return f.Rate(f.Failures) }},
		saleTrace{name: "stock left", color: palette.Total, shape: Line, unit: Count,
			value: until(seen, func(f *frame.SaleFrame) float64 { return float64(f.StockLeft.Max) })},
	)
	return p.finish(noData)
}

// Queue shows how many orders wait to be written, and for how long.
// seen is when the queue was last seen, or zero if it still is.
func Queue(t report.Timeline, axis Axis, seen time.Time) Chart {
	p := newPlot("queue", "Queue", t.Facts, axis)
	draw(p, t.Sale,
		saleTrace{name: "queue depth", color: palette.Waiters, shape: Area, unit: Count,
			value: until(seen, func(f *frame.SaleFrame) float64 { return float64(f.QueueDepth.Max) })},
		saleTrace{name: "dead letters", color: palette.Exhausted, shape: Line, unit: Count, optional: true,
			value: until(seen, func(f *frame.SaleFrame) float64 { return float64(f.DeadLetters.Max) })},
		saleTrace{name: "delay p99", color: palette.Queue, shape: Line, unit: Seconds,
			value: func(f *frame.SaleFrame) float64 { return quantile(f.Stages[frame.StageQueue].Latency, 0.99) }},
		saleTrace{name: "oldest entry", color: palette.Total, shape: Dashed, unit: Seconds, optional: true,
			value: until(seen, func(f *frame.SaleFrame) float64 { return f.OldestEntry.Seconds() })},
	)
	return p.finish(noData)
}
