// Package inventory holds what must keep PostgreSQL and Redis in step: rebuilding,
// counting, draining and finishing a product's queue.
package inventory

import (
	"context"
	"errors"

	"github.com/redis/go-redis/v9"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/seckill/internal/link"
	"github.com/poolwatch/poolwatch/seckill/internal/queue"
	"github.com/poolwatch/poolwatch/seckill/internal/store"
)

// ErrNeedsRedis means that the product has a queue, and the Manager no Redis.
var ErrNeedsRedis = errors.New("it is sold through a queue; give the Redis that holds it")

// Manager is the servers. Redis may be nil, and only an instance with a broker has a Link.
type Manager struct {
	Store *store.Store
	Redis redis.UniversalClient
	Link  *link.Link
}

// Keys returns the keys of a product's current epoch.
func (m Manager) Keys(row store.Product) *queue.Keys {
	return queue.NewKeys(m.Redis, row.ID, row.Epoch)
}

// Directory returns the list of buyers who have no order yet.
func (m Manager) Directory() queue.Directory { return queue.Directory{Client: m.Redis} }

// Finish stops an ended sale's reservations. Once every unit that was reserved
// is settled, it leaves the product to PostgreSQL and lets its keys expire. Stale
// keys are left for an instance to rebuild: they may hold buyers.
func (m Manager) Finish(ctx context.Context, row store.Product) error {
	keys := m.Keys(row)
	switch {
	case !row.HasQueue():
		return keys.Expire(ctx)
	case row.Mode == frame.ModeSync, row.Building:
		return nil
	}
	var state queue.State
	err := keys.Close(ctx)
	if err == nil {
		state, err = keys.State(ctx)
	}
	switch {
	case errors.Is(err, queue.ErrStale):
		return nil
	case err != nil, state.Depth > 0, state.DeadLetters > state.Malformed:
		return err
	}
	if err := errors.Join(keys.Expire(ctx), m.Directory().Forget(ctx, row.ID)); err != nil {
		return err
	}
	return store.IgnoreFenced(m.Store.Retire(ctx, row))
}

// Drain takes one step towards sync mode, and reports whether the product is there.
func (m Manager) Drain(ctx context.Context, row store.Product) (done bool, err error) {
	keys := m.Keys(row)
	if sealed, err := keys.Drain(ctx); err != nil || !sealed {
		return false, err
	}
	if err := m.Store.SwitchToSync(ctx, row); err != nil {
		return false, err
	}
	return true, errors.Join(keys.Delete(ctx), m.Directory().Forget(ctx, row.ID))
}
