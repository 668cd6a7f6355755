package compare

import (
	"math"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/words"
)

// Figure is one measure of how a pool did, for all its instances together.
type Figure struct {
	Name string `json:"name"`
	// Label names it for people.
	Label string `json:"-"`
	Unit  Unit   `json:"unit"`
	Change
	Trend Trend `json:"trend"`
}

// Unit is what a figure is measured in. None grows with a recording's length.
type Unit string

// The units.
const (
	PerSecond Unit = "per_second"
	Seconds   Unit = "seconds"
	Share     Unit = "share"
	Count     Unit = "count"
)

// Trend says whether a change is for the better.
type Trend string

// The trends. A figure that is neither good nor bad in itself is Higher or Lower.
const (
	Unknown Trend = "unknown"
	Same    Trend = "same"
	Better  Trend = "better"
	Worse   Trend = "worse"
	Higher  Trend = "higher"
	Lower   Trend = "lower"
)

// noise is the relative change that counts as none. Each of two percentiles may be 4% off.
const noise = 0.1

// leastChange is the smallest difference that is worth a reader's time.
var leastChange = map[Unit]float64{PerSecond: 0.05, Seconds: 0.001, Share: 0.001, Count: 0.5}

// measure is how a figure is read from a side, and what it means when it rises.
type measure struct {
	name, label string
	unit        Unit
	rise        Trend
	of          func(*Side) frame.Maybe[float64]
	// optional is left out when neither side has it.
	optional bool
}

var measures = []measure{
	{name: "callers", label: "callers", unit: PerSecond, rise: Higher, of: (*Side).callers},
	{name: "served", label: "served", unit: PerSecond, rise: Better, of: func(s *Side) frame.Maybe[float64] {
		return s.rate(frame.FactAttempts, s.pool.Acquired)
	}},
	{name: "refused", label: "refused", unit: PerSecond, rise: Worse, of: func(s *Side) frame.Maybe[float64] {
		return s.rate(frame.FactTimeouts, s.shed.Unserved(s.pool))
	}},
	{name: "refused_at_gate", label: "refused at a gate", unit: PerSecond, rise: Higher, optional: true, of: func(s *Side) frame.Maybe[float64] {
		return frame.KnownIf(s.gate.Span > 0, s.pool.Rate(s.shed.Refused))
	}},
	{name: "harmed", label: "harmed at the pool", unit: Share, rise: Worse, of: func(s *Side) frame.Maybe[float64] {
		return frame.KnownIf(s.has(frame.FactAttempts) && s.pool.Harm.Callers() > 0, s.pool.Harm.Share())
	}},
	{name: "wait_mean", label: "wait, mean", unit: Seconds, rise: Worse, of: func(s *Side) frame.Maybe[float64] {
		waits := s.waits()
		// A source that counts only those who waited has the mean of another thing.
		return seconds(s.has(frame.FactWait|frame.FactAttempts), waits, waits.Mean())
	}},
	{name: "wait_p50", label: "wait, p50", unit: Seconds, rise: Worse, of: waitQuantile(0.5)},
	{name: "wait_p99", label: "wait, p99", unit: Seconds, rise: Worse, of: waitQuantile(0.99)},
	{name: "gate_wait_p99", label: "wait at a gate, p99", unit: Seconds, rise: Worse, optional: true, of: func(s *Side) frame.Maybe[float64] {
		return seconds(true, s.gate.Wait, s.gate.Wait.Quantile(0.99))
	}},
	{name: "peak_waiters", label: "waiters at the peak", unit: Count, rise: Worse, of: func(s *Side) frame.Maybe[float64] {
		return frame.KnownIf(s.has(frame.FactWaiters), float64(s.pool.Waiters.Max))
	}},
	{name: "hold_mean", label: "hold, mean", unit: Seconds, rise: Worse, of: func(s *Side) frame.Maybe[float64] {
		return seconds(s.has(frame.FactHold), s.pool.Hold, s.pool.Hold.Mean())
	}},
	{name: "active_mean", label: "active connections, mean", unit: Count, rise: Higher, of: func(s *Side) frame.Maybe[float64] {
		return frame.KnownIf(s.has(frame.FactConnections), float64(s.pool.Active.Mean))
	}},
	{name: "opened", label: "churn, opened", unit: PerSecond, rise: Worse, of: func(s *Side) frame.Maybe[float64] {
		return s.rate(frame.FactOpens, s.pool.Opened.Sum())
	}},
	{name: "closed", label: "churn, closed", unit: PerSecond, rise: Worse, of: func(s *Side) frame.Maybe[float64] {
		return s.rate(frame.FactCloses, s.pool.Closed.Sum())
	}},
	{name: "orders", label: "orders", unit: PerSecond, rise: Better, optional: true, of: func(s *Side) frame.Maybe[float64] {
		return frame.KnownIf(s.sale.Span > 0, s.sale.Rate(s.sale.Orders))
	}},
}

