// Package meter has the instruments that probes and gates fill frames from.
// None of them locks: each belongs to whoever holds its owner's lock.
package meter

import (
	"math"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
)

var origin = time.Now()

// Instant is a reading of the monotonic clock. It costs half of what time.Now
// does, which reads the wall clock too.
type Instant time.Duration

// Now reads the clock.
func Now() Instant { return Instant(time.Since(origin)) }

// Since returns the time from earlier to i. Callers read the clock before they
// take a lock, so readings arrive slightly out of order: that counts as no time.
func (i Instant) Since(earlier Instant) time.Duration { return max(0, time.Duration(i-earlier)) }

// Level follows a count through a frame.
type Level struct {
	last, low, high int32
	began, changed  Instant
	area            float64
}

// NewLevel returns a Level that is zero from now on.
func NewLevel(now Instant) Level { return Level{began: now, changed: now} }

// Set records that the count is n from now on.
func (l *Level) Set(now Instant, n int32) {
	if n == l.last {
		return
	}
	l.advance(now)
	l.last = n
	l.low, l.high = min(l.low, n), max(l.high, n)
}

func (l *Level) advance(now Instant) {
	if now > l.changed {
		l.area += float64(l.last) * float64(now-l.changed)
		l.changed = now
	}
}

// Cut returns how the count moved since the last cut.
func (l *Level) Cut(now Instant) frame.Gauge {
	l.advance(now)
	g := frame.Gauge{Last: l.last, Min: l.low, Max: l.high, Mean: float32(l.last)}
	if span := l.changed - l.began; span > 0 {
		g.Mean = float32(l.area / float64(span))
	}
	*l = Level{last: l.last, low: l.last, high: l.last, began: l.changed, changed: l.changed}
	return g
}

// Reading is a pool at one moment.
type Reading struct {
	Idle, Active, Opening, Waiters int32
	Full                           bool
}

// Gauges follows a pool's readings through a frame.
type Gauges struct{ total, idle, active, opening, waiters, full Level }

// NewGauges returns the Gauges of an empty pool.
func NewGauges() Gauges {
	zero := NewLevel(Now())
	return Gauges{zero, zero, zero, zero, zero, zero}
}

// Set records a reading, which holds until the next.
func (g *Gauges) Set(now Instant, r Reading) {
	g.total.Set(now, r.Idle+r.Active)
	g.idle.Set(now, r.Idle)
	g.active.Set(now, r.Active)
	g.opening.Set(now, r.Opening)
	g.waiters.Set(now, r.Waiters)
	var full int32
	if r.Full {
		full = 1
	}
	g.full.Set(now, full)
}

// Cut fills the gauges of f, whose period is set.
func (g *Gauges) Cut(now Instant, f *frame.PoolFrame) {
	f.Total, f.Idle, f.Active = g.total.Cut(now), g.idle.Cut(now), g.active.Cut(now)
	f.Opening, f.Waiters = g.opening.Cut(now), g.waiters.Cut(now)
	// As a share of the span, so that a late cut never reports more than its frame covers.
	f.Full = min(f.Span, time.Duration(float64(g.full.Cut(now).Mean)*float64(f.Span)))
}

// Count fits a driver's count into a gauge.
func Count[N int | int64 | uint32](n N) int32 { return int32(max(0, min(int64(n), math.MaxInt32))) }
