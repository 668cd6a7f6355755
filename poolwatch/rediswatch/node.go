package rediswatch

import (
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/poolwatch/internal/meter"
	"github.com/poolwatch/poolwatch/poolwatch/internal/sampled"
)

// node is the pool for one server.
type node struct {
	client *redis.Client
	last   redis.PoolStats
	stall  sampled.Stall
	// stuck is whether the last reading found it full, with nobody served.
	// left is how many waiters had then gone without a trace.
	stuck bool
	left  int64
}

func (n *node) limit() int {
	opts := n.client.Options()
	if opts.MaxActiveConns > 0 {
		return min(opts.PoolSize, opts.MaxActiveConns)
	}
	return opts.PoolSize
}

// sample adds what happened since the last reading to counts.
func (n *node) sample(now meter.Instant, counts *frame.PoolFrame) meter.Reading {
	s, was := *n.client.PoolStats(), n.last
	n.last = s
	// The counters are 32 bits wide. Subtracting at that width survives a wrap.
	served, timeouts := int64(s.Hits-was.Hits)+int64(s.Misses-was.Misses), int64(s.Timeouts-was.Timeouts)
	counts.Acquired += served
	counts.Timeouts += timeouts
	counts.Closed[frame.CloseUnknown] += int64(s.StaleConns - was.StaleConns)
	counts.Wait.Count += int64(s.WaitCount - was.WaitCount)
	counts.Wait.Sum += time.Duration(s.WaitDurationNs - was.WaitDurationNs)

	r := meter.Reading{Idle: meter.Count(s.IdleConns), Active: meter.Count(int64(s.TotalConns) - int64(s.IdleConns))}
	r.Waiters, r.Full = max(0, meter.Count(s.PendingRequests)-r.Idle), int(r.Active) >= n.limit()
	stuck := r.Full && served == 0 && timeouts == 0
	counts.Timeouts += n.followStall(now, stuck, int64(s.PendingRequests)-int64(was.PendingRequests))
	return r
}

// followStall returns the callers who gave up uncounted: they left the queue
// while nobody was served. That takes a further reading to confirm, since the
// counters are not read at one instant.
func (n *node) followStall(now meter.Instant, stuck bool, growth int64) (gaveUp int64) {
	if stuck {
		gaveUp = n.left
	}
	n.left = 0
	if stuck && n.stuck {
		n.left = max(0, -growth)
	}
	n.stuck = stuck
	if stuck && growth >= 0 {
		n.stall.Arrive(now, growth)
	} else {
		n.stall.End()
	}
	return gaveUp
}
