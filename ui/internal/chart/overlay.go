package chart

import (
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/report/palette"
)

// Run is one of the two stretches of a pool's past that are laid over each other.
type Run struct {
	report.Timeline
	report.Range
}

// step is a pool and its gates at one time since their run began.
type step struct {
	frame.PoolFrame
	gate frame.GateFrame
}

// epoch is where both runs start, so that a time on the axis is also a length.
var epoch = time.Unix(0, 0)

func (r Run) steps(length time.Duration) []step {
	pools, gates := make([]frame.PoolFrame, len(r.Pool)), make([]frame.GateFrame, len(r.Gate))
	start := r.From.Truncate(frame.FrameLength)
	for i, f := range r.Pool {
		f.End = epoch.Add(f.End.Sub(start))
		pools[i] = f
	}
	for i, f := range r.Gate {
		f.End = epoch.Add(f.End.Sub(start))
		gates[i] = f
	}
	var steps []step
	for _, f := range frame.Resample([][]frame.PoolFrame{pools}, length, frame.MergePoolFrames) {
		steps = append(steps, step{f, frame.MergeGateFrames(frame.OverTime, frame.Between(gates, f.Start(), f.End))})
	}
	return steps
}

// overlaid is what each chart of a comparison shows.
var overlaid = []struct {
	id, title string
	trace[step]
}{
	{"served", "Served", trace[step]{unit: PerSecond, needs: frame.FactAttempts, value: func(s *step) float64 { return s.Rate(s.Acquired) }}},
	{"refused", "Refused", trace[step]{unit: PerSecond, needs: frame.FactTimeouts, value: func(s *step) float64 {
		return s.Rate(report.SheddingOf(s.gate).Unserved(s.PoolFrame))
	}}},
	{"waits", "Wait p99", trace[step]{unit: Seconds, needs: frame.FactWaitQuantiles, value: func(s *step) float64 { return s.WaitQuantile(0.99).Seconds() }}},
	{"waiters", "Waiters", trace[step]{unit: Count, needs: frame.FactWaiters, value: func(s *step) float64 { return float64(s.Waiters.Max) }}},
	{"active", "Active", trace[step]{unit: Count, needs: frame.FactConnections, value: func(s *step) float64 { return float64(s.Active.Max) }}},
	{"churn", "Opened", trace[step]{unit: PerSecond, needs: frame.FactOpens, value: func(s *step) float64 { return s.Rate(s.Opened.Sum()) }}},
}

// Overlays draws two runs over each other, each from its own start.
func Overlays(before, after Run) []Chart {
	axis := Axis{Range: report.Range{From: epoch, To: epoch.Add(max(before.Length(), after.Length()))}}
	length := max(time.Second, axis.Step())
	was, is := before.steps(length), after.steps(length)
	charts := make([]Chart, len(overlaid))
	for i, o := range overlaid {
		p := newPlot(o.id, o.title, before.Facts, axis)
		p.Elapsed = true
		o.name, o.color, o.shape = "before", palette.Unknown, Dashed
		draw(p, was, o.trace)
		p.facts = after.Facts
		o.name, o.color, o.shape = "after", palette.Active, Line
		draw(p, is, o.trace)
		charts[i] = p.finish("Neither source can tell this.")
	}
	return charts
}
