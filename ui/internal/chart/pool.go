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

func lacking(t report.Timeline, what string) string {
	if len(t.Pool) == 0 {
		return noData
	}
	return "This source cannot tell " + what + "."
}

// Connections shows each step's peak of active connections, under what bounds them.
func Connections(t report.Timeline, axis Axis) Chart {
	p := newPlot("connections", "Connections", t.Facts, axis)
	draw(p, t.Pool,
		poolTrace{name: "active", color: palette.Active, shape: Area, unit: Count, stack: "open", needs: frame.FactConnections, value: peakActive},
		poolTrace{name: "idle", color: palette.Idle, shape: Area, unit: Count, stack: "open", needs: frame.FactConnections,
			value: func(f *frame.PoolFrame) float64 { return float64(max(0, f.Total.Max-f.Active.Max)) }},
	)
	drawBounds(p, t)
	return p.finish(lacking(t, "how many connections are open"))
}

func peakActive(f *frame.PoolFrame) float64 { return float64(f.Active.Max) }

// drawBounds draws the lines of the open connections, the maximum and the permits.
func drawBounds(p *plot, t report.Timeline) {
	draw(p, t.Pool,
		poolTrace{name: "total", color: palette.Total, shape: Line, unit: Count, needs: frame.FactConnections,
			value: func(f *frame.PoolFrame) float64 { return float64(f.Total.Max) }},
		poolTrace{name: "max", color: palette.Limit, shape: Dashed, unit: Count, needs: frame.FactConnections,
			value: func(f *frame.PoolFrame) float64 { return unlessZero(f.Limit) }},
	)
	draw(p, t.Gate, gateTrace{name: "permits", color: palette.Permits, shape: Dashed, unit: Count,
		value: func(f *frame.GateFrame) float64 { return unlessZero(f.Permits) }})
}

func unlessZero(n int32) float64 {
	if n == 0 {
		return gap
	}
	return float64(n)
}

// Waits shows how many callers wait, and for how long at each place.
func Waits(t report.Timeline, axis Axis) Chart {
	p := newPlot("waits", "Waiting", t.Facts, axis)
	waiters := poolTrace{name: "waiters", color: palette.Waiters, shape: Area, unit: Count, needs: frame.FactWaiters,
		value: func(f *frame.PoolFrame) float64 { return float64(f.Waiters.Max) }}
	dial := poolTrace{name: "dial p99", color: palette.Dial, shape: Line, unit: Seconds, needs: frame.FactWaitSplit,
		value: func(f *frame.PoolFrame) float64 { return quantile(f.DialWait, 0.99) }}
	draw(p, t.Pool, waiters, queueTrace(t.Facts), dial)
	draw(p, t.Gate, gateTrace{name: "gate p99", color: palette.Gate, shape: Line, unit: Seconds,
		value: func(f *frame.GateFrame) float64 { return quantile(f.Wait, 0.99) }})
	return p.finish(lacking(t, "who waits, or for how long"))
}

// queueTrace is the wait for a free connection, or the nearest to it that facts allow.
func queueTrace(facts frame.Facts) poolTrace {
	queue := poolTrace{color: palette.Queue, shape: Line, unit: Seconds}
	switch {
	case facts.Has(frame.FactWaitSplit):
		queue.name = "queue p99"
		queue.value = func(f *frame.PoolFrame) float64 { return quantile(frame.MergeSketches(f.QueueWait, f.Waiting), 0.99) }
	case facts.Has(frame.FactWaitQuantiles):
		queue.name = "wait p99"
		queue.value = func(f *frame.PoolFrame) float64 { return f.WaitQuantile(0.99).Seconds() }
	default:
		queue.name = "mean wait"
		queue.value = func(f *frame.PoolFrame) float64 { return f.Wait.Mean().Seconds() }
		queue.needs = frame.FactWait
	}
	return queue
}

