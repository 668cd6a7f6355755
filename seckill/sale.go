package seckill

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync/atomic"

	"github.com/poolwatch/poolwatch/poolwatch"
	"github.com/poolwatch/poolwatch/seckill/internal/engine"
	"github.com/poolwatch/poolwatch/seckill/internal/httpapi"
)

// Sale is one instance of the flash sale, for all products. It answers buyers
// while Run or Serve is running, and is safe for concurrent use.
type Sale struct {
	*Admin
	engine  *engine.Engine
	handler *httpapi.Handler
	log     *slog.Logger

	started atomic.Bool
}

// New creates the sale's tables if they are missing, and joins the Watcher.
func New(ctx context.Context, cfg Config) (*Sale, error) {
	if err := cfg.check(); err != nil {
		return nil, fmt.Errorf("seckill: %w", err)
	}
	cfg = cfg.withDefaults()
	admin, err := NewAdmin(ctx, cfg.Pool, cfg.Redis)
	if err != nil {
		return nil, err
	}
	if cfg.Watcher == nil {
		// A gate comes from a Watcher, and outlives it.
		cfg.Watcher = poolwatch.New(poolwatch.Options{})
		defer cfg.Watcher.Close()
	}
	e, err := engine.New(ctx, engine.Options{
		Manager: admin.inventory, Broker: cfg.Broker, Watcher: cfg.Watcher, Log: cfg.Log, PoolName: cfg.PoolName,
		Permits: cfg.Permits, Adaptive: cfg.Adaptive, NoGate: cfg.NoGate, Ungated: cfg.NoGate || cfg.Permits > int(cfg.Pool.Stat().MaxConns()),
		CommitWait: cfg.CommitWait, QueueCapacity: cfg.QueueCapacity, FallBack: cfg.FallBackToDatabase, Sync: cfg.Sync,
	})
	if err != nil {
		return nil, fmt.Errorf("seckill: %w", err)
	}
	admin.changed, admin.broker = e.Reread, cfg.Broker
	handler := httpapi.New(e, httpapi.Options{
		Eligible: cfg.Eligible, UserHeader: cfg.UserHeader,
		BuyerRate: cfg.BuyerRate, MaxRate: cfg.MaxRate, MaxStreams: cfg.MaxStreams,
	})
	return &Sale{Admin: admin, engine: e, handler: handler, log: cfg.Log}, nil
}

// ServeHTTP answers the routes under /seckill/.
func (s *Sale) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.handler.ServeHTTP(w, r) }

// Run writes queued orders and keeps Redis in step with PostgreSQL, through any
// outage of either. When ctx ends it ends the event streams, gives the writers
// five seconds to empty the queues, and returns nil. A Sale runs once.
func (s *Sale) Run(ctx context.Context) error {
	hasRun := s.started.Swap(true)
	if hasRun {
		return errors.New("seckill: the Sale has been run already; make another")
	}
	context.AfterFunc(ctx, s.handler.EndStreams)
	s.engine.Run(ctx)
	return nil
}
