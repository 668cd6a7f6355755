package pgxwatch

import (
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/poolwatch/internal/meter"
)

// cleanupLimit is how long pgxpool keeps a slot for a connection that will not close.
const cleanupLimit = 15 * time.Second

// retirements counts the closes that the probe has put down to pgxpool's two
// timers. pgxpool raises its own counts before it closes, so a close is a
// retirement only while those are ahead; the rest come from Reset and Close.
type retirements struct{ lifetime, idle int64 }

func (p *probe) beforeClose(pc *pgx.Conn) {
	<-p.built
	stat, dead := p.pool.Stat(), pc.IsClosed()
	p.update(pc, func(c *conn, now meter.Instant) {
		p.recordClose(pc, c, p.whyClosed(c, dead, stat, now), now)
		if dead && !isClosed(c.ended) {
			p.move(c, stateClosing)
			go p.awaitCleanup(c)
		} else {
			p.move(c, stateGone)
		}
	})
	if p.cfg.BeforeClose != nil {
		p.cfg.BeforeClose(pc)
	}
}

func (p *probe) whyClosed(c *conn, dead bool, stat *pgxpool.Stat, now meter.Instant) frame.CloseReason {
	if c.closeReason != frame.CloseUnknown {
		return c.closeReason
	}
	if c.pinged != 0 && (dead || c.state == stateActive) {
		// A ping that its caller's deadline cut short of a fair chance proves
		// nothing. A dial takes several round trips, so it is the measure of fair.
		timedOut := c.code == "" && c.pingEnds != 0 && now >= c.pingEnds
		if timedOut && c.pingEnds.Since(c.pinged) < c.dialTime() {
			return frame.CloseCancelled
		}
		return frame.CloseFailedPing
	}
	c.idleFor = now.Since(c.used)

	age, cfg := now.Since(c.opened), p.cfg
	old := cfg.MaxConnLifetime > 0 && age >= cfg.MaxConnLifetime && stat.MaxLifetimeDestroyCount() > p.retired.lifetime
	idle := now.Since(c.touched) >= cfg.MaxConnIdleTime && stat.MaxIdleDestroyCount() > p.retired.idle
	switch {
	case old && (!idle || age >= cfg.MaxConnLifetime+cfg.MaxConnLifetimeJitter):
		p.retired.lifetime++
		return frame.CloseLifetime
	case idle:
		p.retired.idle++
		return frame.CloseIdle
	}
	return frame.ClosePoolClosed
}

// whyDead explains a connection that came back closed, when no traced call did.
// Ping, WaitForNotification and calls on the PgConn are not traced.
func (c *conn) whyDead() frame.CloseReason {
	switch {
	case c.fault != frame.CloseUnknown:
		return c.fault
	case c.holder != nil && c.holder.Err() != nil:
		return frame.CloseCancelled
	}
	return frame.CloseBroken
}

func (p *probe) recordClose(pc *pgx.Conn, c *conn, why frame.CloseReason, now meter.Instant) {
	delete(p.conns, pc)
	c.holder = nil
	p.record.Closed(frame.Event{Conn: c.id, PID: c.pid, Close: why, Age: now.Since(c.opened), IdleFor: c.idleFor, Uses: c.uses, Code: c.code})
}

// awaitCleanup keeps c's slot taken for as long as pgxpool does, which waits
// for the server to take the cancellation.
func (p *probe) awaitCleanup(c *conn) {
	select {
	case <-c.ended:
	case <-time.After(cleanupLimit):
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.move(c, stateGone)
	p.observe(meter.Now())
}

// forgetHijacked drops held connections that have been closed and that the pool
// no longer counts. A leaked one that was closed still takes a slot, and stays.
func (p *probe) forgetHijacked() {
	p.mu.Lock()
	var suspects []*pgx.Conn
	for pc, c := range p.conns {
		if c.holder != nil && c.closeReason == frame.CloseUnknown && isClosed(c.ended) {
			suspects = append(suspects, pc)
		}
	}
	before := p.slots()
	p.mu.Unlock()
	if len(suspects) == 0 {
		return
	}
	<-p.built
	pools := p.pool.Stat().TotalConns()
	for _, pc := range suspects {
		p.update(pc, func(c *conn, now meter.Instant) {
			if c.holder != nil && min(before, p.slots()) > pools {
				p.recordClose(pc, c, frame.CloseUnknown, now)
				p.move(c, stateGone)
			}
		})
	}
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
