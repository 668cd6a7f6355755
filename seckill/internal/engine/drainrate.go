package engine

import (
	"math"
	"sync/atomic"
	"time"

	"github.com/poolwatch/poolwatch/seckill/internal/queue"
)

const (
	// The rate is taken over the last advancesKept readings that showed new orders, once there are advancesNeeded.
	advancesKept   = 20
	advancesNeeded = 3
	// A queue has stalled after stallFactor times the last gap between advances, and shortestStall at least.
	stallFactor   = 4
	shortestStall = time.Second
)

// drainRate measures how fast all instances together empty a queue. Only a backlog that
// moves counts: an idle writer says nothing of its speed, and a stall nothing of when it ends.
type drainRate struct {
	perSecond atomic.Uint64 // a float64's bits; 0 while unknown

	// These belong to the reconciler.
	last     queue.State
	advances []advance
}

// advance is a reading that showed more orders than the one before.
type advance struct {
	at      time.Time
	drained int64
}

func (r *drainRate) observe(state queue.State, at time.Time) {
	switch {
	case state.Depth == 0, r.isStall(at):
		r.advances = nil
	case r.last.Depth > 0 && state.Drained > r.last.Drained:
		r.advances = append(r.advances[max(0, len(r.advances)+1-advancesKept):], advance{at, state.Drained})
	}
	r.last = state
	// The first gap had nothing to be judged by, and may turn out to have been a stall.
	if len(r.advances) == advancesNeeded && r.advances[1].at.Sub(r.advances[0].at) > r.longestGap() {
		r.advances = r.advances[1:]
	}
	var perSecond float64
	if n := len(r.advances); n >= advancesNeeded {
		first, latest := r.advances[0], r.advances[n-1]
		perSecond = float64(latest.drained-first.drained) / latest.at.Sub(first.at).Seconds()
	}
	r.perSecond.Store(math.Float64bits(perSecond))
}

func (r *drainRate) isStall(now time.Time) bool {
	n := len(r.advances)
	return n >= 2 && now.Sub(r.advances[n-1].at) > r.longestGap()
}

// longestGap needs two advances.
func (r *drainRate) longestGap() time.Duration {
	n := len(r.advances)
	return max(shortestStall, stallFactor*r.advances[n-1].at.Sub(r.advances[n-2].at))
}

// estimate is 0 while the rate is unknown.
func (r *drainRate) estimate(position int64) time.Duration {
	perSecond := math.Float64frombits(r.perSecond.Load())
	if perSecond == 0 {
		return 0
	}
	return max(time.Millisecond, time.Duration(float64(position)/perSecond*float64(time.Second)))
}
