package desk

import (
	"context"
	"log/slog"
	"time"

	"github.com/poolwatch/poolwatch/seckill/internal/pause"
	"github.com/poolwatch/poolwatch/seckill/internal/queue"
	"github.com/poolwatch/poolwatch/seckill/internal/store"
)

const (
	indexAgainAfter = 5 * time.Second
	evictionEvery   = 30 * time.Second
)

// holdIdleProducts keeps an instance with a Redis from giving a queue to products
// that this one sells from PostgreSQL, and would then have to refuse.
func (f *Floor) holdIdleProducts(ctx context.Context) {
	for running := true; running; running = pause.For(ctx, renewEvery) {
		var rows []*store.Product
		for _, d := range f.desks.Load().all {
			if row := d.row.Load(); !row.Ended && !row.HasQueue() {
				rows = append(rows, row)
			}
		}
		if len(rows) == 0 {
			continue
		}
		call, cancel := context.WithTimeout(f.life, store.Patience)
		if err := f.Ledger.Store.HoldIdle(call, rows); err != nil {
			f.Warn("cannot keep the products in sync mode", "", err)
		}
		cancel()
	}
}

func (f *Floor) indexBuyers(ctx context.Context) {
	for running := true; running; running = pause.For(ctx, indexAgainAfter) {
		err := f.Ledger.Store.IndexBuyers(f.life)
		if err == nil {
			return
		}
		f.Warn("cannot index the orders by buyer yet; a status without productId is slow until then", "", err)
	}
}

// watchEviction notices a setting that changes, or comes with a failover.
func (f *Floor) watchEviction(ctx context.Context) {
	for pause.For(ctx, evictionEvery) {
		if err := queue.CheckEviction(ctx, f.Ledger.Redis, slog.New(slog.DiscardHandler)); err != nil {
			f.Log.Error("queued buyers are at risk", "error", err)
		}
	}
}
