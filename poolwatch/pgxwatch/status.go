package pgxwatch

import (
	"cmp"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/model"
	"github.com/poolwatch/poolwatch/poolwatch/internal/meter"
)

// maxSampledWaiters bounds the waiters that a status lists. They are taken
// evenly along the queue, so each call site keeps its share.
const maxSampledWaiters = 256

// call is a holder or a waiter, before its stack has names.
type call struct {
	model.Call
	stack *programCounters
}

// Status implements model.PoolProbe.
func (p *probe) Status() model.PoolStatus {
	status := p.about
	var holders, waiters []call

	p.mu.Lock()
	at, now := time.Now(), meter.Now()
	for _, c := range p.conns {
		if c.state != stateIdle && c.state != stateActive {
			continue
		}
		status.Conns = append(status.Conns, model.Conn{
			ID: c.id, PID: c.pid, Opened: at.Add(-now.Since(c.opened)), Dial: c.dialTime(), Uses: c.uses,
		})
		if c.holder != nil {
			holders = append(holders, call{model.Call{Age: now.Since(c.heldSince), Conn: c.id, PID: c.pid}, c.holder.stack})
		}
	}
	place, stride := int32(0), (p.waiters()+maxSampledWaiters-1)/maxSampledWaiters
	for a := range p.acquires.oldest(p.waiters()) {
		if place%stride == 0 {
			waiters = append(waiters, call{model.Call{Age: now.Since(a.began)}, a.stack})
		}
		place++
	}
	p.mu.Unlock()

	slices.SortFunc(status.Conns, func(a, b model.Conn) int { return cmp.Compare(a.ID, b.ID) })
	status.Callers = model.Callers{At: at, Holders: p.group(holders), Waiters: p.group(waiters)}
	return status
}

// group gathers calls by stack, the oldest first.
func (p *probe) group(calls []call) []model.CallGroup {
	slices.SortFunc(calls, func(a, b call) int { return cmp.Or(cmp.Compare(b.Age, a.Age), cmp.Compare(a.Conn, b.Conn)) })
	var groups []model.CallGroup
	index := map[programCounters]int{}
	for _, c := range calls {
		var pcs programCounters
		if c.stack != nil {
			pcs = *c.stack
		}
		i, seen := index[pcs]
		if !seen {
			i, index[pcs] = len(groups), len(groups)
			groups = append(groups, model.CallGroup{Stack: p.stacks.name(pcs)})
		}
		groups[i].Calls = append(groups[i].Calls, c.Call)
	}
	return groups
}
