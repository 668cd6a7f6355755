package store

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/poolwatch/poolwatch/internal/frame"
)

var (
	tallySQL   = statement("tally")
	lockSQL    = statement("lock")
	recountSQL = statement("recount")
)

// Tally is a stock row and a count of its orders, from one snapshot.
type Tally struct {
	Stock, Remaining int64
	Mode             frame.SaleMode
	Epoch            int64
	Orders           int64
	// Settled leaves out the orders whose reservations Redis still counted.
	Settled int64
}

// Tally counts a product's orders. Redis still counted the reservations after
// ticket delivered, and those of the users in unsettled.
func (s *Store) Tally(ctx context.Context, id string, delivered int64, unsettled []string) (t Tally, err error) {
	err = s.pool.QueryRow(ctx, tallySQL, id, delivered, unsettled).
		Scan(&t.Stock, &t.Remaining, &t.Mode, &t.Epoch, &t.Orders, &t.Settled)
	if errors.Is(err, pgx.ErrNoRows) {
		err = ErrUnknownProduct
	}
	return t, err
}

// Recount sets the units remaining from the orders. It counts in a statement
// that starts after it has the lock, so that it misses no order.
func (s *Store) Recount(ctx context.Context, id string) error {
	return pgx.BeginTxFunc(ctx, s.pool, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, lockSQL, id); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, recountSQL, id)
		return err
	})
}
