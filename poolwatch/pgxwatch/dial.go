package pgxwatch

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/poolwatch/internal/meter"
)

// beforeConnect starts a dial. cfg is that dial's own copy, so the connection
// gets a tracer, a socket and an error hook that know which one it is.
func (p *probe) beforeConnect(ctx context.Context, cfg *pgx.ConnConfig) error {
	c := p.beginDial(ctx)
	cfg.Tracer = p.cfg.ConnConfig.Tracer
	if p.cfg.BeforeConnect != nil {
		if err := p.cfg.BeforeConnect(ctx, cfg); err != nil {
			p.dialFailed(ctx, c, err)
			return err
		}
	}
	cfg.Tracer = after(cfg.Tracer, connTracer{c})
	cfg.DialFunc = c.dialThrough(cfg.DialFunc)
	users := cfg.OnPgError
	cfg.OnPgError = func(server *pgconn.PgConn, err *pgconn.PgError) bool {
		keep := users == nil || users(server, err)
		c.serverSaid(err, keep)
		return keep
	}
	return nil
}

func (p *probe) beginDial(ctx context.Context) *conn {
	c := &conn{probe: p, dialled: meter.Now(), reason: frame.OpenRefill}
	c.dialer, _ = ctx.Value(p).(*acquire)
	p.mu.Lock()
	if c.dialer != nil {
		c.reason, c.dialer.dialing = frame.OpenDemand, c.dialled
	}
	p.move(c, stateOpening)
	p.observe(c.dialled)
	p.mu.Unlock()
	if onDial := maintenanceOf(ctx); onDial != nil {
		onDial()
	}
	return c
}

// connected notes that the server has accepted c. The dial goes on through the
// user's AfterConnect.
func (p *probe) connected(c *conn, pc *pgx.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if c.state == stateOpening && c.id == 0 {
		p.lastID++
		c.id, c.pid, c.ended = p.lastID, pc.PgConn().PID(), pc.PgConn().CleanupDone()
		p.conns[pc] = c
	}
}

func (p *probe) afterConnect(ctx context.Context, pc *pgx.Conn) error {
	var err error
	if p.cfg.AfterConnect != nil {
		err = p.cfg.AfterConnect(ctx, pc)
	}
	p.update(pc, func(c *conn, now meter.Instant) {
		c.endDial(now)
		c.socket.cutRoundTrip() // A pooler or a proxy may have answered the login itself.
		// pgxpool counts a new connection as idle from the start of its dial.
		c.used, c.touched, c.heard = c.dialled, c.dialled, now
		p.move(c, stateIdle)
		p.record.Opened(frame.Conn{ID: c.id, PID: c.pid, Dial: c.dialTime()}, c.reason)
		if err != nil {
			// The server saw a session, and pgxpool closes it without BeforeClose.
			p.record.DialFailed(c.reason, c.dialTime(), frame.CodeOther)
			p.recordClose(pc, c, frame.CloseRejected, now)
			p.move(c, stateGone)
		}
	})
	return err
}

func (c *conn) endDial(now meter.Instant) {
	c.opened = now
	if a := c.dialer; a != nil {
		a.dialing = 0
		a.dialWait += c.dialTime()
		c.dialer = nil
	}
}

func (p *probe) dialFailed(ctx context.Context, c *conn, err error) {
	now := meter.Now()
	// A caller cannot cancel a dial. The pool does, when it closes or when
	// another dial of the same refill has failed.
	calledOff := errors.Is(ctx.Err(), context.Canceled) && errors.Is(err, context.Canceled)
	p.mu.Lock()
	defer p.mu.Unlock()
	if c.state != stateOpening || c.id != 0 { // the user's own dial, from Conn.Config
		return
	}
	c.endDial(now)
	if !calledOff {
		p.record.DialFailed(c.reason, c.dialTime(), codeOf(err))
	}
	p.move(c, stateGone)
	p.observe(now)
}

func codeOf(err error) frame.ErrorCode {
	if said, ok := errors.AsType[*pgconn.PgError](err); ok {
		return meter.SQLState(said.Code)
	}
	if pgconn.Timeout(err) {
		return frame.CodeDialTimeout
	}
	return meter.NetworkCode(err)
}
