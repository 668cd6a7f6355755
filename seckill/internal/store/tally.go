package store

import (
	"cmp"
	"context"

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
func (s *Store) Tally(ctx context.Context, id string, delivered int64, unsettled []string) (Tally, error) {
	rows, err := readOrders[Tally](ctx, s, tallySQL, id, delivered, unsettled)
	if len(rows) == 0 {
		return Tally{}, cmp.Or(err, ErrUnknownProduct)
	}
	return rows[0], nil
}

// Recount sets the units remaining from the orders. It counts in a statement
// that starts after it has the lock, so that it misses no order.
func (s *Store) Recount(ctx context.Context, id string) error {
	return s.onOrders(ctx, func(conn *pgx.Conn) error {
		var batch pgx.Batch
		batch.Queue(readCommitted)
		batch.Queue(lockSQL, id)
		batch.Queue(recountSQL, id)
		return conn.SendBatch(ctx, &batch).Close()
	})
}
