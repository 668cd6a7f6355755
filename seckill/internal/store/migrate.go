package store

import (
	"context"
	"embed"
	"fmt"
	"io/fs"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"golang.org/x/time/rate"

	"github.com/poolwatch/poolwatch/seckill/internal/route"
)

//go:embed migrations/*.sql
var migrations embed.FS

// Instances that start together race to migrate, since PgBouncer rules out a
// session lock. A migration is one transaction: the loser waits for the winner,
// fails on what now exists, and finds nothing left to do at its next attempt.
const migrationAttempts = 5

var alreadyExists = []string{uniqueViolation, "42P07", "42701", "42710"}

// New brings the schema up to date and returns the store.
func New(ctx context.Context, pool *pgxpool.Pool) (*Store, error) {
	ctx = route.Setup.Or(ctx)
	err := migrate(ctx, pool)
	for attempt := 1; attempt < migrationAttempts && hasCode(err, alreadyExists...); attempt++ {
		err = migrate(ctx, pool)
	}
	if err != nil {
		return nil, fmt.Errorf("prepare the sale's tables: %w", withPgBouncerHint(err))
	}
	s := &Store{pool: pool, redial: rate.Sometimes{Interval: redialEvery}}
	s.otherConns = make(chan struct{}, pool.Stat().MaxConns()-1)
	s.lastConn = make(chan struct{}, 1)
	_ = s.IndexBuyers(ctx) // a running sale tries again, and says why it cannot
	return s, nil
}

// IndexBuyers makes the index for LatestOrders, unless it exists. It is no
// migration, because an instance must start while the orders are locked.
func (s *Store) IndexBuyers(ctx context.Context) error {
	return s.update(ctx, nil, "index_buyers")
}

func migrate(ctx context.Context, pool *pgxpool.Pool) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	db := stdlib.OpenDBFromPool(pool)
	defer db.Close()
	provider, err := goose.NewProvider(goose.DialectPostgres, db, files,
		goose.WithTableName("seckill_schema_version"), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	if _, err := provider.Up(ctx); err != nil {
		return err
	}
	current, known, err := provider.GetVersions(ctx)
	if err == nil && current > known {
		return fmt.Errorf("they have version %d and this program knows %d; upgrade it", current, known)
	}
	return err
}

func withPgBouncerHint(err error) error {
	if hasCode(err, "42P05", "26000") {
		return fmt.Errorf("%w; behind PgBouncer, add default_query_exec_mode=exec to the connection string", err)
	}
	return err
}
