package sqlwatch

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/poolwatch"
	"github.com/poolwatch/poolwatch/poolwatch/internal/meter"
	"github.com/poolwatch/poolwatch/poolwatch/internal/sampled"
)

const statsFacts = frame.FactConnections | frame.FactWait | frame.FactOpens | frame.FactCloses | frame.FactCloseReasons

// Watch has w record db's pool under name, until either is closed. It never uses
// one of db's connections. It is for a DB that somebody else opened: Open tells far more.
func Watch(w *poolwatch.Watcher, name string, db *sql.DB) error {
	if w == nil || db == nil {
		return fmt.Errorf("sqlwatch: pool %q: neither the Watcher nor the DB may be nil", name)
	}
	p := &statsProbe{name: name, db: db, kind: serverKind(db.Driver()), gauges: meter.NewGauges(), last: db.Stats()}
	p.sample()
	return w.AddPool(p)
}

// statsProbe knows a pool by DB.Stats alone.
type statsProbe struct {
	name string
	db   *sql.DB
	kind frame.ServerKind

	mu        sync.Mutex
	last      sql.DBStats
	closed    frame.CloseCounts // in this frame
	counted   int64             // closes since Watch
	gauges    meter.Gauges
	balance   sampled.Balance
	waits     waits
	idleLimit idleLimit
}

// Run is started by the Watcher.
func (p *statsProbe) Run(ctx context.Context) { sampled.Every(ctx, sampled.Interval, p.sample) }

// Closed asks with a context that has ended, which an open DB refuses before it touches its pool.
func (p *statsProbe) Closed() bool {
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	_, err := p.db.Conn(ended)
	return !errors.Is(err, context.Canceled)
}

func (p *statsProbe) sample() {
	p.mu.Lock()
	defer p.mu.Unlock()
	s, was, now := p.db.Stats(), p.last, meter.Now()
	p.last = s

	full := s.MaxOpenConnections > 0 && s.InUse >= s.MaxOpenConnections
	p.gauges.Set(now, meter.Reading{Idle: meter.Count(s.Idle), Active: meter.Count(s.InUse), Full: full})
	p.waits.see(now, s.WaitCount-was.WaitCount, s.WaitDuration-was.WaitDuration, full)

	overLimit := s.MaxIdleClosed - was.MaxIdleClosed
	idle, old := overLimit+s.MaxIdleTimeClosed-was.MaxIdleTimeClosed, s.MaxLifetimeClosed-was.MaxLifetimeClosed
	p.closed[frame.CloseIdle] += idle
	p.closed[frame.CloseLifetime] += old
	p.counted += idle + old
	p.balance.Set(int64(s.OpenConnections) + p.counted)
	p.idleLimit.see(s.Idle, s.InUse, s.MaxOpenConnections, overLimit > 0)
}

// Cut implements frame.PoolProbe.
func (p *statsProbe) Cut(period frame.Period) (frame.PoolFrame, []frame.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := meter.Now()
	f := frame.PoolFrame{Period: period, Limit: meter.Count(p.last.MaxOpenConnections), Closed: p.closed}
	p.closed = frame.CloseCounts{}
	p.gauges.Cut(now, &f)
	f.Wait, f.Waiting = p.waits.cut(now)
	// database/sql has no minimum to restore: it dials only for a caller.
	f.Opened[frame.OpenDemand], f.Closed[frame.CloseUnknown] = p.balance.Cut()
	return f, nil
}

// Status implements frame.PoolProbe.
func (p *statsProbe) Status() frame.PoolStatus {
	p.mu.Lock()
	defer p.mu.Unlock()
	settings := settingsWith(p.last.MaxOpenConnections)
	settings.MinIdle = p.idleLimit.value
	return frame.PoolStatus{Name: p.name, Driver: frame.DriverSQL, Facts: statsFacts, Endpoint: frame.Endpoint{Kind: p.kind}, Settings: settings}
}
