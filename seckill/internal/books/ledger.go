// Package books holds what must keep PostgreSQL and Redis in step: rebuilding,
// counting, draining and finishing a product's queue.
package books

import (
	"context"
	"errors"

	"github.com/redis/go-redis/v9"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/seckill/internal/queue"
	"github.com/poolwatch/poolwatch/seckill/internal/store"
)

// ErrNeedsRedis means that the product has a queue, and the Ledger no Redis.
var ErrNeedsRedis = errors.New("it is sold through a queue; give the Redis that holds it")

// Ledger is the two stores. Redis may be nil.
type Ledger struct {
	Store *store.Store
	Redis redis.UniversalClient
}

// Line returns the keys of a product's current epoch.
func (l Ledger) Line(row store.Product) *queue.Line {
	return queue.NewLine(l.Redis, row.ID, row.Epoch)
}

// Directory returns the list of buyers who have no order yet.
func (l Ledger) Directory() queue.Directory { return queue.Directory{Client: l.Redis} }

// WindUp stops an ended sale's reservations. Once every unit that was reserved
// is settled, it leaves the product to PostgreSQL and lets its keys expire. Stale
// keys are left for an instance to rebuild: they may hold buyers.
func (l Ledger) WindUp(ctx context.Context, row store.Product) error {
	line := l.Line(row)
	switch {
	case !row.HasQueue():
		return line.Expire(ctx)
	case row.Mode == frame.ModeSync, row.Building:
		return nil
	}
	var look queue.Look
	err := line.Close(ctx)
	if err == nil {
		look, err = line.Look(ctx)
	}
	switch {
	case errors.Is(err, queue.ErrStale):
		return nil
	case err != nil, look.Depth > 0, look.DeadLetters > look.Malformed:
		return err
	}
	if err := errors.Join(line.Expire(ctx), l.Directory().Forget(ctx, row.ID)); err != nil {
		return err
	}
	return store.IgnoreFenced(l.Store.Retire(ctx, row))
}

// Drain takes one step towards sync mode, and reports whether the product is there.
func (l Ledger) Drain(ctx context.Context, row store.Product) (done bool, err error) {
	line := l.Line(row)
	if sealed, err := line.Drain(ctx); err != nil || !sealed {
		return false, err
	}
	if err := l.Store.SwitchToSync(ctx, row); err != nil {
		return false, err
	}
	return true, errors.Join(line.Delete(ctx), l.Directory().Forget(ctx, row.ID))
}
