package rehearse

import (
	"cmp"
	"context"
	"database/sql"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/poolwatch"
	"github.com/poolwatch/poolwatch/poolwatch/pgxwatch"
	"github.com/poolwatch/poolwatch/poolwatch/sqlwatch"
)

// healthCheck is pgxpool's, shortened from a minute as a drill's timers are.
const healthCheck = 250 * time.Millisecond

// service is one instance of the application, instrumented as a user's would be.
type service struct {
	url string
	// One of pool and db is set.
	pool *pgxpool.Pool
	db   *sql.DB
	gate *poolwatch.Gate

	mu sync.Mutex
	// forgotten closes what a leak left open: a pool cannot close without it.
	forgotten []func()
}

func (env *environment) startService(ctx context.Context, key frame.PoolKey, instance, dsn string, t Tuning) (s *service, err error) {
	w := poolwatch.New(poolwatch.Options{Service: key.Service, Instance: instance})
	env.atEnd(w.Close)
	s = &service{}
	s.url, err = env.serve(w.Handler())
	if err != nil {
		return nil, err
	}
	config, err := pgxpool.ParseConfig(dsn)
	if err != nil {
		return nil, err
	}
	if t.Permits > 0 {
		s.gate, err = w.NewGate("checkout", poolwatch.GateOptions{Pool: key.Pool, Permits: t.Permits, Adaptive: t.Adaptive})
		if err != nil {
			return nil, err
		}
	}
	if t.SQL {
		s.db = stdlib.OpenDB(*config.ConnConfig)
		env.atEnd(func() { _ = s.db.Close() })
		s.db.SetMaxOpenConns(t.Max)
		s.db.SetMaxIdleConns(t.MinIdle)
		s.db.SetConnMaxLifetime(t.MaxLifetime)
		s.db.SetConnMaxIdleTime(t.IdleTimeout)
		return s, sqlwatch.Watch(w, key.Pool, s.db)
	}
	config.MaxConns, config.MinConns = int32(t.Max), int32(t.MinIdle)
	config.HealthCheckPeriod = healthCheck
	config.MaxConnLifetime, config.MaxConnLifetimeJitter = cmp.Or(t.MaxLifetime, time.Hour), t.LifetimeJitter
	config.MaxConnIdleTime = cmp.Or(t.IdleTimeout, time.Hour)
	s.pool, err = pgxwatch.NewPool(ctx, w, key.Pool, config, pgxwatch.WithKeepalive(t.Keepalive))
	if err != nil {
		return nil, err
	}
	env.atEnd(s.close)
	return s, nil
}

// filled reports whether the pool has opened its minimum.
func (s *service) filled() bool {
	return s.pool == nil || s.pool.Stat().IdleConns() >= s.pool.Config().MinConns
}

func (s *service) admit(ctx context.Context, caller int64, c call) error {
	if s.gate != nil {
		permit, err := s.gate.Acquire(ctx)
		if err != nil {
			return err
		}
		defer permit.Release()
	}
	return c(ctx, s, caller)
}

func (s *service) exec(ctx context.Context, statement string, args ...any) (err error) {
	if s.db != nil {
		_, err = s.db.ExecContext(ctx, statement, args...)
	} else {
		_, err = s.pool.Exec(ctx, statement, args...)
	}
	return err
}

func (s *service) forget(closeIt func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.forgotten = append(s.forgotten, closeIt)
}

func (s *service) close() {
	for _, closeIt := range s.forgotten {
		closeIt()
	}
	s.pool.Close()
}
