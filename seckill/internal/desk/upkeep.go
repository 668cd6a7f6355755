package desk

import (
	"context"
	"time"

	"github.com/poolwatch/poolwatch/seckill/internal/books"
	"github.com/poolwatch/poolwatch/seckill/internal/store"
)

const (
	indexAgainAfter = 5 * time.Second
	evictionEvery   = 30 * time.Second
)

// holdIdleProducts keeps an instance with a Redis from giving a queue to products
// that this one sells from PostgreSQL, and would then have to refuse.
func (f *Floor) holdIdleProducts(ctx context.Context) {
	for running := true; running; running = books.Sleep(ctx, renewEvery) {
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
	for running := true; running; running = books.Sleep(ctx, indexAgainAfter) {
		err := f.Ledger.Store.IndexBuyers(f.life)
		if err == nil {
			return
		}
		f.Warn("cannot index the orders by buyer yet; a status without productId is slow until then", "", err)
	}
}

// checkEviction returns an error if Redis would evict a queue, and warns if it nearly would.
func (f *Floor) checkEviction(ctx context.Context) error {
	doubtful, err := f.Ledger.CheckEviction(ctx)
	for _, e := range doubtful {
		f.Log.Warn("Redis may evict keys; set maxmemory-policy to noeviction", "redis", e.Server, "policy", e.Policy)
	}
	return err
}

// watchEviction notices a setting that changes, or comes with a failover.
func (f *Floor) watchEviction(ctx context.Context) {
	for books.Sleep(ctx, evictionEvery) {
		if _, err := f.Ledger.CheckEviction(ctx); err != nil {
			f.Log.Error("queued buyers are at risk", "error", err)
		}
	}
}
