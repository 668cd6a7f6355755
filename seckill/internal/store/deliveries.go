package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/poolwatch/poolwatch/seckill/internal/route"
)

// Origin is where a message came from: a queue, through a broker.
type Origin struct {
	Queue
	Broker string
}

// OrderDelivered is OrderBatch for reservations that came through a broker, and
// writes their results too. One that has failed is left out. It returns ErrFenced
// if the origin's messages no longer count.
func (s *Store) OrderDelivered(ctx context.Context, from Origin, users []string, tickets []int64) (map[int64]int64, error) {
	return s.placeOrders(ctx, s.writeOrdersLocked, "order_delivered", from.Product, from.Epoch, from.Broker, users, tickets)
}

// FailDelivered makes reservations dead letters, with their results, and counts
// those that were not already. It is fenced as OrderDelivered is.
func (s *Store) FailDelivered(ctx context.Context, from Origin, users []string, tickets []int64, reasons []string) (failed int, err error) {
	err = s.behindStockRow(ctx, "fail_delivered", []any{from.Product, from.Epoch, from.Broker, users, tickets, reasons}, &failed)
	return failed, err
}

// CatchUp records that the marker of an epoch's rebuild has come through the broker.
// It returns ErrFenced if that rebuild has been overtaken.
func (s *Store) CatchUp(ctx context.Context, marker Origin) error {
	return s.behindStockRow(ctx, "catch_up", []any{marker.Product, marker.Epoch, marker.Broker})
}

// behindStockRow is for a statement that may wait as long as a batch of orders does.
func (s *Store) behindStockRow(ctx context.Context, name string, args []any, dest ...any) error {
	ctx, cancel := context.WithTimeout(route.Writer.Or(ctx), Timeout)
	defer cancel()
	return s.onOrders(ctx, ctx, func(conn *pgx.Conn) error { return s.writeLocked(ctx, conn, ErrFenced, statement(name), args, dest...) })
}

// FailedTickets returns the reason for each of a queue's tickets that has failed.
func (s *Store) FailedTickets(ctx context.Context, q Queue, tickets []int64) (map[int64]string, error) {
	ctx, cancel := context.WithTimeout(route.Writer.Or(ctx), Timeout)
	defer cancel()
	var ticket int64
	var reason string
	reasons := map[int64]string{}
	rows, _ := s.pool.Query(ctx, statement("failed_tickets"), q.Product, q.Epoch, tickets)
	_, err := pgx.ForEachRow(rows, []any{&ticket, &reason}, func() error { reasons[ticket] = reason; return nil })
	return reasons, err
}

// Failure is a dead letter as PostgreSQL keeps it. Its buyer may have an order since.
type Failure struct {
	User          string
	Epoch, Ticket int64
	Reason        string
	At            time.Time
	Refunded      bool
}

// Failures returns the last failure of each of a product's buyers.
func (s *Store) Failures(ctx context.Context, product string) ([]Failure, error) {
	rows, _ := s.pool.Query(ctx, statement("failures"), product)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Failure])
}

// KeepLetters records those of the dead letters that have no failure yet, with their results.
func (s *Store) KeepLetters(ctx context.Context, seen Product, users, reasons []string) error {
	return s.update(ctx, nil, "keep_letters", seen.ID, seen.Broker, users, reasons)
}

// Refund marks the users' failures as refunded, with their results.
func (s *Store) Refund(ctx context.Context, seen Product, users []string) error {
	return s.update(route.Admin.Or(ctx), nil, "refund", seen.ID, seen.Broker, users)
}
