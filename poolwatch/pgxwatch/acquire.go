package pgxwatch

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/poolwatch/internal/meter"
	"github.com/poolwatch/poolwatch/poolwatch/internal/profiler"
	"github.com/poolwatch/poolwatch/poolwatch/internal/route"
)

// acquire is one call of Acquire, and then the hold that follows. It is also
// the context that pgxpool passes to the hooks, which makes it the only
// allocation on a caller's path.
type acquire struct {
	route.Request
	probe *probe
	began meter.Instant
	path  *profiler.Path
	// unasked marks a connection taken by AcquireAllIdle, which is no demand.
	unasked bool

	prev, next *acquire
	// dialing is when the dial now under way for it began, or 0; dialWait is
	// the time that its finished dials took.
	dialing  meter.Instant
	dialWait time.Duration
	// pinging is the connection last pinged for it.
	pinging *conn
}

// uncounted hides a context that may itself be an acquire, from a user's hook.
type uncounted struct{ context.Context }

// Value answers to the probe as a key, which is how a dial finds its caller.
func (a *acquire) Value(key any) any {
	if key == a.probe {
		return a
	}
	return a.Context.Value(key)
}

// acquireOf returns the acquire that ctx is, if it is one of this pool's. The
// probe is the last tracer, so pgxpool hands back the very context that it made.
func (p *probe) acquireOf(ctx context.Context) *acquire {
	if a, ok := ctx.(*acquire); ok && a.probe == p {
		return a
	}
	return nil
}

func (p *probe) here() profiler.Fingerprint {
	if p.opts.noCallSites {
		return 0
	}
	return profiler.Here()
}

// TraceAcquireStart implements pgxpool.AcquireTracer.
func (p *probe) TraceAcquireStart(ctx context.Context, _ *pgxpool.Pool, _ pgxpool.TraceAcquireStartData) context.Context {
	// A caller whose context has already ended never reaches the pool, so its
	// failure says nothing about the pool.
	if ctx.Err() != nil || p.borrows.Load() && maintenanceOf(ctx) != nil {
		return uncounted{ctx}
	}
	a := &acquire{Request: route.Request{Context: ctx}, probe: p, began: meter.Now()}
	here, name := p.here(), route.Of(ctx)
	p.mu.Lock()
	a.path = p.profiler.Path(here, name)
	first := a.path.Arrived()
	p.record.Counts.Attempts++
	p.acquires.push(a)
	p.observe(a.began)
	p.mu.Unlock()
	// Asking takes microseconds, so only one of a path's callers in each frame does.
	if first != 0 {
		p.holders.Note(first)
	}
	return a
}

// TraceAcquireEnd implements pgxpool.AcquireTracer.
func (p *probe) TraceAcquireEnd(ctx context.Context, _ *pgxpool.Pool, data pgxpool.TraceAcquireEndData) {
	a := p.acquireOf(ctx)
	if a == nil {
		return
	}
	now := meter.Now()
	if data.Err != nil {
		p.acquireFailed(a, now)
		return
	}
	p.mu.Lock()
	p.record.Counts.Acquired++
	if c := p.conns[data.Conn]; c != nil {
		if c.uses == 0 && a.dialWait == 0 {
			// It queued for a slot that somebody else's dial was filling.
			a.dialWait = c.opened.Since(max(c.dialled, a.began))
		}
		p.hold(c, a, now)
	}
	p.endWait(a, now)
	p.mu.Unlock()
}

func (p *probe) acquireFailed(a *acquire, now meter.Instant) {
	err := a.Err()
	// A caller who hangs up after a short wait says nothing about the gate.
	starved := errors.Is(err, context.DeadlineExceeded) || err != nil && now.Since(a.began) > frame.DefaultWaitBudget
	behindGate := starved && p.holders.Holds()

	p.mu.Lock()
	defer p.mu.Unlock()
	counts := &p.record.Counts
	if err == nil {
		counts.Refused++
	} else {
		counts.Timeouts++
	}
	if behindGate {
		counts.TimeoutsBehindGate++
	}
	// pgxpool finishes an abandoned ping, and takes the connection back unseen.
	if c := a.pinging; c != nil && c.state == stateActive && c.holder == nil {
		p.move(c, stateIdle)
	}
	p.endWait(a, now)
}

func (p *probe) endWait(a *acquire, now meter.Instant) {
	wait, dial := now.Since(a.began), a.dialWait
	if a.dialing != 0 {
		dial += now.Since(a.dialing)
	}
	dial = min(dial, wait)
	p.profiler.Waited(a.path, a.began, now)
	p.record.Waited(wait, dial, 1)
	p.acquires.remove(a)
	p.observe(now)
}

// TraceRelease implements pgxpool.ReleaseTracer.
func (p *probe) TraceRelease(_ *pgxpool.Pool, data pgxpool.TraceReleaseData) {
	now, server := meter.Now(), data.Conn.PgConn()
	// pgxpool destroys a connection that is closed or dirty.
	closed, dirty := server.IsClosed(), server.IsBusy() || server.TxStatus() != 'I'

	p.mu.Lock()
	defer p.mu.Unlock()
	c := p.conns[data.Conn]
	if c == nil {
		return
	}
	switch {
	case c.closeReason != frame.CloseUnknown:
	case closed:
		c.closeReason = c.whyDead()
	case dirty:
		c.closeReason = frame.CloseDirty
	}
	if c.holder != nil {
		if !c.holder.unasked {
			p.record.Released(now.Since(c.heldSince))
			c.holder.path.Released(now.Since(c.heldSince))
		}
		p.profiler.Held(c.holder.path, c.heldSince, now)
		c.used, c.heard = now, now
	}
	c.holder, c.borrowed = nil, false
	c.touched = now
	if c.closeReason == frame.CloseUnknown {
		p.move(c, stateIdle)
	} else {
		p.move(c, stateClosing)
	}
	p.observe(now)
}

// acquireList is the callers inside Acquire, oldest first. Its links live in
// the acquires, since container/list would allocate.
type acquireList struct {
	first, last *acquire
	size        int32
}

func (l *acquireList) push(a *acquire) {
	a.prev = l.last
	if a.prev == nil {
		l.first = a
	} else {
		a.prev.next = a
	}
	l.last = a
	l.size++
}

func (l *acquireList) remove(a *acquire) {
	if a.prev == nil {
		l.first = a.next
	} else {
		a.prev.next = a.next
	}
	if a.next == nil {
		l.last = a.prev
	} else {
		a.next.prev = a.prev
	}
	a.prev, a.next = nil, nil
	l.size--
}

func (l *acquireList) oldest(n int32) iter.Seq[*acquire] {
	return func(yield func(*acquire) bool) {
		for a, left := l.first, n; a != nil && left > 0 && yield(a); a = a.next {
			left--
		}
	}
}
