package pgxwatch_test

import (
	"context"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/poolwatch/poolwatch/internal/lab/conformance"
	"github.com/poolwatch/poolwatch/poolwatch/pgxwatch"
)

func countGuests(ctx context.Context, pool *pgxpool.Pool) error {
	waiting, stop := context.WithTimeout(ctx, time.Second)
	defer stop()
	conn, err := pool.Acquire(waiting)
	if err != nil {
		return err
	}
	defer conn.Release()
	_, err = conn.Exec(ctx, conformance.Query)
	return err
}

func TestTheFeedConforms(t *testing.T) {
	cfg := configure(t, "")
	cfg.MaxConns = conformance.Size
	w, feed := conformance.Watcher(t)
	pool, err := pgxwatch.NewPool(t.Context(), w, "orders", cfg)
	if err != nil {
		t.Fatal(err)
	}
	defer pool.Close()
	s := conformance.OnPostgres(t, cfg.ConnString())
	s.Feed, s.Function, s.Use = feed, "countGuests", func() error { return countGuests(t.Context(), pool) }
	conformance.Run(t, s)
}
