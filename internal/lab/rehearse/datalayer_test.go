package rehearse

import (
	"context"
	"database/sql"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"gorm.io/gorm"
)

// The data layer of a generated service, on each library. A statement has at most one argument, written "?".

// querier is a pool, a connection or a transaction.
type querier interface {
	exec(ctx context.Context, statement string, args ...any) error
	query(ctx context.Context, statement string, args ...any) (result, error)
}

type result interface {
	Next() bool
	Err() error
	Close()
}

type dataLayer interface {
	querier
	begin(context.Context) (held, error)
	acquire(context.Context) (held, error)
}

// held is a connection, or a transaction.
type held struct {
	querier
	commit  func() error
	release func()
}

func numbered(statement string) string { return strings.Replace(statement, "?", "$1", 1) }

type pgxQuerier struct {
	on interface {
		Exec(context.Context, string, ...any) (pgconn.CommandTag, error)
		Query(context.Context, string, ...any) (pgx.Rows, error)
	}
}

func (q pgxQuerier) exec(ctx context.Context, statement string, args ...any) error {
	_, err := q.on.Exec(ctx, numbered(statement), args...)
	return err
}

func (q pgxQuerier) query(ctx context.Context, statement string, args ...any) (result, error) {
	return q.on.Query(ctx, numbered(statement), args...)
}

type pgxLayer struct {
	pgxQuerier
	pool *pgxpool.Pool
}

func (l pgxLayer) begin(ctx context.Context) (held, error) {
	tx, err := l.pool.Begin(ctx)
	return held{pgxQuerier{tx}, func() error { return tx.Commit(ctx) }, func() { _ = tx.Rollback(context.WithoutCancel(ctx)) }}, err
}

func (l pgxLayer) acquire(ctx context.Context) (held, error) {
	conn, err := l.pool.Acquire(ctx)
	return held{querier: pgxQuerier{conn}, release: conn.Release}, err
}

type sqlRows struct{ *sql.Rows }

func (r sqlRows) Close() { _ = r.Rows.Close() }

type sqlQuerier struct {
	on       gorm.ConnPool
	postgres bool
}

func (q sqlQuerier) spell(statement string) string {
	if q.postgres {
		return numbered(statement)
	}
	return statement
}

func (q sqlQuerier) exec(ctx context.Context, statement string, args ...any) error {
	_, err := q.on.ExecContext(ctx, q.spell(statement), args...)
	return err
}

func (q sqlQuerier) query(ctx context.Context, statement string, args ...any) (result, error) {
	rows, err := q.on.QueryContext(ctx, q.spell(statement), args...) //nolint:rowserrcheck // its caller does
	return sqlRows{rows}, err
}

type sqlLayer struct {
	sqlQuerier
	db *sql.DB
}

func (l sqlLayer) begin(ctx context.Context) (held, error) {
	tx, err := l.db.BeginTx(ctx, nil)
	return held{sqlQuerier{tx, l.postgres}, tx.Commit, func() { _ = tx.Rollback() }}, err
}

func (l sqlLayer) acquire(ctx context.Context) (held, error) {
	conn, err := l.db.Conn(ctx)
	return held{querier: sqlQuerier{conn, l.postgres}, release: func() { _ = conn.Close() }}, err
}

type gormLayer struct{ orm *gorm.DB }

func (l gormLayer) exec(ctx context.Context, statement string, args ...any) error {
	return l.orm.WithContext(ctx).Exec(statement, args...).Error
}

func (l gormLayer) query(ctx context.Context, statement string, args ...any) (result, error) {
	rows, err := l.orm.WithContext(ctx).Raw(statement, args...).Rows() //nolint:rowserrcheck // its caller does
	return sqlRows{rows}, err
}

func (l gormLayer) begin(ctx context.Context) (held, error) {
	tx := l.orm.WithContext(ctx).Begin()
	return held{gormLayer{tx}, func() error { return tx.Commit().Error }, func() { tx.Rollback() }}, tx.Error
}

func (l gormLayer) acquire(ctx context.Context) (held, error) {
	conn, err := l.orm.ConnPool.(*sql.DB).Conn(ctx)
	pinned := l.orm.WithContext(ctx)
	pinned.Statement.ConnPool = conn
	return held{querier: gormLayer{pinned}, release: func() { _ = conn.Close() }}, err
}
