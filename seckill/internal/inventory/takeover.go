package inventory

import (
	"context"
	"errors"
	"fmt"

	"github.com/poolwatch/poolwatch/seckill/internal/queue"
	"github.com/poolwatch/poolwatch/seckill/internal/store"
)

var (
	// ErrStray means that a product's queue is not in the Manager's Redis.
	ErrStray = errors.New("all instances must use the same Redis")
	// ErrInUse means that an instance has just reported the queue in good order.
	ErrInUse = errors.New("an instance is using its queue")
)

// mayReplace reports why the Manager may not take a product from its queue, if it
// may not. An empty Redis looks like the wrong one, so there must be a sign that
// the queue was here: its keys, its address, or that the caller has served the
// current epoch. An older one is no sign, since the queue may have moved since.
func (m Manager) mayReplace(row store.Product, served int64, found bool) error {
	const remedy = "if its Redis is gone for good, run poolwatch seckill abandon-queue"
	here := queue.Address(m.Redis)
	wasHere := found || served == row.Epoch || row.RedisAddress == here || row.RedisAddress == store.AnyRedis
	switch {
	case !row.HasQueue() || row.Source == 0:
		return nil
	case !wasHere && row.RedisAddress == "":
		return fmt.Errorf("nothing records where its queue is, or how many buyers it holds, and the Redis at %s has lost its data, or is another: %w; %s", here, ErrStray, remedy)
	case !wasHere:
		return fmt.Errorf("its queue is not in the Redis at %s but in the one at %s: %w; %s", here, row.RedisAddress, ErrStray, remedy)
	case row.InUse:
		return ErrInUse
	}
	return nil
}

// MayFallBack reports why a caller who cannot reach Redis may not leave the queue.
// served is the last epoch that it used through this Redis client, or 0.
func (m Manager) MayFallBack(row store.Product, served int64) error {
	err := m.mayReplace(row, served, false)
	switch {
	case errors.Is(err, ErrInUse):
		return fmt.Errorf("an instance may have reached its queue in the last %v", store.InUseSpan)
	case err != nil:
		return fmt.Errorf("nothing shows that its queue is in the Redis at %s, which does not answer", queue.Address(m.Redis))
	}
	return nil
}

// MayRebuild is MayFallBack for keys that are stale or missing.
func (m Manager) MayRebuild(ctx context.Context, row store.Product, served int64) error {
	here := queue.Address(m.Redis)
	found, primary, err := m.Source(row).Find(ctx)
	switch {
	case err != nil:
		return err
	case !primary:
		return fmt.Errorf("the Redis at %s is a replica: %w, and its primary", here, ErrStray)
	case found && served == row.Source:
		return nil // they came through a restart, a failover or a move
	}
	err = m.mayReplace(row, served, found)
	switch {
	case !errors.Is(err, ErrInUse):
		return err
	case found:
		return fmt.Errorf("%w, or was in the last %v; the Redis at %s has a copy, which takes over once none is", err, store.InUseSpan, here)
	}
	return fmt.Errorf("%w, or was in the last %v, and the Redis at %s does not have it: %w", err, store.InUseSpan, here, ErrStray)
}
