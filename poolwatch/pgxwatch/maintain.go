package pgxwatch

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/poolwatch/internal/meter"
	"github.com/poolwatch/poolwatch/poolwatch/internal/sampled"
)

const (
	// pingLimit is how long keepalive may keep a connection from callers, unless
	// the pool has a PingTimeout.
	pingLimit = 2 * time.Second
	// startLimit is how long warming waits for a dial to start, while it has the
	// idle connections. It passes only if callers have taken the free slots.
	startLimit = 20 * time.Millisecond
	// warmRetry spaces out warming's dials to a server that refuses them.
	warmRetry = time.Second
)

type maintenanceKey struct{}

// forMaintenance marks a context as the probe's own, which no figure counts.
// onDial is called when a dial starts for it.
func forMaintenance(ctx context.Context, onDial func()) context.Context {
	return context.WithValue(ctx, maintenanceKey{}, onDial)
}

// maintenanceOf returns the context's onDial, or nil if it is a caller's.
func maintenanceOf(ctx context.Context) func() {
	onDial, _ := ctx.Value(maintenanceKey{}).(func())
	return onDial
}

// Warm keeps n connections open, or leaves that to the pool if n is 0.
func (p *probe) Warm(n int) { p.warm.Store(meter.Count(n)) }

// maintain does keepalive and warming. While neither is on, it never touches the pool.
func (p *probe) maintain(ctx context.Context) {
	every := frame.FrameLength
	if p.opts.keepalive > 0 {
		every = min(every, p.opts.keepalive/4)
	}
	var pings sync.WaitGroup
	defer pings.Wait()
	var warmed time.Time
	sampled.Every(ctx, every, func() {
		if p.opts.keepalive == 0 && p.warm.Load() == 0 {
			return
		}
		p.borrows.Store(true)
		due, missing := p.maintenanceDue()
		if due {
			p.maintainIdle(ctx, &pings)
		}
		if missing > 0 && time.Since(warmed) >= warmRetry {
			p.open(ctx, missing)
			warmed = time.Now()
		}
	})
}

// maintenanceDue says whether an idle connection needs it, and how many warming
// must open. A pool with callers in the queue is left alone.
func (p *probe) maintenanceDue() (due bool, missing int32) {
	now, warm := meter.Now(), p.warm.Load()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.waiters() > 0 {
		return false, 0
	}
	for _, c := range p.conns {
		// Borrowing restarts pgxpool's idle clock, which is what keeps a pool warm.
		cooling := warm > 0 && now.Since(c.touched) >= p.cfg.MaxConnIdleTime/2
		if c.state == stateIdle && !c.borrowed && (cooling || p.silent(c, now, p.opts.keepalive*3/4)) {
			due = true
		}
	}
	return due, warm - p.slots()
}

func (p *probe) silent(c *conn, now meter.Instant, limit time.Duration) bool {
	return p.opts.keepalive > 0 && now.Since(c.heard) >= limit
}

// maintainIdle borrows every idle connection, since pgxpool lends no chosen one,
// and returns at once those that need nothing.
func (p *probe) maintainIdle(ctx context.Context, pings *sync.WaitGroup) {
	for _, borrowed := range p.pool.AcquireAllIdle(forMaintenance(ctx, func() {})) {
		var retire, ping bool
		p.update(borrowed.Conn(), func(c *conn, now meter.Instant) {
			// With its idle clock restarted, pgxpool would never retire it.
			minimum := max(p.cfg.MinConns, p.cfg.MinIdleConns, p.warm.Load())
			retire = now.Since(c.used) > p.cfg.MaxConnIdleTime && p.inState[stateIdle]+p.inState[stateActive] > minimum
			if retire {
				c.closeReason, c.idleFor = frame.CloseIdle, now.Since(c.used)
				p.move(c, stateClosing)
			}
			// Pinging those that are nearly due as well saves borrowing again soon.
			ping = p.silent(c, now, p.opts.keepalive/2)
		})
		switch {
		case retire:
			pings.Go(func() { p.useBorrowed(ctx, borrowed, borrowed.Conn().Close) })
		case ping:
			pings.Go(func() { p.useBorrowed(ctx, borrowed, borrowed.Ping) })
		default:
			borrowed.Release()
		}
	}
}

// useBorrowed pings or closes a borrowed connection, and returns it. Closing the
// Watcher does not cut that short, which would destroy a good connection.
func (p *probe) useBorrowed(ctx context.Context, borrowed *pgxpool.Conn, do func(context.Context) error) {
	defer borrowed.Release()
	limit := cmp.Or(max(0, p.cfg.PingTimeout), pingLimit)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), limit)
	defer cancel()
	failed := do(ctx) != nil && borrowed.Conn().IsClosed()
	p.update(borrowed.Conn(), func(c *conn, now meter.Instant) {
		if failed && c.closeReason == frame.CloseUnknown {
			c.closeReason, c.idleFor = frame.CloseFailedPing, now.Since(c.heard)
		}
		c.heard = now
	})
}

// open starts n dials. pgxpool dials only for a caller who finds nothing idle,
// and finishes a dial whose caller has left; so open takes what is idle, then
// asks for connections and leaves as soon as each dial starts.
func (p *probe) open(ctx context.Context, n int32) {
	borrowed := p.pool.AcquireAllIdle(forMaintenance(ctx, func() {}))
	for range n {
		asking, leave := context.WithTimeout(ctx, startLimit)
		got, err := p.pool.Acquire(forMaintenance(asking, leave))
		started := errors.Is(asking.Err(), context.Canceled)
		leave()
		if err == nil {
			borrowed = append(borrowed, got)
		} else if !started {
			break
		}
	}
	for _, c := range borrowed {
		c.Release()
	}
}
