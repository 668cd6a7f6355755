package pgxwatch

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/poolwatch/internal/meter"
)

// connTracer follows one connection's calls, to know what it is doing and to learn why it died.
type connTracer struct{ conn *conn }

func (connTracer) TraceConnectStart(ctx context.Context, _ pgx.TraceConnectStartData) context.Context {
	return ctx
}

func (t connTracer) TraceConnectEnd(ctx context.Context, data pgx.TraceConnectEndData) {
	if data.Err != nil {
		t.conn.probe.dialFailed(ctx, t.conn, data.Err)
	} else {
		t.conn.probe.connected(t.conn, data.Conn)
	}
}

func (t connTracer) TraceQueryStart(ctx context.Context, _ *pgx.Conn, data pgx.TraceQueryStartData) context.Context {
	t.callBegan(data.SQL)
	return ctx
}

func (t connTracer) TraceQueryEnd(ctx context.Context, pc *pgx.Conn, data pgx.TraceQueryEndData) {
	t.callEnded(ctx, pc, data.Err)
}

// TraceBatchStart names no query: only the server knows which of a batch it is at.
func (t connTracer) TraceBatchStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceBatchStartData) context.Context {
	t.callBegan("")
	return ctx
}

func (connTracer) TraceBatchQuery(context.Context, *pgx.Conn, pgx.TraceBatchQueryData) {}

func (t connTracer) TraceBatchEnd(ctx context.Context, pc *pgx.Conn, data pgx.TraceBatchEndData) {
	t.callEnded(ctx, pc, data.Err)
}

func (t connTracer) TraceCopyFromStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceCopyFromStartData) context.Context {
	t.callBegan("")
	return ctx
}

func (t connTracer) TraceCopyFromEnd(ctx context.Context, pc *pgx.Conn, data pgx.TraceCopyFromEndData) {
	t.callEnded(ctx, pc, data.Err)
}

func (connTracer) TracePrepareStart(ctx context.Context, _ *pgx.Conn, _ pgx.TracePrepareStartData) context.Context {
	return ctx
}

func (t connTracer) TracePrepareEnd(ctx context.Context, pc *pgx.Conn, data pgx.TracePrepareEndData) {
	// It is usually part of another call, which goes on.
	t.noteFailure(ctx, pc, data.Err)
}

func (t connTracer) callBegan(query string) {
	if t.conn.probe.opts.noStatements {
		query = ""
	}
	t.conn.setWork(func(w *work) { w.query, w.inCall = query, true })
}

func (t connTracer) callEnded(ctx context.Context, pc *pgx.Conn, err error) {
	inTransaction := pc.PgConn().TxStatus() != 'I'
	t.conn.setWork(func(w *work) { w.inCall, w.inTransaction = false, inTransaction })
	t.noteFailure(ctx, pc, err)
}

// noteFailure blames the first call that left the connection closed. A failure
// that left it open is only a hint: pgx closes it after a rollback that failed
// because the context had ended.
func (t connTracer) noteFailure(ctx context.Context, pc *pgx.Conn, err error) {
	if err == nil {
		return
	}
	fault, closed := frame.CloseBroken, pc.IsClosed()
	if ctx.Err() != nil || errors.Is(err, context.Canceled) || pgconn.Timeout(err) {
		fault = frame.CloseCancelled
	}
	c := t.conn
	c.probe.mu.Lock()
	defer c.probe.mu.Unlock()
	c.fault = fault
	if closed && c.holder != nil && c.closeReason == frame.CloseUnknown && c.probe.conns[pc] == c {
		c.closeReason = fault
	}
}

// serverSaid counts an error from the server; survives is false if it ends the
// connection. One that fails a dial is counted with the dial.
func (c *conn) serverSaid(err *pgconn.PgError, survives bool) {
	c.probe.mu.Lock()
	defer c.probe.mu.Unlock()
	if c.id == 0 {
		return
	}
	c.probe.record.ServerError(meter.SQLState(err.Code))
	if survives {
		return
	}
	c.code = meter.SQLState(err.Code)
	if c.holder != nil && c.closeReason == frame.CloseUnknown {
		c.closeReason = frame.CloseBroken
	}
}