func (s *Side) has(facts frame.Facts) bool { return s.Seconds > 0 && s.Timeline.Facts.Has(facts) }

func (s *Side) rate(needs frame.Facts, count int64) frame.Maybe[float64] {
	return frame.KnownIf(s.has(needs), s.pool.Rate(count))
}

// callers counts those whom a gate stopped too, or a new gate would read as less load.
func (s *Side) callers() frame.Maybe[float64] {
	return s.rate(frame.FactAttempts, s.pool.Attempts+s.shed.Stopped())
}

// waits has those still going on at the end, or a total stall would read as no wait.
func (s *Side) waits() frame.Sketch { return frame.MergeSketches(s.pool.Wait, s.pool.Waiting) }

func waitQuantile(q float64) func(*Side) frame.Maybe[float64] {
	return func(s *Side) frame.Maybe[float64] {
		waits := s.waits()
		return seconds(s.has(frame.FactWaitQuantiles), waits, waits.Quantile(q))
	}
}

func seconds(known bool, from frame.Sketch, d time.Duration) frame.Maybe[float64] {
	return frame.KnownIf(known && from.Count > 0, d.Seconds())
}

func compareFigures(before, after *Side) (figures []Figure) {
	for _, m := range measures {
		change := changeOf(m.of(before), m.of(after))
		if !m.optional || change.Before.IsKnown() || change.After.IsKnown() {
			figures = append(figures, Figure{Name: m.name, Label: m.label, Unit: m.unit, Change: change, Trend: m.trend(change)})
		}
	}
	return figures
}

var opposite = map[Trend]Trend{Better: Worse, Worse: Better, Higher: Lower}

func (m measure) trend(c Change) Trend {
	switch difference, known := c.Difference.Get(); {
	case !known:
		return Unknown
	case math.Abs(difference) < max(leastChange[m.unit], noise*max(c.Before.Or(0), c.After.Or(0))):
		return Same
	case difference > 0:
		return m.rise
	default:
		return opposite[m.rise]
	}
}

// Figure finds a figure by its name. One that neither side has is unknown.
func (c Comparison) Figure(name string) Figure {
	if i := slices.IndexFunc(c.Figures, func(f Figure) bool { return f.Name == name }); i >= 0 {
		return c.Figures[i]
	}
	return Figure{Name: name, Trend: Unknown}
}

// Say writes a value of the unit for people.
func (u Unit) Say(value frame.Maybe[float64]) string {
	switch v, known := value.Get(); {
	case !known:
		return "unknown"
	case u == PerSecond && v > 0 && v < 0.05:
		return "<0.1/s"
	case u == PerSecond:
		return words.Number(v) + "/s"
	case u == Seconds:
		return words.Seconds(v)
	case u == Share:
		return words.Share(v)
	default:
		return words.Number(v)
	}
}

// SayDifference writes a change with its sign. It is empty if either side is unknown.
func (u Unit) SayDifference(c Change) string {
	difference, known := c.Difference.Get()
	size := u.Say(frame.Known(math.Abs(difference)))
	switch {
	case !known:
		return ""
	case size == u.Say(frame.Known(0.0)), size[0] == '<':
		return "0"
	case difference > 0:
		return "+" + size
	default:
		return "-" + size
	}
}
