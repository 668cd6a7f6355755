package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/poolwatch/poolwatch/internal/model"
)

var (
	openSQL     = statement("open")
	productsSQL = statement("products")
	closeSQL    = statement("close")
	dropSQL     = statement("drop")
)

// Product is a stock row. Ended, Leased and Quiet go by the database's clock.
type Product struct {
	ID               string
	Stock, Remaining int64
	StartsAt, EndsAt time.Time // zero for no limit
	Mode             model.SaleMode
	Epoch, Revision  int64

	Ended, Leased, Quiet bool
}

// Open adds a product, and reports false if it was there already.
func (s *Store) Open(ctx context.Context, id string, stock int64, startsAt, endsAt time.Time) (bool, error) {
	tag, err := s.pool.Exec(ctx, openSQL, id, stock, nullIfZero(startsAt), nullIfZero(endsAt), model.MaxProducts)
	if err != nil || tag.RowsAffected() == 1 {
		return err == nil, err
	}
	if _, err = s.Product(ctx, id); errors.Is(err, ErrUnknownProduct) {
		err = fmt.Errorf("%d products are on sale, which is the limit; close one first", model.MaxProducts)
	}
	return false, err
}

func nullIfZero(t time.Time) pgtype.Timestamptz {
	return pgtype.Timestamptz{Time: t, Valid: !t.IsZero()}
}

// Product reads one stock row.
func (s *Store) Product(ctx context.Context, id string) (Product, error) {
	rows, _ := s.pool.Query(ctx, productsSQL, []string{id}, false)
	product, err := pgx.CollectOneRow(rows, scanProduct)
	if errors.Is(err, pgx.ErrNoRows) {
		err = ErrUnknownProduct
	}
	return product, err
}

// Live reads the products that are on sale or have a queue, and those named in
// also, oldest first.
func (s *Store) Live(ctx context.Context, also []string) ([]Product, error) {
	rows, _ := s.pool.Query(ctx, productsSQL, also, true)
	products, err := pgx.CollectRows(rows, scanProduct)
	return products, withPgBouncerHint(err)
}

func scanProduct(row pgx.CollectableRow) (Product, error) {
	var p Product
	var startsAt, endsAt pgtype.Timestamptz
	err := row.Scan(&p.ID, &p.Stock, &p.Remaining, &startsAt, &endsAt, &p.Mode, &p.Epoch, &p.Revision, &p.Ended, &p.Leased, &p.Quiet)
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
	err = s.pool.QueryRow(ctx, dropSQL, id).Scan(&dropped)
	return dropped, err
}

// update runs a statement on a stock row, and returns missed if it matched none.
func (s *Store) update(ctx context.Context, missed error, sql string, args ...any) error {
	tag, err := s.pool.Exec(ctx, sql, args...)
	if err == nil && tag.RowsAffected() == 0 {
		return missed
	}
	return err
}
