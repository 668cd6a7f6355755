package sqlwatch

import (
	"cmp"
	"context"
	"database/sql/driver"
	"sync"
	"sync/atomic"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/poolwatch/internal/meter"
	"github.com/poolwatch/poolwatch/poolwatch/internal/permits"
	"github.com/poolwatch/poolwatch/poolwatch/internal/profiler"
	"github.com/poolwatch/poolwatch/poolwatch/internal/route"
)

// probe mirrors a pool from what its driver is asked. database/sql resets a connection's
// session as it hands it out, and asks whether it is valid as it takes it back.
type probe struct {
	name     string
	db       *insides
	holders  *permits.Holders
	profiler *profiler.Profiler
	closed   atomic.Bool

	// mu guards what follows, and each conn's life. It is never held over a call to the driver.
	mu       sync.Mutex
	settings frame.Settings
	endpoint frame.Endpoint
	conns    map[*conn]struct{}
	dials    map[*dial]struct{}
	lastID   uint64
	lastDial time.Duration
	// held counts the connections that are, and dialling the callers who dial for themselves.
	held, dialling int32
	queue          queue
	record         meter.Record
}

// life is a connection's, as the pool sees it.
type life struct {
	id     uint64
	pid    uint32
	uses   int64
	dial   time.Duration
	opened meter.Instant
	// path is nil unless it is held. Only its holder changes that, and so may read it without the lock.
	path    *profiler.Path
	request route.Request
	// since is when it was last taken or given back, and idleFor how long it had been idle when it was taken.
	since   meter.Instant
	idleFor time.Duration
}

// dial is one that is under way. It has a path if a caller makes it.
type dial struct {
	ctx   context.Context
	began meter.Instant
	path  *profiler.Path
}

func newProbe(name string, kind frame.ServerKind) *probe {
	p := &probe{name: name, endpoint: frame.Endpoint{Kind: kind}, conns: map[*conn]struct{}{}, dials: map[*dial]struct{}{}, record: meter.NewRecord()}
	p.profiler = profiler.New(&p.mu, kind)
	return p
}

// UseHolders is called by the Watcher, before the pool is used.
func (p *probe) UseHolders(h *permits.Holders) { p.holders = h }

// Closed reports whether the DB has been closed, and has all its connections back.
func (p *probe) Closed() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.closed.Load() && len(p.conns) == 0
}

// observe brings the gauges up to date. It follows every change of state.
func (p *probe) observe(now meter.Instant) {
	queued := meter.Count(len(p.queue.waiters))
	r := meter.Reading{Idle: meter.Count(len(p.conns)) - p.held, Active: p.held, Opening: meter.Count(len(p.dials)), Waiters: queued + p.dialling}
	limit, limited := p.settings.Max.Get()
	r.Full = queued > 0 || limited && int(r.Active+r.Opening) >= limit
	p.record.Gauges.Set(now, r)
}

// noteGate takes what arrive returned, once the lock is free.
func (p *probe) noteGate(first frame.ID) {
	if first != 0 {
		p.holders.Note(first)
	}
}

func (p *probe) beginDial(ctx context.Context, byCaller bool) *dial {
	d, here := &dial{ctx: ctx, began: meter.Now()}, profiler.Here()
	var first frame.ID
	p.mu.Lock()
	if byCaller {
		d.path = p.profiler.Path(here, route.Of(ctx))
		first = p.arrive(d.path)
		p.dialling++
	}
	p.dials[d] = struct{}{}
	p.observe(d.began)
	p.mu.Unlock()
	p.noteGate(first)
	return d
}

func (p *probe) endDial(d *dial, now meter.Instant) (took time.Duration) {
	delete(p.dials, d)
	took = now.Since(d.began)
	if d.path != nil {
		p.dialling--
		p.profiler.Waited(d.path, d.began, now)
		p.countWaits(took, took, 1)
	}
	return took
}

