package dbview

import (
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/lab/local"
	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/internal/report"
)

func once(t *testing.T, dsn string) report.Database {
	t.Helper()
	view, err := Once(t.Context(), dsn)
	if err != nil {
		t.Fatal(err)
	}
	return view
}

// settingsOf asks a real session what it runs with.
func settingsOf(t *testing.T, dsn string) report.SessionSettings {
	var idle, inTransaction, statement, lock time.Duration
	var readOnly bool
	err := connect(t, dsn).QueryRow(t.Context(), `SELECT current_setting('idle_session_timeout')::interval,
		current_setting('idle_in_transaction_session_timeout')::interval, current_setting('statement_timeout')::interval,
		current_setting('lock_timeout')::interval, current_setting('transaction_read_only')::bool`).Scan(&idle, &inTransaction, &statement, &lock, &readOnly)
	if err != nil {
		t.Fatal(err)
	}
	return report.SessionSettings{
		IdleSession: frame.Known(idle), IdleInTransaction: frame.Known(inTransaction), Statement: frame.Known(statement),
		Lock: frame.Known(lock), ReadOnly: frame.Known(readOnly),
	}
}

func TestEachLoginHasTheSettingsThatItsSessionsGet(t *testing.T) {
	t.Parallel()
	server := localtest.Postgres(t, local.PostgresOptions{Settings: map[string]string{"idle_session_timeout": "1h"}})
	for _, statement := range []string{
		"CREATE DATABASE shop", "ALTER SYSTEM SET statement_timeout = '45s'", "SELECT pg_reload_conf()",
		`CREATE ROLE plain LOGIN; CREATE ROLE orders LOGIN; CREATE ROLE analyst LOGIN; CREATE ROLE watcher LOGIN;
		ALTER ROLE ALL SET lock_timeout = '0x400';
		ALTER DATABASE shop SET idle_session_timeout = '30min'; ALTER DATABASE shop SET idle_in_transaction_session_timeout = ' 1.5 min';
		ALTER ROLE orders SET idle_session_timeout = 600000; ALTER ROLE orders IN DATABASE shop SET idle_session_timeout = 0;
		ALTER ROLE analyst SET idle_session_timeout = '1min'; ALTER ROLE analyst SET default_transaction_read_only = 'T';
		ALTER ROLE analyst IN DATABASE shop SET default_transaction_read_only = 'of'`,
	} {
		localtest.Exec(t, server.DSN(), statement)
	}
	localtest.Eventually(t, "the reload", func() bool { return once(t, server.DSN()).Timeouts.Statement == 45*time.Second })
	requireAlike := func(view report.Database) {
		t.Helper()
		for _, role := range []string{"plain", "orders", "analyst"} {
			for _, database := range []string{"postgres", "shop"} {
				got, want := view.SettingsFor(report.Login{Role: role, Database: database}), settingsOf(t, as(role, server.DatabaseDSN(database)))
				if got != want {
					t.Errorf("%s in %s: got %+v, want %+v", role, database, got, want)
				}
			}
		}
	}
	monitor := as("watcher", server.DSN())
	requireAlike(once(t, monitor))

	localtest.Exec(t, server.DSN(), `ALTER ROLE watcher SET idle_session_timeout = 0; ALTER ROLE watcher SET statement_timeout = '5s';
		ALTER ROLE watcher SET default_transaction_read_only = on`)
	view := once(t, monitor)
	plain, orders := view.SettingsFor(report.Login{Role: "plain", Database: "postgres"}), view.SettingsFor(report.Login{Role: "orders", Database: "postgres"})
	if view.ReadOnly || plain.IdleSession.IsKnown() || plain.Statement.IsKnown() || orders.IdleSession != frame.Known(10*time.Minute) {
		t.Errorf("the monitor's own settings pass for the server's: read-only %v, %+v, %+v", view.ReadOnly, plain, orders)
	}

	localtest.Exec(t, server.DSN(), `GRANT SELECT ON pg_file_settings TO watcher;
		GRANT EXECUTE ON FUNCTION pg_show_all_file_settings(), pg_read_file(text, bigint, bigint, boolean) TO watcher`)
	requireAlike(once(t, monitor))
}

func TestEveryKindOfReservedSlotIsLeftOut(t *testing.T) {
	t.Parallel()
	settings := map[string]string{"rds.rds_superuser_reserved_connections": "2", "rds.rds_reserved_connections": "4"}
	if view := once(t, localtest.Postgres(t, local.PostgresOptions{Settings: settings}).DSN()); view.Limits.Reserved != 3+2+4 {
		t.Errorf("limits %+v", view.Limits)
	}
}

func TestAStatementInAnotherEncodingNeitherBlindsTheViewNorShowsInIt(t *testing.T) {
	t.Parallel()
	server := localtest.Postgres(t, local.PostgresOptions{})
	localtest.Exec(t, server.DSN(), "CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0")
	var running sync.WaitGroup
	for database, statement := range map[string]string{"latin": "SELECT pg_sleep(600), 'card-\xe9' AS caf\xe9", "postgres": "SELECT pg_sleep(600), 'card-😀'"} {
		conn := connect(t, server.DatabaseDSN(database))
		running.Go(func() { _, _ = conn.Exec(t.Context(), statement, pgx.QueryExecModeExec) })
	}
	t.Cleanup(running.Wait)
	for _, database := range []string{"latin", "postgres"} {
		requireNoSecret(t, await(t, start(t, server.DatabaseDSN(database)), "both statements", func(v report.Database, s report.DatabaseSample) bool {
			asleep := slices.DeleteFunc(slices.Clone(s.Sessions), func(s report.Session) bool { return !strings.HasPrefix(s.Statement, "SELECT pg_sleep(?), ?") })
			return v.Problem == "" && len(asleep) == 2
		}))
	}
}
