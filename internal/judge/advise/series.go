package advise

import (
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

// point is a whole service's pool during one step: what Measure needs of its frames.
type point struct {
	frame.Period
	// came counts every caller, also those whom a gate turned away; done counts holds that ran their course.
	came, done, holds int64
	held              time.Duration
	// active is the mean in use, and ungated the part that no permit explains.
	active, ungated float64
	// concurrent is the most callers at once, holding or waiting.
	concurrent   float64
	harmed, shed bool
	// cause is that of the finding that was active, if one was.
	cause report.Cause
}

func (p point) hold() time.Duration { return p.held / time.Duration(max(1, p.holds)) }

// seriesOf adds up a window's instances, step by step. Steps without data are left out.
func seriesOf(w *report.PoolWindow, findings []report.Finding) (points []point, step time.Duration) {
	step = w.Step()
	slots := map[int64]*point{}
	at := func(p frame.Period) (*point, float64) {
		slot := p.Slot(step)
		if slots[slot] == nil {
			slots[slot] = &point{Period: frame.Period{End: time.Unix(0, (slot+1)*int64(step)), Span: step}}
		}
		// A frame that was cut late is longer than its step.
		slots[slot].Span = max(slots[slot].Span, p.Span)
		return slots[slot], min(1, float64(p.Span)/float64(step))
	}
	for i := range w.Instances {
		in := &w.Instances[i]
		for j := range in.Frames {
			f := &in.Frames[j]
			p, share := at(f.Period)
			p.came += f.Attempts
			p.done += f.Released - min(f.Released, f.Closed[frame.CloseCancelled])
			p.holds += f.Hold.Count
			p.held += f.Hold.Sum
			p.active += share * float64(f.Active.Mean)
			p.concurrent += share * float64(f.Active.Max+f.Waiters.Max)
			p.harmed = p.harmed || f.Harm.Hurts()
		}
		for _, gate := range in.Gates {
			for j := range gate.Frames {
				f := &gate.Frames[j]
				p, share := at(f.Period)
				p.came += f.Rejected() + f.Cancelled
				p.shed = p.shed || f.Rejected() > 0
				p.ungated -= share * float64(f.InUse.Mean)
			}
		}
	}
	for _, p := range slots {
		p.cause = causeAt(p.Period, w.PoolKey, findings)
		if p.ungated < 0 {
			p.ungated = max(0, p.ungated+p.active)
		}
		points = append(points, *p)
	}
	slices.SortFunc(points, func(a, b point) int { return a.End.Compare(b.End) })
	return points, step
}

func causeAt(p frame.Period, pool frame.PoolKey, findings []report.Finding) report.Cause {
	for _, f := range findings {
		if f.PoolKey == pool && p.End.After(f.Since) && p.Start().Before(f.Until.Or(p.End)) {
			return f.Cause
		}
	}
	return ""
}

// quantile returns the value that a share q of the points do not exceed, or 0 if there are none.
func quantile[V float64 | time.Duration](points []point, q float64, value func(point) V) V {
	if len(points) == 0 {
		return 0
	}
	values := make([]V, len(points))
	for i, p := range points {
		values[i] = value(p)
	}
	slices.Sort(values)
	return values[int(q*float64(len(values)-1))]
}

func where(points []point, holds func(point) bool) []point {
	return slices.DeleteFunc(slices.Clone(points), func(p point) bool { return !holds(p) })
}

func active(p point) float64 { return p.active }
