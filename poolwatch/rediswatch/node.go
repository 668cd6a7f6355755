package rediswatch

import (
	"container/list"
	"iter"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/poolwatch/internal/meter"
	"github.com/poolwatch/poolwatch/poolwatch/internal/profiler"
)

// node is the pool for one server. A hook is not told when a command gets its connection. But the pool serves
// in order of arrival, and tells how many wait: so those are the newest commands, and the others hold.
type node struct {
	probe  *probe
	client *redis.Client
	left   atomic.Bool
	// pipelines counts those that are on go-redis's pool for them.
	pipelines atomic.Int32

	// The probe's lock guards the rest.
	last   redis.PoolStats
	readAt meter.Instant
	// holding and waiting are calls, oldest first.
	holding, waiting list.List
}

// call is a command or a pipeline that is under way.
type call struct {
	name             string
	path             *profiler.Path
	place            *list.Element
	began, heldSince meter.Instant
	holds            bool
	err              error
}

func callsIn(l *list.List) iter.Seq[*call] {
	return func(yield func(*call) bool) {
		for e := l.Front(); e != nil && yield(e.Value.(*call)); e = e.Next() {
		}
	}
}

func (n *node) limit() int {
	opts := n.client.Options()
	if opts.MaxActiveConns > 0 {
		return min(opts.PoolSize, opts.MaxActiveConns)
	}
	return opts.PoolSize
}

func (n *node) serveNext(now meter.Instant) { n.serve(n.waiting.Front().Value.(*call), now) }

func (n *node) serve(c *call, at meter.Instant) {
	n.leave(c, at)
	c.place, c.holds, c.heldSince = n.holding.PushBack(c), true, at
}

// leave ends a call's wait, or its hold.
func (n *node) leave(c *call, now meter.Instant) {
	if c.holds {
		n.holding.Remove(c.place)
		n.probe.profiler.Held(c.path, c.heldSince, now)
	} else {
		n.waiting.Remove(c.place)
		n.probe.profiler.Waited(c.path, c.began, now)
	}
}

// sample adds what happened since the last reading to the probe's frame.
func (n *node) sample(now meter.Instant) meter.Reading {
	s, was, p := *n.client.PoolStats(), n.last, n.probe
	n.last, n.readAt = s, now
	// The counters are 32 bits wide. Subtracting at that width survives a wrap.
	counts, stale := &p.record.Counts, int64(s.StaleConns-was.StaleConns)
	counts.Acquired += int64(s.Hits-was.Hits) + int64(s.Misses-was.Misses)
	counts.Timeouts += int64(s.Timeouts - was.Timeouts)
	counts.Wait.Count += int64(s.WaitCount - was.WaitCount)
	counts.Wait.Sum += time.Duration(s.WaitDurationNs - was.WaitDurationNs)
	counts.Closed[frame.CloseUnknown] += stale
	p.closes += stale

	r := meter.Reading{Idle: meter.Count(s.IdleConns), Active: meter.Count(int64(s.TotalConns) - int64(s.IdleConns))}
	r.Waiters, r.Full = max(0, meter.Count(s.PendingRequests)-r.Idle), int(r.Active) >= n.limit()
	for n.waiting.Len() > int(r.Waiters) {
		n.serveNext(now)
	}
	// Others have the connections that these were taken to hold, or they wait for a dial.
	for n.waiting.Len() < int(r.Waiters) && n.holding.Len() > 0 {
		c := n.holding.Remove(n.holding.Back()).(*call)
		c.place, c.holds = n.waiting.PushFront(c), false
	}
	return r
}
