package pgxwatch

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/poolwatch/internal/meter"
	"github.com/poolwatch/poolwatch/poolwatch/internal/profiler"
	"github.com/poolwatch/poolwatch/poolwatch/internal/route"
)

// maxSampledWaiters bounds the waiters that a status lists, beyond one for each path.
const maxSampledWaiters = 256

// requestLimit is the furthest deadline that is taken for a request's, and not for the whole program's.
const requestLimit = 2 * time.Minute

// call is a holder or a waiter.
type call struct {
	frame.Call
	path *profiler.Path
}

// Status implements frame.PoolProbe.
func (p *probe) Status() frame.PoolStatus {
	status := p.about
	var holders []call

	p.mu.Lock()
	at, now := time.Now(), meter.Now()
	for _, c := range p.conns {
		if c.state != stateIdle && c.state != stateActive {
			continue
		}
		status.Conns = append(status.Conns, frame.Conn{
			ID: c.id, PID: c.pid, Opened: at.Add(-now.Since(c.opened)), Dial: c.dialTime(), Uses: c.uses,
		})
		if c.holder != nil {
			holders = append(holders, c.holding(now))
		}
	}
	waiters := make([]call, 0, p.waiters())
	for a := range p.acquires.oldest(p.waiters()) {
		waiters = append(waiters, call{frame.Call{Age: now.Since(a.began)}, a.path})
	}
	p.mu.Unlock()

	slices.SortFunc(status.Conns, func(a, b frame.Conn) int { return cmp.Compare(a.ID, b.ID) })
	status.Callers = frame.Callers{At: at, Holders: group(holders), Waiters: group(sample(waiters))}
	return status
}

func (c *conn) holding(now meter.Instant) call {
	held := frame.Call{
		Age: now.Since(c.heldSince), Conn: c.id, PID: c.pid, Reading: c.socket.reading.Load(),
		Progressed: c.progressed().Since(c.heldSince),
	}
	if held.Age < frame.FrameLength {
		return call{held, c.holder.path}
	}
	ctx := c.holder.Context
	held.Live = route.Serving(ctx) || ctx.Err() == nil && endsWithRequest(ctx)
	// A deadline, or a client that loses patience, also ends the context of a caller who is only slow.
	held.Orphaned = !held.Live && errors.Is(ctx.Err(), context.Canceled) && !c.holder.lingered
	return call{held, c.holder.path}
}

// endsWithRequest reports whether the context is one that ends when its request does.
func endsWithRequest(ctx context.Context) bool {
	if deadline, has := ctx.Deadline(); has && time.Until(deadline) < requestLimit {
		return true
	}
	return ctx.Done() != nil && ctx.Value(http.ServerContextKey) != nil
}

// sample thins out a queue evenly, so that each call site keeps its share. The
// oldest waiter of every path stays: one nested acquire among thousands of
// ordinary ones can be the cause of them all.
func sample(queue []call) []call {
	stride := (len(queue) + maxSampledWaiters - 1) / maxSampledWaiters
	if stride <= 1 {
		return queue
	}
	var kept []call
	seen := map[*profiler.Path]bool{}
	for place, c := range queue {
		if place%stride == 0 || !seen[c.path] {
			kept = append(kept, c)
			seen[c.path] = true
		}
	}
	return kept
}

// group gathers calls by path, the oldest first.
func group(calls []call) []frame.CallGroup {
	slices.SortFunc(calls, func(a, b call) int { return cmp.Or(cmp.Compare(b.Age, a.Age), cmp.Compare(a.Conn, b.Conn)) })
	var groups []frame.CallGroup
	index := map[*profiler.Path]int{}
	for _, c := range calls {
		i, seen := index[c.path]
		if !seen {
			i = len(groups)
			index[c.path] = i
			groups = append(groups, frame.CallGroup{Route: c.path.Route, Stack: c.path.Stack})
		}
		groups[i].Calls = append(groups[i].Calls, c.Call)
	}
	return groups
}
