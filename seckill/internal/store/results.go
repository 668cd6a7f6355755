package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/poolwatch/poolwatch/seckill/internal/route"
)

// MaxClaimedRows bounds a claim of many small rows.
const MaxClaimedRows = 500

// Results is one row of the outbox.
type Results struct {
	Row             int64
	Product, Status string
	// IDs are of orders, or else of failures, and then each has a reason.
	IDs            []int64
	Users, Reasons []string
	At             time.Time
}

// ClaimResults returns about limit of a broker's oldest results, and keeps them
// from other instances for span.
func (s *Store) ClaimResults(ctx context.Context, broker string, limit int, span time.Duration) (claimed []Results, err error) {
	ctx, cancel := context.WithTimeout(route.Results.Or(ctx), Timeout)
	defer cancel()
	var batch pgx.Batch
	batch.Queue(readCommitted)
	batch.Queue(statement("claim_results"), broker, span.Seconds(), limit, MaxClaimedRows).Query(func(rows pgx.Rows) (err error) {
		claimed, err = pgx.CollectRows(rows, pgx.RowToStructByPos[Results])
		return err
	})
	err = s.pool.SendBatch(ctx, &batch).Close()
	return claimed, err
}

// DeleteResults takes published results out of the outbox.
func (s *Store) DeleteResults(ctx context.Context, published []Results) error {
	ctx, cancel := context.WithTimeout(route.Results.Or(ctx), Timeout)
	defer cancel()
	rows := make([]int64, len(published))
	for i, r := range published {
		rows[i] = r.Row
	}
	return s.update(ctx, nil, "delete_results", rows)
}

// Waiting is the results that are not yet published.
type Waiting struct {
	Results int64
	Oldest  time.Duration
}

// WaitingForBroker counts those that a broker is to get.
func (s *Store) WaitingForBroker(ctx context.Context, broker string) (Waiting, error) {
	return s.waiting(route.Results.Or(ctx), broker, "")
}

// WaitingOfProduct counts those of a product.
func (s *Store) WaitingOfProduct(ctx context.Context, product string) (Waiting, error) {
	return s.waiting(ctx, "", product)
}

func (s *Store) waiting(ctx context.Context, broker, product string) (w Waiting, err error) {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	var seconds float64
	err = s.pool.QueryRow(ctx, statement("waiting_results"), broker, product).Scan(&w.Results, &seconds)
	w.Oldest = time.Duration(max(0, seconds) * float64(time.Second))
	return w, err
}
