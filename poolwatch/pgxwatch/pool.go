package pgxwatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/poolwatch"
)

// minKeepalive keeps pings a negligible load.
const minKeepalive = 100 * time.Millisecond

// Option changes how NewPool watches a pool.
type Option func(*options)

type options struct {
	keepalive    time.Duration
	noCallSites  bool
	noStatements bool
}

// WithKeepalive pings idle connections so that none is silent for longer than
// every, which keeps a server, proxy or firewall from cutting them off. The
// pings are in no wait or hold figure, and MaxConnIdleTime still applies. Zero
// is off, which is the default.
func WithKeepalive(every time.Duration) Option {
	return func(o *options) { o.keepalive = every }
}

// WithoutCallSites leaves stacks out, so that the profile and findings go by route
// alone. A leak is then still found, but not the line that causes it.
func WithoutCallSites() Option {
	return func(o *options) { o.noCallSites = true }
}

// WithoutStatements keeps the text of statements out of the feed. It has no
// literals in any case. The dashboard then takes statements from the database's view.
func WithoutStatements() Option {
	return func(o *options) { o.noStatements = true }
}

// NewPool is pgxpool.NewWithConfig for a pool that w records under name. cfg
// must come from pgxpool.ParseConfig, and is not changed. The caller closes the
// pool as usual, which frees the name.
func NewPool(ctx context.Context, w *poolwatch.Watcher, name string, cfg *pgxpool.Config, opts ...Option) (*pgxpool.Pool, error) {
	var o options
	for _, apply := range opts {
		apply(&o)
	}
	if err := check(w, cfg, o); err != nil {
		return nil, fmt.Errorf("pgxwatch: pool %q: %w", name, err)
	}
	p := newProbe(name, cfg.Copy(), o)
	defer close(p.built)
	// Joining comes first, so that a refused name dials nothing.
	if err := w.AddPool(p); err != nil {
		return nil, err
	}
	pool, err := pgxpool.NewWithConfig(ctx, p.hookedConfig())
	if err != nil {
		return nil, fmt.Errorf("pgxwatch: pool %q: %w", name, err)
	}
	p.pool = pool
	return pool, nil
}

func check(w *poolwatch.Watcher, cfg *pgxpool.Config, o options) error {
	switch {
	case w == nil:
		return errors.New("the Watcher is nil; make one with poolwatch.New")
	case cfg == nil || cfg.ConnConfig == nil:
		return errors.New("the configuration must come from pgxpool.ParseConfig")
	case cfg.MaxConns < 1:
		return fmt.Errorf("MaxConns is %d; it must be at least 1", cfg.MaxConns)
	case cfg.HealthCheckPeriod <= 0:
		return fmt.Errorf("HealthCheckPeriod is %v; pgxpool needs it above zero", cfg.HealthCheckPeriod)
	case o.keepalive != 0 && o.keepalive < minKeepalive:
		return fmt.Errorf("keepalive is %v; it must be 0, for off, or at least %v", o.keepalive, minKeepalive)
	}
	return nil
}

func describe(name string, cfg *pgxpool.Config, o options) frame.PoolStatus {
	server := cfg.ConnConfig
	database := cmp.Or(server.Database, server.User) // as the server has it
	return frame.PoolStatus{
		Name: name, Driver: frame.DriverPgx, Facts: frame.AllFacts,
		Endpoint: frame.Endpoint{
			Kind: frame.ServerPostgres, Address: net.JoinHostPort(server.Host, strconv.Itoa(int(server.Port))),
			Database: database, Role: server.User,
		},
		Settings: frame.Settings{
			Max:            frame.Known(int(cfg.MaxConns)),
			MinIdle:        frame.Known(int(min(cfg.MaxConns, max(cfg.MinConns, cfg.MinIdleConns)))),
			MaxLifetime:    frame.Known(max(0, cfg.MaxConnLifetime)),
			LifetimeJitter: frame.Known(cfg.MaxConnLifetimeJitter),
			// To pgxpool 0 means at once; in a frame it means never.
			IdleTimeout:    frame.Known(max(time.Millisecond, cfg.MaxConnIdleTime)),
			Keepalive:      frame.Known(o.keepalive),
			AcquireTimeout: frame.Known(time.Duration(0)),
			HealthCheck:    frame.Known(cfg.HealthCheckPeriod),
		},
	}
}
