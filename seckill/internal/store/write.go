package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/poolwatch/poolwatch/seckill/internal/route"
)

// The statements wait for the stock row and then use its newest version, which a
// stricter default isolation would answer with a serialization failure. This
// lasts for one transaction, so it works behind PgBouncer and leaves a shared
// pool as it was; SET TRANSACTION would log a warning outside BEGIN.
const readCommitted = "SET transaction_isolation = 'read committed'"

const (
	readOnly = "25006"
	// redialEvery keeps a server that stays read-only from a storm of dials.
	redialEvery = 2 * time.Second
)

// sender is a pool or one of its connections.
type sender interface {
	SendBatch(context.Context, *pgx.Batch) pgx.BatchResults
}

// write runs and commits a statement, in one round trip, and scans its last row
// into dest. It returns missed if the statement changed or returned no row.
func (s *Store) write(ctx context.Context, via sender, missed error, sql string, args []any, dest ...any) error {
	var batch pgx.Batch
	batch.Queue(readCommitted)
	return s.send(ctx, via, &batch, missed, sql, args, dest)
}

// writeLocked is write for a statement whose first argument is a product. It starts
// only once it has the stock row's lock, and so sees all that came before.
func (s *Store) writeLocked(ctx context.Context, via sender, missed error, sql string, args []any, dest ...any) error {
	var batch pgx.Batch
	batch.Queue(readCommitted)
	batch.Queue(statement("lock"), args[0])
	return s.send(ctx, via, &batch, missed, sql, args, dest)
}

// writeOrdersLocked is writeLocked for a statement that inserts orders. It waits for their table
// before it takes the stock row, so that a lock on that holds up no rebuild and no close.
func (s *Store) writeOrdersLocked(ctx context.Context, via sender, missed error, sql string, args []any, dest ...any) error {
	var batch pgx.Batch
	batch.Queue(readCommitted)
	batch.Queue(statement("await_orders"))
	batch.Queue(statement("lock"), args[0])
	return s.send(ctx, via, &batch, missed, sql, args, dest)
}

func (s *Store) send(ctx context.Context, via sender, batch *pgx.Batch, missed error, sql string, args, dest []any) error {
	var tag pgconn.CommandTag
	batch.Queue(sql, args...).Query(func(rows pgx.Rows) (err error) {
		tag, err = pgx.ForEachRow(rows, dest, func() error { return nil })
		return err
	})
	err := via.SendBatch(ctx, batch).Close()
	if hasCode(err, readOnly) {
		// These sessions may stay read-only for good, where new ones would reach the new primary.
		s.redial.Do(s.pool.Reset)
	}
	if err == nil && tag.RowsAffected() == 0 {
		return missed
	}
	return withPgBouncerHint(err)
}

func (s *Store) update(ctx context.Context, missed error, name string, args ...any) error {
	return s.write(route.Upkeep.Or(ctx), s.pool, missed, statement(name), args)
}
