package pgxwatch

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/poolwatch/internal/meter"
	"github.com/poolwatch/poolwatch/poolwatch/internal/permits"
	"github.com/poolwatch/poolwatch/poolwatch/internal/private"
	"github.com/poolwatch/poolwatch/poolwatch/internal/profiler"
)

// probe mirrors one pool's state from its hooks.
type probe struct {
	// cfg is the user's configuration, with the user's own hooks.
	cfg      *pgxpool.Config
	opts     options
	about    frame.PoolStatus
	holders  *permits.Holders
	profiler *profiler.Profiler

	// pool may be read once built is closed, and is nil if building it failed.
	pool  *pgxpool.Pool
	built chan struct{}

	// warm is how many connections an operator wants open. borrows is set once
	// the probe borrows connections, which restarts pgxpool's idle clocks.
	warm    atomic.Int32
	borrows atomic.Bool

	// mu guards what follows, and every conn and acquire that the probe knows.
	// Acquire takes it twice and Release once; it is never held over a call to
	// the pool, the user's hooks or the server.
	mu       sync.Mutex
	conns    map[*pgx.Conn]*conn
	lastID   uint64
	inState  [connStates]int32
	acquires acquireList
	retired  retirements
	record   meter.Record
}

func newProbe(name string, cfg *pgxpool.Config, o options) *probe {
	p := &probe{
		cfg: cfg, opts: o, about: describe(name, cfg, o), built: make(chan struct{}), conns: map[*pgx.Conn]*conn{},
		record: meter.NewRecord(),
	}
	p.profiler = profiler.New(&p.mu, frame.ServerPostgres)
	return p
}

// UseHolders is called by the Watcher, before the pool exists.
func (p *probe) UseHolders(l *permits.Holders) { p.holders = l }

// Run does the background work until the pool leaves the Watcher.
func (p *probe) Run(ctx context.Context) {
	<-p.built
	if p.pool == nil {
		return
	}
	var sampling sync.WaitGroup
	defer sampling.Wait()
	sampling.Go(func() { p.sampleHolders(ctx) })
	p.maintain(ctx)
}

// Closed reports whether the pool has been closed, and has all its connections back.
func (p *probe) Closed() bool {
	switch {
	case !isClosed(p.built):
		return false
	case p.pool == nil:
		return true
	}
	closing := private.Field[chan struct{}](p.pool, "closeChan")
	if closing == nil || !isClosed(*closing) {
		return false
	}
	// The pool's count lags a little behind Close, and the probe's keeps hijacked connections.
	empty := p.pool.Stat().TotalConns() == 0
	p.mu.Lock()
	defer p.mu.Unlock()
	return empty || len(p.conns) == 0
}

// observe brings the gauges up to date. It follows every change of state.
func (p *probe) observe(now meter.Instant) {
	r := meter.Reading{Idle: p.inState[stateIdle], Active: p.inState[stateActive], Opening: p.inState[stateOpening], Waiters: p.waiters()}
	// An idle connection that is on its way to a caller is not to be had.
	r.Full = p.acquires.size >= r.Idle && p.slots() >= p.cfg.MaxConns
	p.record.Gauges.Set(now, r)
}

// waiters counts the callers inside Acquire for whom nothing is idle.
func (p *probe) waiters() int32 { return max(0, p.acquires.size-p.inState[stateIdle]) }

// slots counts what pgxpool counts against MaxConns.
func (p *probe) slots() int32 {
	return p.inState[stateOpening] + p.inState[stateIdle] + p.inState[stateActive] + p.inState[stateClosing]
}

// Cut implements frame.PoolProbe.
func (p *probe) Cut(period frame.Period) (frame.PoolFrame, []frame.Event) {
	p.forgetHijacked()

	p.mu.Lock()
	defer p.mu.Unlock()
	now := meter.Now()
	f, events := p.record.Cut(period, now)
	f.Limit = p.cfg.MaxConns

	var waiting frame.Histogram
	for a := range p.acquires.oldest(p.waiters()) {
		waiting.Add(now.Since(a.began))
	}
	f.Waiting = waiting.Sketch()
	for _, c := range p.conns {
		if c.holder != nil {
			f.OldestHolder = max(f.OldestHolder, now.Since(c.heldSince))
		}
	}
	return f, events
}
