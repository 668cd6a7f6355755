package chart

import (
	"slices"
	"strings"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/report/palette"
)

type (
	poolTrace = trace[frame.PoolFrame]
	gateTrace = trace[frame.GateFrame]
)

const noData = "No data in this range."

// known returns the traces if the timeline's source gives facts, and else none.
func known(t report.Timeline, facts frame.Facts, traces ...poolTrace) []poolTrace {
	if !t.Facts.Has(facts) {
		return nil
	}
	return traces
}

func lacking(t report.Timeline, what string) string {
	if len(t.Pool) == 0 {
		return noData
	}
	return "This source cannot tell " + what + "."
}

// Connections shows each step's peak of active connections, under what bounds them.
func Connections(t report.Timeline, axis Axis) Chart {
	p := newPlot("connections", "Connections", axis)
	draw(p, t.Pool, known(t, frame.FactConnections,
		poolTrace{name: "active", color: palette.Active, shape: Area, unit: Count, stack: "open",
			value: func(f *frame.PoolFrame) float64 { return float64(f.Active.Max) }},
		poolTrace{name: "idle", color: palette.Idle, shape: Area, unit: Count, stack: "open",
			value: func(f *frame.PoolFrame) float64 { return float64(max(0, f.Total.Max-f.Active.Max)) }},
		poolTrace{name: "total", color: palette.Total, shape: Line, unit: Count,
			value: func(f *frame.PoolFrame) float64 { return float64(f.Total.Max) }},
		poolTrace{name: "max", color: palette.Limit, shape: Dashed, unit: Count,
			value: func(f *frame.PoolFrame) float64 { return unlessZero(f.Limit) }},
	)...)
	draw(p, t.Gate, gateTrace{name: "permits", color: palette.Permits, shape: Dashed, unit: Count,
		value: func(f *frame.GateFrame) float64 { return unlessZero(f.Permits) }})
	return p.finish(lacking(t, "how many connections are open"))
}

func unlessZero(n int32) float64 {
	if n == 0 {
		return gap
	}
	return float64(n)
}

// Waits shows how many callers wait, and for how long at each place.
func Waits(t report.Timeline, axis Axis) Chart {
	p := newPlot("waits", "Waiting", axis)
	traces := known(t, frame.FactWaiters, poolTrace{name: "waiters", color: palette.Waiters, shape: Area, unit: Count,
		value: func(f *frame.PoolFrame) float64 { return float64(f.Waiters.Max) }})
	draw(p, t.Pool, append(traces, waitTraces(t.Facts)...)...)
	draw(p, t.Gate, gateTrace{name: "gate p99", color: palette.Gate, shape: Line, unit: Seconds,
		value: func(f *frame.GateFrame) float64 { return quantile(f.Wait, 0.99) }})
	return p.finish(lacking(t, "who waits, or for how long"))
}

// waitTraces splits the wait as finely as facts allow.
func waitTraces(facts frame.Facts) []poolTrace {
	queue := poolTrace{color: palette.Queue, shape: Line, unit: Seconds}
	switch {
	case facts.Has(frame.FactWaitSplit):
		queue.name = "queue p99"
		queue.value = func(f *frame.PoolFrame) float64 { return quantile(frame.MergeSketches(f.QueueWait, f.Waiting), 0.99) }
		return []poolTrace{queue, {name: "dial p99", color: palette.Dial, shape: Line, unit: Seconds,
			value: func(f *frame.PoolFrame) float64 { return quantile(f.DialWait, 0.99) }}}
	case facts.Has(frame.FactWaitQuantiles):
		queue.name = "wait p99"
		queue.value = func(f *frame.PoolFrame) float64 { return f.WaitQuantile(0.99).Seconds() }
	case facts.Has(frame.FactWait):
		queue.name = "mean wait"
		queue.value = func(f *frame.PoolFrame) float64 { return f.Wait.Mean().Seconds() }
	default:
		return nil
	}
	return []poolTrace{queue}
}

// Churn shows opens above the axis and closes below it, by reason.
func Churn(t report.Timeline, axis Axis) Chart {
	p := newPlot("churn", "Churn", axis)
	traces := known(t, frame.FactOpens,
		poolTrace{name: "opened", color: palette.Opened, shape: Area, unit: PerSecond, stack: "opened",
			value: func(f *frame.PoolFrame) float64 { return f.Rate(f.Opened.Sum() - f.Opened[frame.OpenRefill]) }},
		poolTrace{name: "refilled", color: palette.Refilled, shape: Area, unit: PerSecond, stack: "opened", optional: true,
			value: func(f *frame.PoolFrame) float64 { return f.Rate(f.Opened[frame.OpenRefill]) }},
	)
	if t.Facts&(frame.FactCloses|frame.FactCloseReasons) != 0 {
		for i := range len(frame.CloseCounts{}) {
			reason := frame.CloseReason(i)
			traces = append(traces, poolTrace{name: closedName(reason), color: palette.Close(reason), shape: Area, unit: PerSecond,
				stack: "closed", below: true, optional: t.Facts.Has(frame.FactOpens) || reason != frame.CloseLifetime,
				value: func(f *frame.PoolFrame) float64 { return f.Rate(f.Closed[reason]) }})
		}
	}
	traces = append(traces, known(t, frame.FactDialFailures, poolTrace{name: "failed dials", color: palette.Timeouts, shape: Line,
		unit: PerSecond, optional: true, value: func(f *frame.PoolFrame) float64 { return f.Rate(f.DialsFailed) }})...)
	draw(p, t.Pool, traces...)
	return p.finish(lacking(t, "when connections are opened or closed"))
}

func closedName(reason frame.CloseReason) string {
	return "closed: " + strings.ReplaceAll(reason.String(), "_", " ")
}

// Traffic shows how callers arrive and fail, beside how long they keep a connection.
func Traffic(t report.Timeline, axis Axis) Chart {
	p := newPlot("traffic", "Traffic", axis)
	hold := poolTrace{name: "mean hold", color: palette.Hold, shape: Line, unit: Seconds, value: func(f *frame.PoolFrame) float64 {
		if f.Hold.Count == 0 {
			return gap
		}
		return f.Hold.Mean().Seconds()
	}}
	draw(p, t.Pool, slices.Concat(
		known(t, frame.FactAttempts, poolTrace{name: "arrivals", color: palette.Idle, shape: Area, unit: PerSecond,
			value: func(f *frame.PoolFrame) float64 { return f.Rate(f.Attempts) }}),
		known(t, frame.FactTimeouts, poolTrace{name: "timeouts", color: palette.Timeouts, shape: Line, unit: PerSecond,
			value: func(f *frame.PoolFrame) float64 { return f.Rate(f.Timeouts) }}),
		known(t, frame.FactHold, hold),
	)...)
	draw(p, t.Gate, gateTrace{name: "rejected", color: palette.Gate, shape: Line, unit: PerSecond,
		value: func(f *frame.GateFrame) float64 { return f.Rate(f.Rejected()) }})
	return p.finish(lacking(t, "how many callers arrive, or how long they hold a connection"))
}
