package pgxwatch

import (
	"cmp"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/poolwatch/internal/meter"
	"github.com/poolwatch/poolwatch/poolwatch/internal/profiler"
)

// Status implements frame.PoolProbe.
func (p *probe) Status() frame.PoolStatus {
	status := p.about
	var holders []profiler.Call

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
	waiters := make([]profiler.Call, 0, p.waiters())
	for a := range p.acquires.oldest(p.waiters()) {
		waiters = append(waiters, profiler.Call{Call: frame.Call{Age: now.Since(a.began)}, Path: a.path})
	}
	p.mu.Unlock()

	slices.SortFunc(status.Conns, func(a, b frame.Conn) int { return cmp.Compare(a.ID, b.ID) })
	status.Callers = profiler.Callers(at, holders, waiters)
	return status
}

func (c *conn) holding(now meter.Instant) profiler.Call {
	held := frame.Call{
		Age: now.Since(c.heldSince), Conn: c.id, PID: c.pid, Reading: c.socket.reading.Load(),
		Progressed: c.progressed().Since(c.heldSince),
	}
	c.holder.Describe(&held)
	return profiler.Call{Call: held, Path: c.holder.path}
}
