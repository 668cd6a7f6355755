package pgxwatch

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/multitracer"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/poolwatch/internal/meter"
	"github.com/poolwatch/poolwatch/poolwatch/internal/route"
)

// pingAfter is pgxpool's own rule, which setting ShouldPing replaces.
const pingAfter = time.Second

// hookedConfig returns the user's configuration with the probe's hooks, each of
// which calls the user's own.
func (p *probe) hookedConfig() *pgxpool.Config {
	cfg := p.cfg.Copy()
	cfg.ConnConfig.Tracer = after(p.cfg.ConnConfig.Tracer, p)
	cfg.BeforeConnect = p.beforeConnect
	cfg.AfterConnect = p.afterConnect
	cfg.ShouldPing = p.shouldPing
	cfg.PrepareConn = p.prepareConn
	cfg.BeforeClose = p.beforeClose
	// Any AfterRelease moves every release onto a new goroutine.
	if p.cfg.AfterRelease != nil {
		cfg.AfterRelease = p.afterRelease
	}
	return cfg
}

// after puts ours behind the user's tracer, if there is one.
func after(users, ours pgx.QueryTracer) pgx.QueryTracer {
	if users == nil {
		return ours
	}
	return multitracer.New(users, ours)
}

// TraceQueryStart and TraceQueryEnd give the probe the shape that pgxpool looks
// for an acquire tracer in. Queries go to each connection's own tracer instead.
func (*probe) TraceQueryStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryStartData) context.Context {
	return ctx
}

func (*probe) TraceQueryEnd(context.Context, *pgx.Conn, pgx.TraceQueryEndData) {}

// update changes what the probe knows of a connection, under the lock.
func (p *probe) update(pc *pgx.Conn, change func(c *conn, now meter.Instant)) {
	now := meter.Now()
	p.mu.Lock()
	defer p.mu.Unlock()
	if c := p.conns[pc]; c != nil {
		change(c, now)
		p.observe(now)
	}
}

func (p *probe) shouldPing(ctx context.Context, params pgxpool.ShouldPingParams) bool {
	a := p.acquireOf(ctx)
	if a == nil { // the probe's own maintenance
		return false
	}
	if p.borrows.Load() {
		p.update(params.Conn, func(c *conn, now meter.Instant) {
			params.IdleDuration = max(params.IdleDuration, now.Since(c.heard))
		})
	}
	ping := params.IdleDuration > pingAfter
	if p.cfg.ShouldPing != nil {
		ping = p.cfg.ShouldPing(ctx, params)
	}
	if ping {
		deadline, bounded := ctx.Deadline()
		p.update(params.Conn, func(c *conn, now meter.Instant) {
			p.move(c, stateActive)
			a.pinging = c
			c.pinged, c.pingEnds = now, 0
			c.idleFor = now.Since(c.heard)
			if bounded {
				c.pingEnds = now + meter.Instant(time.Until(deadline))
			}
		})
	}
	return ping
}

// prepareConn runs for Acquire, after any ping has succeeded, and for AcquireAllIdle.
func (p *probe) prepareConn(ctx context.Context, pc *pgx.Conn) (bool, error) {
	a := p.acquireOf(ctx)
	if a == nil && maintenanceOf(ctx) != nil {
		p.update(pc, func(c *conn, _ meter.Instant) { c.borrowed = true })
		return true, nil
	}
	if a != nil && a.pinging != nil {
		p.update(pc, func(c *conn, now meter.Instant) { c.pinged, c.heard = 0, now })
	}
	ok, err := p.usersPrepareConn(ctx, pc)
	switch {
	case !ok || a == nil && err != nil:
		p.reject(pc)
	case a == nil:
		p.holdUnasked(ctx, pc)
	}
	return ok, err
}

func (p *probe) holdUnasked(ctx context.Context, pc *pgx.Conn) {
	here, name, now := p.here(), route.Of(ctx), meter.Now()
	p.mu.Lock()
	defer p.mu.Unlock()
	if c := p.conns[pc]; c != nil {
		p.hold(c, &acquire{Request: route.Request{Context: ctx}, probe: p, began: now, path: p.profiler.Path(here, name), unasked: true}, now)
		p.observe(now)
	}
}

func (p *probe) usersPrepareConn(ctx context.Context, pc *pgx.Conn) (bool, error) {
	if p.cfg.PrepareConn != nil {
		return p.cfg.PrepareConn(ctx, pc)
	}
	if before := p.cfg.BeforeAcquire; before != nil { //nolint:staticcheck // deprecated, but pgxpool still honours it
		return before(ctx, pc), nil
	}
	return true, nil
}

func (p *probe) afterRelease(pc *pgx.Conn) bool {
	keep := p.cfg.AfterRelease(pc)
	if !keep {
		p.reject(pc)
	}
	return keep
}

func (p *probe) reject(pc *pgx.Conn) {
	p.update(pc, func(c *conn, _ meter.Instant) {
		c.closeReason = frame.CloseRejected
		p.move(c, stateClosing)
	})
}
