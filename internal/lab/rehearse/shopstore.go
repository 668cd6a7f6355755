package rehearse

import (
	"context"
	_ "embed"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

//go:embed shop.sql
var shopTables string

// These are as in shop.sql.
const (
	shopProducts   = 5000
	shopCategories = 20
	shopCustomers  = 1000
)

// shopStore is the data layer that all the shop's routes go through, so that none is told by its call site.
type shopStore struct{ pool *pgxpool.Pool }

// each calls handle for every row of a query, with the result still open.
func (s shopStore) each(ctx context.Context, handle func(), statement string, args ...any) error {
	rows, _ := s.pool.Query(ctx, statement, args...)
	defer rows.Close()
	for rows.Next() {
		handle()
	}
	return rows.Err()
}

func (s shopStore) read(ctx context.Context, statement string, args ...any) error {
	return s.each(ctx, func() {}, statement, args...)
}

func (s shopStore) transact(ctx context.Context, work func(pgx.Tx) error) error {
	return pgx.BeginFunc(ctx, s.pool, work)
}