func (p *probe) dialFailed(d *dial, err error) {
	now, code, calledOff := meter.Now(), cmp.Or(serverCode(err), meter.NetworkCode(err)), d.ctx.Err() != nil
	p.mu.Lock()
	defer p.mu.Unlock()
	took := p.endDial(d, now)
	// A dial that its caller left too little time says nothing of the server.
	if !calledOff || took >= max(frame.FrameLength, 4*p.lastDial) {
		p.record.DialFailed(frame.OpenDemand, took, code)
	}
	switch {
	case d.path != nil && calledOff:
		p.record.Counts.Timeouts++
	case d.path != nil:
		p.record.Counts.Refused++
	case len(p.queue.waiters) > 0: // The DB gives the error to one of them.
		p.record.Counts.Refused++
		p.queue.unexplained--
		p.queue.uncounted++
	}
	p.observe(now)
}

func (p *probe) opened(d *dial, inner driver.Conn, s session) *conn {
	now := meter.Now()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lastID++
	p.lastDial, p.endpoint = p.endDial(d, now), cmp.Or(s.Endpoint, p.endpoint)
	c := &conn{inner: inner, probe: p, life: life{id: p.lastID, pid: s.id, dial: p.lastDial, opened: now, since: now}}
	c.preparesOnServer = s.Kind == frame.ServerMySQL
	p.conns[c] = struct{}{}
	// database/sql has no minimum to restore: it dials only for a caller.
	p.record.Opened(frame.Conn{ID: c.id, PID: c.pid, Dial: c.dial}, frame.OpenDemand)
	if d.path != nil {
		p.hold(d.ctx, c, d.path, now)
	}
	p.observe(now)
	return c
}

// take notes that the calling goroutine has been given c.
func (p *probe) take(ctx context.Context, c *conn) {
	now, here, name := meter.Now(), profiler.Here(), route.Of(ctx)
	p.mu.Lock()
	path := p.profiler.Path(here, name)
	first := p.arrive(path)
	p.queue.unexplained--
	p.hold(ctx, c, path, now)
	p.observe(now)
	p.mu.Unlock()
	p.noteGate(first)
}

func (p *probe) hold(ctx context.Context, c *conn, path *profiler.Path, now meter.Instant) {
	p.record.Counts.Acquired++
	p.held++
	c.uses++
	c.path, c.request = path, route.Request{Context: ctx}
	c.since, c.idleFor = now, now.Since(c.since)
}

// untake is for a connection that was found dead as it was taken. The DB finds its caller another.
func (p *probe) untake(c *conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.record.Counts.Acquired = max(0, p.record.Counts.Acquired-1)
	p.queue.counted++
	c.uses--
	p.endHold(c, meter.Now())
}

func (p *probe) release(c *conn) {
	now := meter.Now()
	p.mu.Lock()
	defer p.mu.Unlock()
	if c.path == nil { // a new one, which its first caller never used
		p.queue.unexplained--
		return
	}
	p.countRelease(c, now)
	p.observe(now)
}

func (p *probe) countRelease(c *conn, now meter.Instant) {
	p.record.Released(now.Since(c.since))
	c.path.Released(now.Since(c.since))
	p.endHold(c, now)
}

func (p *probe) endHold(c *conn, now meter.Instant) {
	p.profiler.Held(c.path, c.since, now)
	p.held--
	c.path, c.request, c.since = nil, route.Request{}, now
}

// remove takes the reason that the connection itself knows, if it does.
func (p *probe) remove(c *conn, why frame.CloseReason) {
	now := meter.Now()
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, open := p.conns[c]; !open {
		return
	}
	lifetime := p.settings.MaxLifetime.Or(0)
	switch {
	case c.path != nil: // The DB does not ask about one that the driver has called bad.
		why = cmp.Or(why, frame.CloseBroken)
		p.countRelease(c, now)
	case why != frame.CloseUnknown:
	case lifetime > 0 && now.Since(c.opened) >= lifetime:
		why, c.idleFor = frame.CloseLifetime, now.Since(c.since)
		p.queue.unexplained-- // It may have been on its way to a waiter, who asks again.
	default:
		why, c.idleFor = frame.CloseIdle, now.Since(c.since)
	}
	delete(p.conns, c)
	p.record.Closed(frame.Event{Conn: c.id, PID: c.pid, Close: why, Age: now.Since(c.opened), IdleFor: c.idleFor, Uses: c.uses, Code: c.code})
	p.observe(now)
}

func (p *probe) serverSaid(code frame.ErrorCode) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.record.ServerError(code)
}
