package localtest

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/poolwatch/poolwatch/internal/lab/local"
)

// sharedConnections leaves room for the pools of parallel tests.
const sharedConnections = 300

// The shared server is never closed: like any private server, it goes when the
// test binary does, so a package needs no TestMain.
var (
	sharedPostgres = sync.OnceValues(func() (*local.Postgres, error) {
		return local.StartPostgres(context.Background(), local.PostgresOptions{MaxConnections: sharedConnections})
	})
	databases atomic.Int64
)

// Database returns the DSN of a new, empty database on a server that the
// package's tests share, and drops it when the test ends. "&name=value" can be
// appended. One goroutine waits on that server for good; goleak should ignore
// the function os/exec.(*Cmd).Wait.
func Database(tb testing.TB) string {
	tb.Helper()
	server, err := sharedPostgres()
	if err != nil {
		tb.Fatal(err)
	}
	name := fmt.Sprintf("test_%d", databases.Add(1))
	Exec(tb, server.DSN(), "CREATE DATABASE "+name)
	tb.Cleanup(func() { Exec(tb, server.DSN(), "DROP DATABASE "+name+" WITH (FORCE)") })
	return server.DatabaseDSN(name)
}

// Exec runs SQL on a PostgreSQL connection of its own.
func Exec(tb testing.TB, dsn, sql string, args ...any) {
	tb.Helper()
	// The test's own context has ended by the time that clean-ups run.
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	conn, err := pgx.Connect(ctx, dsn)
	if err != nil {
		tb.Fatal(err)
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, sql, args...); err != nil {
		tb.Fatalf("%s: %v", sql, err)
	}
}
