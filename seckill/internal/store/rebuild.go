package store

import (
	"context"
	"time"
)

// BeginRebuild puts a product in queue mode under a new epoch, in the Redis at
// that address, and takes the lease. It returns ErrFenced if the row is leased or is no
// longer as seen.
func (s *Store) BeginRebuild(ctx context.Context, seen Product, address string) (epoch int64, err error) {
	args := []any{seen.ID, string(seen.Mode), seen.Epoch, seen.Revision, Lease.Seconds(), seen.Source, address}
	err = s.write(ctx, s.pool, ErrFenced, statement("begin_rebuild"), args, &epoch)
	return epoch, err
}

// LeaseRebuild makes the rebuilder's lease end after span. With 0 it gives up, and
// the queue stays in the keys that had it.
func (s *Store) LeaseRebuild(ctx context.Context, id string, epoch int64, span time.Duration) error {
	return s.update(ctx, ErrFenced, "lease", id, epoch, span.Seconds(), "queue")
}

// Rebuilt is what a rebuild found, and what it made of that.
type Rebuilt struct {
	// FoundTicket is the last that the old keys had issued, or -1 if they were not whole.
	FoundTicket int64
	// Winners have orders. Of the other buyers in the old keys, Carried keep their
	// units, and none was left for Dropped.
	Winners, Carried, Dropped int64
	// Ticket is the last that the new keys count as issued.
	Ticket int64
}

// FinishRebuild makes the keys of epoch the product's queue, and gives the lease up.
func (s *Store) FinishRebuild(ctx context.Context, seen Product, epoch int64, r Rebuilt) error {
	return s.update(ctx, ErrFenced, "finish_rebuild", seen.ID, epoch, seen.Source,
		r.Ticket, r.Winners+r.Carried, r.FoundTicket, r.Winners, r.Carried+r.Dropped, r.Dropped, seen.Broker)
}
