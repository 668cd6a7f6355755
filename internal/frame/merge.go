package frame

import "time"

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
	switch {
	case axis == AcrossInstances:
		return Period{End: Later(p.End, next.End), Span: max(p.Span, next.Span)}
	case p.Span > 0 && next.End.After(p.End):
		// A step that has one instance's late frame reaches back over those before it, and no time counts twice.
		return Period{End: next.End, Span: max(next.Span, p.Span+min(next.Span, next.End.Sub(p.End)))}
	}
	return Period{End: Later(p.End, next.End), Span: p.Span + next.Span}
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
