package engine

import (
	"math"
	"sync/atomic"
	"time"

	"github.com/poolwatch/poolwatch/seckill/internal/queue"
)

const (
	// drainMemory is how much backlog time it takes for a measurement to fade to a third.
	drainMemory = 2 * time.Second
	// assumedRate stands in until there has been a backlog to measure, in orders a second.
	assumedRate = 1000.0
	// slowestRate keeps the estimate finite while nothing drains.
	slowestRate = 1.0
)

// drainRate measures how fast all instances together empty a queue. Only time
// with a backlog counts: an idle writer says nothing about its speed.
type drainRate struct {
	perSecond atomic.Uint64 // a float64's bits; 0 until measured

	// These belong to the reconciler.
	last            queue.State
	lastAt          time.Time
	orders, seconds float64
}

func (r *drainRate) observe(state queue.State, at time.Time) {
	if span := at.Sub(r.lastAt).Seconds(); r.last.Depth > 0 && state.Depth > 0 && span > 0 {
		fade := math.Exp(-span / drainMemory.Seconds())
		r.orders = r.orders*fade + float64(state.Drained-r.last.Drained)
		r.seconds = r.seconds*fade + span
		r.perSecond.Store(math.Float64bits(max(slowestRate, r.orders/r.seconds)))
	} else if state.Depth == 0 {
		// The next backlog owes nothing to whatever caused the last.
		r.orders, r.seconds = 0, 0
		r.perSecond.Store(0)
	}
	r.last, r.lastAt = state, at
}

func (r *drainRate) estimate(position int64) time.Duration {
	perSecond := math.Float64frombits(r.perSecond.Load())
	if perSecond == 0 {
		perSecond = assumedRate
	}
	return time.Duration(float64(position) / perSecond * float64(time.Second))
}
