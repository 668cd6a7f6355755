// Package books holds what must keep PostgreSQL and Redis in step: opening,
// rebuilding, auditing and closing a sale, and resolving its dead letters.
package books

import (
	"context"
	"errors"
	"fmt"
	"time"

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
func (l Ledger) Directory() queue.Directory { return queue.NewDirectory(l.Redis) }

// Open puts a product on sale, and reports false if it was already, on the same terms.
func (l Ledger) Open(ctx context.Context, terms store.Product) (opened bool, err error) {
	if l.Redis != nil {
		if err := l.Redis.Ping(ctx).Err(); err != nil {
			return false, fmt.Errorf("reach Redis: %w", err)
		}
		if _, err := l.CheckEviction(ctx); err != nil {
			return false, err
		}
	}
	if opened, err = l.Store.Open(ctx, terms.ID, terms.Stock, terms.StartsAt, terms.EndsAt); err != nil {
		return false, err
	}
	row, err := l.Store.Product(ctx, terms.ID)
	switch {
	case err != nil:
		return false, err
	case !opened:
		return false, sameTerms(row, terms)
	case l.Redis == nil || row.Ended || row.Epoch != 0:
		return true, nil
	}
	// Being fenced means that a running instance got there first.
	if _, err := l.Rebuild(ctx, row); err != nil && !errors.Is(err, store.ErrFenced) {
		return true, fmt.Errorf("it is open, but the first instance to serve it must load it into Redis: %w", err)
	}
	return true, nil
}

func sameTerms(row, terms store.Product) error {
	// PostgreSQL keeps microseconds.
	differ := func(a, b time.Time) bool { return a.Sub(b).Abs() >= time.Microsecond }
	switch {
	case row.Ended:
		return errors.New("its sale has ended, and a sale is never reset; use a new product id")
	case row.Stock != terms.Stock:
		return fmt.Errorf("it is already on sale with a stock of %d, and a sale is never reset; use a new product id", row.Stock)
	case differ(row.StartsAt, terms.StartsAt) || differ(row.EndsAt, terms.EndsAt):
		return errors.New("it is already on sale at other times, and a sale is never reset; use a new product id")
	}
	return nil
}

// Close ends a sale. Reservations that were made before are still written.
func (l Ledger) Close(ctx context.Context, id string) error {
	if err := l.Store.Close(ctx, id); err != nil || l.Redis == nil {
		return err
	}
	row, err := l.Store.Product(ctx, id)
	if err != nil || row.Epoch == 0 {
		return err
	}
	return l.WindUp(ctx, row)
}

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
	if err := l.Store.Retire(ctx, row); !errors.Is(err, store.ErrFenced) {
		return err
	}
	return nil
}

// Drop deletes a product whose sale is over, with its orders and keys.
func (l Ledger) Drop(ctx context.Context, id string) error {
	row, err := l.Store.Product(ctx, id)
	switch {
	case err != nil:
		return err
	case !row.Ended:
		return errors.New("it is still on sale; close it first")
	case row.HasQueue() && l.Redis == nil:
		return ErrNeedsRedis
	case row.HasQueue():
		if err := l.WindUp(ctx, row); err != nil {
			return err
		}
	}
	switch dropped, err := l.Store.Drop(ctx, id); {
	case err != nil:
		return err
	case !dropped:
		return errors.New("it still has queued buyers or dead letters; let an instance write them, or refund them")
	case l.Redis != nil && row.Epoch != 0:
		return errors.Join(l.Line(row).Delete(ctx), l.Directory().Forget(ctx, id))
	}
	return nil
}

// Sleep waits for d, and reports false if ctx ends first.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
