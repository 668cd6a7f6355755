package pgxwatch

import (
	"cmp"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/poolwatch/internal/meter"
)

// maxSampledWaiters bounds the waiters that a status lists, beyond one for each stack.
const maxSampledWaiters = 256

// call is a holder or a waiter, before its stack has names.
type call struct {
	frame.Call
	stack *programCounters
}

func (c call) counters() programCounters {
	if c.stack == nil {
		return programCounters{}
	}
	return *c.stack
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
			held := frame.Call{Age: now.Since(c.heldSince), Conn: c.id, PID: c.pid, Reading: c.socket.reading.Load()}
			held.Orphaned = c.holder.Err() != nil
			holders = append(holders, call{held, c.holder.stack})
		}
	}
	waiters := make([]call, 0, p.waiters())
	for a := range p.acquires.oldest(p.waiters()) {
		waiters = append(waiters, call{frame.Call{Age: now.Since(a.began)}, a.stack})
	}
	p.mu.Unlock()

	slices.SortFunc(status.Conns, func(a, b frame.Conn) int { return cmp.Compare(a.ID, b.ID) })
	status.Callers = frame.Callers{At: at, Holders: p.group(holders), Waiters: p.group(sample(waiters))}
	return status
}

// sample thins out a queue evenly, so that each call site keeps its share. The
// oldest waiter of every stack stays: one nested acquire among thousands of
// ordinary ones can be the cause of them all.
func sample(queue []call) []call {
	stride := (len(queue) + maxSampledWaiters - 1) / maxSampledWaiters
	if stride <= 1 {
		return queue
	}
	var kept []call
	seen := map[programCounters]bool{}
	for place, c := range queue {
		if pcs := c.counters(); place%stride == 0 || !seen[pcs] {
			kept = append(kept, c)
			seen[pcs] = true
		}
	}
	return kept
}

// group gathers calls by stack, the oldest first.
func (p *probe) group(calls []call) []frame.CallGroup {
	slices.SortFunc(calls, func(a, b call) int { return cmp.Or(cmp.Compare(b.Age, a.Age), cmp.Compare(a.Conn, b.Conn)) })
	var groups []frame.CallGroup
	index := map[programCounters]int{}
	for _, c := range calls {
		pcs := c.counters()
		i, seen := index[pcs]
		if !seen {
			i = len(groups)
			index[pcs] = i
			groups = append(groups, frame.CallGroup{Stack: p.stacks.name(pcs)})
		}
		groups[i].Calls = append(groups[i].Calls, c.Call)
	}
	return groups
}
