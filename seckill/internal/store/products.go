package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/poolwatch/poolwatch/internal/frame"
)

var (
	openSQL     = statement("open")
	productsSQL = statement("products")
	closeSQL    = statement("close")
	dropSQL     = statement("drop")
)

// Product is a stock row. Ended, Leased, Quiet and Vouched go by the database's clock.
type Product struct {
	ID               string
	Stock, Remaining int64
	StartsAt, EndsAt time.Time // zero for no limit
	Mode             frame.SaleMode
	Epoch, Revision  int64

	Ended, Leased, Quiet bool

	// Source is the epoch whose keys have the queue, or 0 if none has. It is Epoch,
	// except while Building: until a rebuild finishes, nobody may use its keys.
	Source   int64
	Building bool
	// Home is the address of the Redis that has the keys, if that is known.
	Home string
	// Vouched is set while an instance reports that it uses them.
	Vouched bool
}

// HasQueue reports whether Redis may hold buyers of the product. In sync mode it
// may after a fall back.
func (p Product) HasQueue() bool {
	return p.Mode == frame.ModeQueue || p.Source != 0 && p.Home != ""
}

// Open adds a product, and reports false if it was there already.
func (s *Store) Open(ctx context.Context, id string, stock int64, startsAt, endsAt time.Time) (bool, error) {
	n, err := s.write(ctx, s.pool, openSQL, []any{id, stock, nullIfZero(startsAt), nullIfZero(endsAt), frame.MaxProducts})
	if err != nil || n == 1 {
		return err == nil, err
	}
	if _, err = s.Product(ctx, id); errors.Is(err, ErrUnknownProduct) {
		err = fmt.Errorf("%d products are on sale, which is the limit; close one first", frame.MaxProducts)
	}
	return false, err
}

func nullIfZero(t time.Time) pgtype.Timestamptz {
	return pgtype.Timestamptz{Time: t, Valid: !t.IsZero()}
}

// Product reads one stock row.
func (s *Store) Product(ctx context.Context, id string) (Product, error) {
	rows, _ := s.pool.Query(ctx, productsSQL, []string{id}, false, VouchSpan.Seconds())
	product, err := pgx.CollectOneRow(rows, scanProduct)
	if errors.Is(err, pgx.ErrNoRows) {
		err = ErrUnknownProduct
	}
	return product, err
}

// Live reads the products that are on sale or have a queue, and those named in
// also, oldest first.
func (s *Store) Live(ctx context.Context, also []string) ([]Product, error) {
	rows, _ := s.pool.Query(ctx, productsSQL, also, true, VouchSpan.Seconds())
	products, err := pgx.CollectRows(rows, scanProduct)
	return products, withPgBouncerHint(err)
}

func scanProduct(row pgx.CollectableRow) (Product, error) {
	var p Product
	var startsAt, endsAt pgtype.Timestamptz
	err := row.Scan(&p.ID, &p.Stock, &p.Remaining, &startsAt, &endsAt, &p.Mode, &p.Epoch, &p.Revision,
		&p.Ended, &p.Leased, &p.Quiet, &p.Source, &p.Building, &p.Home, &p.Vouched)
	p.StartsAt, p.EndsAt = startsAt.Time, endsAt.Time
	return p, err
}

// Close ends a product's sale now, unless it ended earlier.
func (s *Store) Close(ctx context.Context, id string) error {
	return s.update(ctx, ErrUnknownProduct, closeSQL, id)
}

// Drop deletes a product with its orders, and reports false unless its sale had
// ended and its queue was gone.
func (s *Store) Drop(ctx context.Context, id string) (dropped bool, err error) {
	var n int64
	err = s.onOrders(ctx, func(conn *pgx.Conn) error {
		n, err = s.write(ctx, conn, dropSQL, []any{id})
		return err
	})
	return err == nil && n == 1, err
}
