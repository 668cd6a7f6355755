package store

import "context"

var (
	beginRebuildSQL  = statement("begin_rebuild")
	leaseRebuildSQL  = statement("lease_rebuild")
	finishRebuildSQL = statement("finish_rebuild")
)

// BeginRebuild puts a product in queue mode under a new epoch, in the Redis at
// home, and takes the lease. It returns ErrFenced if the row is leased or is no
// longer as seen.
func (s *Store) BeginRebuild(ctx context.Context, seen Product, home string) (epoch int64, err error) {
	args := []any{seen.ID, string(seen.Mode), seen.Epoch, seen.Revision, Lease.Seconds(), seen.Source, home}
	n, err := s.write(ctx, s.pool, beginRebuildSQL, args, &epoch)
	if err == nil && n == 0 {
		err = ErrFenced
	}
	return epoch, err
}

// RenewRebuild extends the rebuilder's lease.
func (s *Store) RenewRebuild(ctx context.Context, id string, epoch int64) error {
	return s.update(ctx, ErrFenced, leaseRebuildSQL, id, epoch, Lease.Seconds())
}

// AbortRebuild gives the lease up. The queue stays in the keys that had it.
func (s *Store) AbortRebuild(ctx context.Context, id string, epoch int64) error {
	return s.update(ctx, ErrFenced, leaseRebuildSQL, id, epoch, 0.0)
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
	return s.update(ctx, ErrFenced, finishRebuildSQL, seen.ID, epoch, seen.Source,
		r.Ticket, r.Winners+r.Carried, r.FoundTicket, r.Winners, r.Carried+r.Dropped, r.Dropped)
}
