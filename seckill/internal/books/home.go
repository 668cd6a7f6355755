package books

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/poolwatch/poolwatch/seckill/internal/queue"
	"github.com/poolwatch/poolwatch/seckill/internal/store"
)

var (
	// ErrStray means that a product's queue is not in the Ledger's Redis.
	ErrStray = errors.New("all instances must use the same Redis")
	// ErrInUse means that an instance has just reported the queue in good order.
	ErrInUse = errors.New("an instance is using its queue")
)

// mayReplace reports why the Ledger may not take a product from its queue, if it
// may not. An empty Redis looks like the wrong one, so there must be a sign that
// the queue was here: its keys, its address, or that the caller has served the
// current epoch. An older one is no sign, since the queue may have moved since.
func (l Ledger) mayReplace(row store.Product, served int64, found bool) error {
	const remedy = "if its Redis is gone for good, run poolwatch seckill abandon-queue"
	here := queue.Address(l.Redis)
	wasHere := found || served == row.Epoch || row.Home == here
	switch {
	case !row.HasQueue() || row.Source == 0:
		return nil
	case !wasHere && row.Home == "":
		return fmt.Errorf("nothing records where its queue is, or how many buyers it holds, and the Redis at %s has lost its data, or is another: %w; %s", here, ErrStray, remedy)
	case !wasHere:
		return fmt.Errorf("its queue is not in the Redis at %s but in the one at %s: %w; %s", here, row.Home, ErrStray, remedy)
	case row.Vouched:
		return ErrInUse
	}
	return nil
}

// MayFallBack reports why a caller who cannot reach Redis may not leave the queue.
// served is the last epoch that it used through this Redis client, or 0.
func (l Ledger) MayFallBack(row store.Product, served int64) error {
	err := l.mayReplace(row, served, false)
	switch {
	case errors.Is(err, ErrInUse):
		return fmt.Errorf("an instance may have reached its queue in the last %v", store.VouchSpan)
	case err != nil:
		return fmt.Errorf("nothing shows that its queue is in the Redis at %s, which does not answer", queue.Address(l.Redis))
	}
	return nil
}

// MayRebuild is MayFallBack for keys that are stale or missing.
func (l Ledger) MayRebuild(ctx context.Context, row store.Product, served int64) error {
	here := queue.Address(l.Redis)
	found, primary, err := l.source(row).Find(ctx)
	switch {
	case err != nil:
		return err
	case !primary:
		return fmt.Errorf("the Redis at %s is a replica: %w, and its primary", here, ErrStray)
	case found && served == row.Source:
		return nil // they came through a restart, a failover or a move
	}
	err = l.mayReplace(row, served, found)
	switch {
	case !errors.Is(err, ErrInUse):
		return err
	case found:
		return fmt.Errorf("%w, or was in the last %v; the Redis at %s has a copy, which takes over once none is", err, store.VouchSpan, here)
	}
	return fmt.Errorf("%w, or was in the last %v, and the Redis at %s does not have it: %w", err, store.VouchSpan, here, ErrStray)
}

// whenUnused calls do with the stock row, and again for as long as an instance
// that has stopped could still seem to use the queue.
func (l Ledger) whenUnused(ctx context.Context, id string, do func(store.Product) error) error {
	for deadline := time.Now().Add(2 * store.VouchSpan); ; {
		row, err := l.Store.Product(ctx, id)
		if err == nil {
			err = do(row)
		}
		if !errors.Is(err, ErrInUse) || time.Now().After(deadline) || !Sleep(ctx, recountAfter) {
			return err
		}
	}
}

// Abandon gives up a queue whose Redis is gone, and reports false if there was none.
func (l Ledger) Abandon(ctx context.Context, id string) (abandoned bool, err error) {
	err = l.whenUnused(ctx, id, func(row store.Product) error {
		abandoned = row.HasQueue()
		switch {
		case !abandoned:
			return nil
		case row.Vouched, row.Building && row.Leased:
			return fmt.Errorf("%w, so its Redis is not gone", ErrInUse)
		}
		return l.Store.Abandon(ctx, row)
	})
	return abandoned && err == nil, err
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

// CheckEviction returns an error if Redis would evict a queue, and else the
// servers that are one setting away from that. A Redis that is down passes.
func (l Ledger) CheckEviction(ctx context.Context) (doubtful []queue.Eviction, err error) {
	evictions, _ := queue.Evictions(ctx, l.Redis)
	for _, e := range evictions {
		if e.TakesQueues() {
			return nil, fmt.Errorf("the Redis at %s has maxmemory-policy %s, and would evict queued buyers; set it to noeviction", e.Server, e.Policy)
		}
	}
	return evictions, nil
}
