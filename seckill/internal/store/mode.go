package store

import (
	"context"
	"time"

	"github.com/poolwatch/poolwatch/seckill/internal/route"
)

const (
	// Lease is how long a claim on a stock row outlives its holder.
	Lease = 3 * time.Second
	// Quiet is how long units wait before they sell by a new route: twice as
	// long as an instance trusts what it last saw of the old one.
	Quiet = 500 * time.Millisecond
)

// HoldSync keeps a product in sync mode for a Lease. It returns ErrFenced if the
// product has been given a queue.
func (s *Store) HoldSync(ctx context.Context, seen Product) error {
	return s.update(ctx, ErrFenced, "lease", seen.ID, seen.Epoch, Lease.Seconds(), "sync")
}

// HoldIdle is HoldSync for all of the products that no order has locked just now.
func (s *Store) HoldIdle(ctx context.Context, seen []*Product) error {
	ids, epochs := make([]string, len(seen)), make([]int64, len(seen))
	for i, p := range seen {
		ids[i], epochs[i] = p.ID, p.Epoch
	}
	return s.update(ctx, nil, "hold_idle", ids, epochs, Lease.Seconds())
}

// FallBack puts a product in sync mode for a Lease, and leaves its queue, in the
// Redis at that address, for a rebuild to carry over. Its batches write nothing from now on.
func (s *Store) FallBack(ctx context.Context, seen Product, address string) error {
	return s.update(ctx, ErrFenced, "fall_back", seen.ID, seen.Epoch, seen.Revision, seen.Source, address, Lease.Seconds(), Quiet.Seconds())
}

// SwitchToSync puts a product whose queue is empty and sealed in sync mode, for a Lease.
func (s *Store) SwitchToSync(ctx context.Context, seen Product) error {
	return s.leaveQueue(ctx, seen, false, Lease, Quiet)
}

// Retire records that an ended sale has nothing left in Redis.
func (s *Store) Retire(ctx context.Context, seen Product) error {
	return s.leaveQueue(ctx, seen, false, 0, 0)
}

// Abandon puts a product in sync mode, and counts whoever is in its queue as lost.
func (s *Store) Abandon(ctx context.Context, seen Product) error {
	ctx = route.Admin.Or(ctx)
	return s.leaveQueue(ctx, seen, true, 0, Quiet)
}

func (s *Store) leaveQueue(ctx context.Context, seen Product, lost bool, lease, quiet time.Duration) error {
	return s.update(ctx, ErrFenced, "leave_queue", seen.ID, seen.Epoch, seen.Revision, seen.Source, lost, lease.Seconds(), quiet.Seconds())
}

// Revise fences every batch that has been read from the queue so far.
func (s *Store) Revise(ctx context.Context, id string, epoch int64) error {
	ctx = route.Admin.Or(ctx)
	return s.update(ctx, ErrFenced, "revise", id, epoch)
}
