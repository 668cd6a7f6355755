package store

import (
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// beginBrief is a round trip of its own, because preparing a statement waits for locks
// too. An instance that freezes before its COMMIT must not keep the stock row locked.
const beginBrief = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = '100ms'; SET LOCAL idle_in_transaction_session_timeout = '2s'"

// onOrders runs statements that use the orders table. However many wait for a lock
// on it, the stock rows and the queues' progress must get their turn at the pool. So
// they may wait on all but one of its connections, and give the last back every 100 ms.
// Ending waiting ends the wait for a connection; running is for the statements.
func (s *Store) onOrders(waiting, running context.Context, run func(*pgx.Conn) error) error {
	brief := func(conn *pgx.Conn) error {
		return pgx.BeginTxFunc(running, conn, pgx.TxOptions{BeginQuery: beginBrief}, func(pgx.Tx) error { return run(conn) })
	}
	for {
		// The last connection costs two more round trips, so any other comes first.
		select {
		case s.otherConns <- struct{}{}:
			return s.withConn(waiting, s.otherConns, run)
		default:
		}
		select {
		case s.otherConns <- struct{}{}:
			return s.withConn(waiting, s.otherConns, run)
		case s.lastConn <- struct{}{}:
			if err := s.withConn(waiting, s.lastConn, brief); !hasCode(err, lockTimeout) {
				return err
			}
		case <-waiting.Done():
			return waiting.Err()
		}
	}
}

// withConn calls run with a connection, and then takes the caller's token out of tokens.
func (s *Store) withConn(ctx context.Context, tokens <-chan struct{}, run func(*pgx.Conn) error) error {
	defer func() { <-tokens }()
	return s.pool.AcquireFunc(ctx, func(conn *pgxpool.Conn) error { return run(conn.Conn()) })
}

// hasCode reports whether err is PostgreSQL's answer, with one of the SQLSTATEs.
func hasCode(err error, codes ...string) bool {
	answer, ok := errors.AsType[*pgconn.PgError](err)
	return ok && slices.Contains(codes, answer.Code)
}

// readOrders returns the rows of a query that uses the orders table.
func readOrders[Row any](ctx context.Context, s *Store, name string, args ...any) (all []Row, err error) {
	err = s.onOrders(ctx, ctx, func(conn *pgx.Conn) error {
		rows, _ := conn.Query(ctx, statement(name), args...)
		all, err = pgx.CollectRows(rows, pgx.RowToStructByPos[Row])
		return err
	})
	return all, err
}
