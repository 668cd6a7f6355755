package store

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	// Lease is how long a claim on a stock row outlives its holder.
	Lease = 3 * time.Second
	// Quiet is how long units wait before they sell by a new route: twice as
	// long as an instance trusts what it last saw of the old one.
	Quiet = 500 * time.Millisecond
)

var (
	holdSyncSQL     = statement("hold_sync")
	beginRebuildSQL = statement("begin_rebuild")
	leaseRebuildSQL = statement("lease_rebuild")
	retireSQL       = statement("retire")
	reviseSQL       = statement("revise")
)

// HoldSync puts a product in sync mode, or keeps it there, for a Lease. Batches
// from its queue write nothing from now on.
func (s *Store) HoldSync(ctx context.Context, id string) error {
	return s.update(ctx, ErrUnknownProduct, holdSyncSQL, id, Lease.Seconds(), Quiet.Seconds())
}

// BeginRebuild puts a product in queue mode under a new epoch, and takes the
// lease. It returns ErrFenced if the row is leased or is no longer as seen.
func (s *Store) BeginRebuild(ctx context.Context, seen Product) (epoch int64, err error) {
	err = s.pool.QueryRow(ctx, beginRebuildSQL, seen.ID, string(seen.Mode), seen.Epoch, Lease.Seconds()).Scan(&epoch)
	if errors.Is(err, pgx.ErrNoRows) {
		err = ErrFenced
	}
	return epoch, err
}

// RenewRebuild extends the rebuilder's lease.
func (s *Store) RenewRebuild(ctx context.Context, id string, epoch int64) error {
	return s.update(ctx, ErrFenced, leaseRebuildSQL, id, epoch, Lease.Seconds())
}

// EndRebuild gives the rebuilder's lease up.
func (s *Store) EndRebuild(ctx context.Context, id string, epoch int64) error {
	return s.update(ctx, ErrFenced, leaseRebuildSQL, id, epoch, 0.0)
}

// Retire records that an ended sale has nothing left in Redis.
func (s *Store) Retire(ctx context.Context, id string, epoch int64) error {
	return s.update(ctx, ErrFenced, retireSQL, id, epoch)
}

// Revise fences every batch that has been read from the queue so far.
func (s *Store) Revise(ctx context.Context, id string, epoch int64) error {
	return s.update(ctx, ErrFenced, reviseSQL, id, epoch)
}
