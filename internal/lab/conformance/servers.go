package conformance

import (
	"database/sql"
	"net/http/httptest"
	"testing"

	_ "github.com/go-sql-driver/mysql" // for the suite's own connection
	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/poolwatch/poolwatch/poolwatch"
)

// Watcher returns one for a Go probe, and the address of its feed.
func Watcher(t *testing.T) (w *poolwatch.Watcher, feed string) {
	w = poolwatch.New(poolwatch.Options{FeedToken: Token})
	t.Cleanup(w.Close)
	server := httptest.NewServer(w.Handler())
	t.Cleanup(server.Close)
	return w, server.URL + "/poolwatch/feed"
}

// Query is what a subject of a database runs. It waits while its table is locked.
const Query = "SELECT count(*) FROM turnstile WHERE password = '" + Secret + "'"

// OnPostgres returns what the server gives to a subject. The caller adds the rest.
func OnPostgres(t *testing.T, dsn string) Subject {
	return onDatabase(t, "pgx", dsn, []string{"BEGIN", "LOCK TABLE turnstile"}, "COMMIT",
		"SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND query LIKE 'SELECT count%'")
}

// OnMySQL is OnPostgres for MySQL and MariaDB.
func OnMySQL(t *testing.T, dsn string) Subject {
	return onDatabase(t, "mysql", dsn, []string{"LOCK TABLES turnstile WRITE"}, "UNLOCK TABLES",
		"SELECT id FROM information_schema.processlist WHERE info LIKE 'SELECT count%'")
}

func onDatabase(t *testing.T, driver, dsn string, lock []string, unlock, sessions string) Subject {
	db := must(sql.Open(driver, dsn))(t)
	t.Cleanup(func() { _ = db.Close() })
	must(db.Exec("CREATE TABLE IF NOT EXISTS turnstile (password text)"))(t)
	return Subject{
		Statement: "FROM turnstile WHERE password = ?",
		Block: func() func() {
			conn := must(db.Conn(t.Context()))(t)
			for _, statement := range lock {
				must(conn.ExecContext(t.Context(), statement))(t)
			}
			return func() {
				defer conn.Close()
				must(conn.ExecContext(t.Context(), unlock))(t)
			}
		},
		Sessions: func() (ids []uint32) {
			rows, err := db.Query(sessions)
			for err == nil && rows.Next() {
				ids = append(ids, 0)
				err = rows.Scan(&ids[len(ids)-1])
			}
			if err != nil || rows.Err() != nil {
				t.Fatal("the server does not list its sessions: ", err)
			}
			return ids
		},
	}
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}
