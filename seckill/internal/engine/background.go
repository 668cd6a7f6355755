package engine

import (
	"context"
	"log/slog"
	"time"

	"github.com/poolwatch/poolwatch/internal/pause"
	"github.com/poolwatch/poolwatch/seckill/internal/queue"
	"github.com/poolwatch/poolwatch/seckill/internal/store"
)

const (
	indexAgainAfter = 5 * time.Second
	evictionEvery   = 30 * time.Second
)

// holdIdleProducts keeps an instance with a Redis from giving a queue to products
// that this one sells from PostgreSQL, and would then have to refuse.
func (e *Engine) holdIdleProducts(ctx context.Context) {
	for running := true; running; running = pause.For(ctx, renewEvery) {
		var rows []*store.Product
		for _, s := range e.sellers.Load().all {
			if row := s.row.Load(); !row.Ended && !row.HasQueue() {
				rows = append(rows, row)
			}
		}
		if len(rows) == 0 {
			continue
		}
		call, cancel := context.WithTimeout(e.lifetime, store.Timeout)
		if err := e.Store.HoldIdle(call, rows); err != nil {
			e.Warn("cannot keep the products in sync mode", "", err)
		}
		cancel()
	}
}

func (e *Engine) indexBuyers(ctx context.Context) {
	for running := true; running; running = pause.For(ctx, indexAgainAfter) {
		err := e.Store.IndexBuyers(e.lifetime)
		if err == nil {
			return
		}
		e.Warn("cannot index the orders by buyer yet; a status without productId is slow until then", "", err)
	}
}

// watchEviction notices a setting that changes, or comes with a failover.
func (e *Engine) watchEviction(ctx context.Context) {
	for pause.For(ctx, evictionEvery) {
		if err := queue.CheckEviction(ctx, e.Redis, slog.New(slog.DiscardHandler)); err != nil {
			e.Log.Error("queued buyers are at risk", "error", err)
		}
	}
}