// Churn shows opens above the axis and closes below it, by reason.
func Churn(t report.Timeline, axis Axis) Chart {
	p := newPlot("churn", "Churn", t.Facts, axis)
	traces := []poolTrace{
		{name: "opened", color: palette.Opened, shape: Area, unit: PerSecond, stack: "opened", needs: frame.FactOpens,
			value: func(f *frame.PoolFrame) float64 { return f.Rate(f.Opened.Sum() - f.Opened[frame.OpenRefill]) }},
		{name: "refilled", color: palette.Refilled, shape: Area, unit: PerSecond, stack: "opened", needs: frame.FactOpens, optional: true,
			value: func(f *frame.PoolFrame) float64 { return f.Rate(f.Opened[frame.OpenRefill]) }},
	}
	if t.Facts&(frame.FactCloses|frame.FactCloseReasons) != 0 {
		for i := range len(frame.CloseCounts{}) {
			reason := frame.CloseReason(i)
			traces = append(traces, poolTrace{name: closedName(reason), color: palette.Close(reason), shape: Area, unit: PerSecond,
				stack: "closed", below: true, optional: t.Facts.Has(frame.FactOpens) || reason != frame.CloseLifetime,
				value: func(f *frame.PoolFrame) float64 { return f.Rate(f.Closed[reason]) }})
		}
	}
	failedDials := poolTrace{name: "failed dials", color: palette.Timeouts, shape: Line, unit: PerSecond, needs: frame.FactDialFailures, optional: true,
		value: func(f *frame.PoolFrame) float64 { return f.Rate(f.DialsFailed) }}
	draw(p, bySecond(p, t.Pool, frame.MergePoolFrames), append(traces, failedDials)...)
	churned := slices.ContainsFunc(t.Pool, func(f frame.PoolFrame) bool { return f.Opened.Sum()+f.Closed.Sum()+f.DialsFailed > 0 })
	if len(p.Legend) > 0 && !churned {
		p.Legend = nil
		return p.finish(sayNoChurn(t.Facts))
	}
	return p.finish(lacking(t, "when connections are opened or closed"))
}

func sayNoChurn(facts frame.Facts) string {
	switch {
	case !facts.Has(frame.FactOpens):
		return "No connection was seen to close in this range."
	case facts&(frame.FactCloses|frame.FactCloseReasons) == 0:
		return "No connection was opened in this range."
	}
	return "No connection was opened or closed in this range."
}

func closedName(reason frame.CloseReason) string {
	return "closed: " + strings.ReplaceAll(reason.String(), "_", " ")
}

// Traffic shows how callers arrive and fail, beside how long they keep a connection.
func Traffic(t report.Timeline, axis Axis) Chart {
	p := newPlot("traffic", "Traffic", t.Facts, axis)
	draw(p, bySecond(p, t.Pool, frame.MergePoolFrames),
		poolTrace{name: "arrivals", color: palette.Idle, shape: Area, unit: PerSecond, needs: frame.FactAttempts,
			value: func(f *frame.PoolFrame) float64 { return f.Rate(f.Attempts) }},
		poolTrace{name: "timeouts", color: palette.Timeouts, shape: Line, unit: PerSecond, needs: frame.FactTimeouts,
			value: func(f *frame.PoolFrame) float64 { return f.Rate(f.Timeouts) }},
		poolTrace{name: "mean hold", color: palette.Hold, shape: Line, unit: Seconds, needs: frame.FactHold,
			value: func(f *frame.PoolFrame) float64 { return ifAny(f.Hold, f.Hold.Mean()) }},
	)
	draw(p, bySecond(p, t.Gate, frame.MergeGateFrames), gateTrace{name: "rejected", color: palette.Gate, shape: Line, unit: PerSecond,
		value: func(f *frame.GateFrame) float64 { return f.Rate(f.Rejected()) }})
	return p.finish(lacking(t, "how many callers arrive, or how long they hold a connection"))
}
