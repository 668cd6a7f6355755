package store

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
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

// write runs and commits a statement, in one round trip, and returns how many
// rows it changed or returned. It scans the last of them into dest.
func (s *Store) write(ctx context.Context, via sender, sql string, args []any, dest ...any) (n int64, err error) {
	var batch pgx.Batch
	batch.Queue(readCommitted)
	batch.Queue(sql, args...).Query(func(rows pgx.Rows) error {
		tag, err := pgx.ForEachRow(rows, dest, func() error { return nil })
		n = tag.RowsAffected()
		return err
	})
	err = via.SendBatch(ctx, &batch).Close()
	if answer, ok := errors.AsType[*pgconn.PgError](err); ok && answer.Code == readOnly {
		// These sessions may stay read-only for good, where new ones would reach the new primary.
		s.redial.Do(s.pool.Reset)
	}
	return n, withPgBouncerHint(err)
}

// update runs a statement on a stock row, and returns missed if it matched none.
func (s *Store) update(ctx context.Context, missed error, sql string, args ...any) error {
	n, err := s.write(ctx, s.pool, sql, args)
	if err == nil && n == 0 {
		return missed
	}
	return err
}
