package frame

import (
	"iter"
	"maps"
	"slices"
	"time"
)

// Gauge is how a count moved during a frame. Mean is weighted by time.
type Gauge struct {
	Last int32   `json:"last,omitempty"`
	Min  int32   `json:"min,omitempty"`
	Max  int32   `json:"max,omitempty"`
	Mean float32 `json:"mean,omitempty"`
}

// Steady returns the gauge of a count that was seen once.
func Steady(n int32) Gauge { return Gauge{Last: n, Min: n, Max: n, Mean: float32(n)} }

// Axis is the direction in which frames are merged.
type Axis int

const (
	// OverTime merges consecutive frames of one thing: peaks are kept.
	OverTime Axis = iota
	// AcrossInstances merges simultaneous frames of several things: gauges add up.
	AcrossInstances
)

// merging is one step of a merge: a frame of length next joins what covers have.
type merging struct {
	axis       Axis
	have, next time.Duration
}

// Joined returns the period that p and next cover together.
func (p Period) Joined(axis Axis, next Period) Period {
	if axis == OverTime {
		return Period{End: Later(p.End, next.End), Span: p.Span + next.Span}
	}
	return Period{End: Later(p.End, next.End), Span: max(p.Span, next.Span)}
}

// join widens p by next, and returns how to merge the rest of their frames.
func (p *Period) join(axis Axis, next Period) merging {
	m := merging{axis: axis, have: p.Span, next: next.Span}
	*p = p.Joined(axis, next)
	return m
}

func (m merging) gauge(g *Gauge, next Gauge) {
	switch {
	case m.axis == AcrossInstances:
		*g = Gauge{Last: g.Last + next.Last, Min: g.Min + next.Min, Max: g.Max + next.Max, Mean: g.Mean + next.Mean}
	case m.have == 0:
		*g = next
	default:
		share := float32(m.next) / float32(m.have+m.next)
		*g = Gauge{Last: next.Last, Min: min(g.Min, next.Min), Max: max(g.Max, next.Max), Mean: g.Mean + (next.Mean-g.Mean)*share}
	}
}

// shared merges a gauge that every instance reads from the same place.
func (m merging) shared(g *Gauge, next Gauge) {
	if m.axis == OverTime {
		m.gauge(g, next)
	} else if next.Max >= g.Max {
		*g = next
	}
}

// level merges a setting: the latest holds, and instances add up.
func (m merging) level(n *int32, next int32) {
	if m.axis == OverTime {
		*n = next
	} else {
		*n += next
	}
}

// spell merges time spent in a state: it adds up, and the worst instance counts.
func (m merging) spell(d *time.Duration, next time.Duration) {
	if m.axis == OverTime {
		*d += next
	} else {
		*d = max(*d, next)
	}
}

// mergeSketch merges the sketch that pick finds in each frame.
func mergeSketch[F any](frames []F, pick func(*F) Sketch) Sketch {
	// Half of a calm pool's sketches are empty, and few scraped ones have bins.
	var sum Sketch
	var binned int
	for i := range frames {
		s := pick(&frames[i])
		sum.Count, sum.Sum, sum.Max = sum.Count+s.Count, sum.Sum+s.Sum, max(sum.Max, s.Max)
		if len(s.Bins) > 0 {
			sum.Bins = s.Bins
			binned++
		}
	}
	switch {
	case sum.Count == 0:
		return Sketch{}
	case binned <= 1:
		return sum
	}
	var h Histogram
	for i := range frames {
		h.Merge(pick(&frames[i]))
	}
	return h.Sketch()
}

// Resample merges the frames of several instances into one series with a frame
// for each step that has data. A missing step is a gap.
func Resample[F Framed](instances [][]F, step time.Duration, merge func(Axis, []F) F) []F {
	if len(instances) == 1 {
		var steps int
		for range bySlot(instances[0], step) {
			steps++
		}
		series := make([]F, 0, steps)
		for frames := range bySlot(instances[0], step) {
			series = append(series, merge(OverTime, frames))
		}
		return series
	}
	slots := map[int64][][]F{}
	for _, instance := range instances {
		for frames := range bySlot(instance, step) {
			slot := periodOf(&frames[0]).Slot(step)
			slots[slot] = append(slots[slot], frames)
		}
	}
	series, each := make([]F, 0, len(slots)), make([]F, 0, len(instances))
	for _, slot := range slices.Sorted(maps.Keys(slots)) {
		each = each[:0]
		for _, frames := range slots[slot] {
			each = append(each, merge(OverTime, frames))
		}
		series = append(series, merge(AcrossInstances, each))
	}
	return series
}

// Coarsened merges one instance's frames into those of CoarseFrame.
func Coarsened[F Framed](frames []F, merge func(Axis, []F) F) []F {
	return Resample([][]F{frames}, CoarseFrame, merge)
}

// bySlot yields the frames, which are oldest first, of each step in turn.
func bySlot[F Framed](frames []F, step time.Duration) iter.Seq[[]F] {
	return func(yield func([]F) bool) {
		for rest := frames; len(rest) > 0; {
			slot, n := periodOf(&rest[0]).Slot(step), 1
			for n < len(rest) && periodOf(&rest[n]).Slot(step) == slot {
				n++
			}
			if !yield(rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}
