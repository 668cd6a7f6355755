// Package sampled makes frames of a pool that has no hooks, only statistics
// that can be read. Nothing in it locks.
package sampled

import (
	"context"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/poolwatch/internal/meter"
)

// Interval catches a 50 ms burst several times over, and takes the pool's lock
// less often than any real traffic does.
const Interval = 10 * time.Millisecond

// Run calls sample every Interval until ctx ends.
func Run(ctx context.Context, sample func()) {
	ticker := time.NewTicker(Interval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			sample()
		}
	}
}

// Reading is a pool at one moment.
type Reading struct {
	Idle, Active, Waiters int32
	Full                  bool
}

// Gauges follows a pool's readings through a frame.
type Gauges struct {
	total, idle, active, waiters meter.Level
	full                         meter.Spell
}

// NewGauges returns the Gauges of an empty pool.
func NewGauges() Gauges {
	now := meter.Now()
	zero := meter.NewLevel(now)
	return Gauges{zero, zero, zero, zero, meter.NewSpell(now)}
}

// Set records a reading, which holds until the next.
func (g *Gauges) Set(now meter.Instant, r Reading) {
	g.total.Set(now, r.Idle+r.Active)
	g.idle.Set(now, r.Idle)
	g.active.Set(now, r.Active)
	g.waiters.Set(now, r.Waiters)
	g.full.Set(now, r.Full)
}

// Cut fills the gauges of f, whose period is set.
func (g *Gauges) Cut(now meter.Instant, f *frame.PoolFrame) {
	f.Total, f.Idle, f.Active = g.total.Cut(now), g.idle.Cut(now), g.active.Cut(now)
	f.Waiters, f.Full = g.waiters.Cut(now), g.full.Cut(now, f.Span)
}
