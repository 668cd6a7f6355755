package store

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/poolwatch/poolwatch/seckill/internal/route"
)

// Timeout bounds the wait for a connection and the statement together. It is
// long because giving up on a statement destroys its connection.
const Timeout = 30 * time.Second

// Order takes a unit for the buyer in sync mode, and returns the new order's id.
// It returns 0 if it wrote nothing; BuyerStates tells why. Ending ctx ends the
// wait for a connection, but not the statement. An ungated order goes straight to
// the pool, where it may exhaust it.
func (s *Store) Order(ctx context.Context, buyer Buyer, ungated bool) (id int64, err error) {
	waiting, stopWaiting := context.WithTimeout(route.Submit.Or(ctx), Timeout)
	defer stopWaiting()
	writing, stopWriting := context.WithTimeout(context.WithoutCancel(ctx), Timeout)
	defer stopWriting()
	order := func(conn *pgx.Conn) error {
		return s.write(writing, conn, nil, statement("order"), []any{buyer.Product, buyer.User}, &id)
	}
	if ungated {
		err = s.pool.AcquireFunc(waiting, func(conn *pgxpool.Conn) error { return order(conn.Conn()) })
	} else {
		err = s.onOrders(waiting, writing, order)
	}
	switch {
	case isSecondOrder(err):
		return 0, nil
	case err != nil:
		return 0, err // the id may have come before the commit failed
	}
	return id, nil
}

func isSecondOrder(err error) bool {
	answer, ok := errors.AsType[*pgconn.PgError](err)
	return ok && answer.Code == uniqueViolation && answer.ConstraintName == oneOrderEach
}

// OrderBatch writes an order for each reservation, all or none, and returns the
// new orders' ids by ticket. A buyer who had an order already is left out. It
// returns ErrFenced unless the stock row has the epoch and revision of seen.
func (s *Store) OrderBatch(ctx context.Context, seen Product, users []string, tickets []int64) (map[int64]int64, error) {
	return s.placeOrders(ctx, s.write, "order_batch", seen.ID, seen.Epoch, seen.Revision, users, tickets)
}

// writeFunc is write or writeOrdersLocked.
type writeFunc func(ctx context.Context, via sender, missed error, sql string, args []any, dest ...any) error

// skipSecondOrders is a quarter of a batch's cost, and only a batch that is written again
// needs it. So a statement is first tried without.
const skipSecondOrders = "ON CONFLICT (product_id, user_id) DO NOTHING"

func (s *Store) placeOrders(ctx context.Context, write writeFunc, name string, args ...any) (map[int64]int64, error) {
	ctx = route.Writer.Or(ctx)
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	var current bool
	var placed, ids []int64
	place := func(sql string) error {
		return s.onOrders(ctx, ctx, func(conn *pgx.Conn) error { return write(ctx, conn, nil, sql, args, &current, &placed, &ids) })
	}
	sql := statement(name)
	err := place(strings.Replace(sql, skipSecondOrders, "", 1))
	if isSecondOrder(err) {
		err = place(sql)
	}
	if err != nil || !current {
		return nil, cmp.Or(err, ErrFenced)
	}
	orders := make(map[int64]int64, len(ids))
	for i, id := range ids {
		orders[placed[i]] = id
	}
	return orders, nil
}
