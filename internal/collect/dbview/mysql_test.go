package dbview

import (
	"context"
	"database/sql"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/poolwatch/poolwatch/internal/lab/local"
	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/internal/report"
)

// mysqlSettings put the sessions' time zone far from the host's.
var mysqlSettings = map[string]string{
	"max_connections": "40", "wait_timeout": "600", "default_time_zone": "+08:00", "max_user_connections": "30",
}

func TestMariaDB(t *testing.T) {
	t.Parallel()
	testMySQLView(t, localtest.MariaDB(t, local.MariaDBOptions{Settings: mysqlSettings}).Addr())
}

// mysqlFixture is a server of the MySQL family, as its administrator has it.
type mysqlFixture struct {
	address string
	root    *sql.DB
}

func newMySQLFixture(t *testing.T, address string) mysqlFixture {
	f := mysqlFixture{address: address, root: openMySQLAs(t, "root", address)}
	f.exec(t, `CREATE TABLE test.account (id INT PRIMARY KEY, card BLOB); INSERT INTO test.account VALUES (1, '');
		CREATE USER watcher@'%' IDENTIFIED BY 'hunter2'; GRANT PROCESS ON *.* TO watcher@'%'`)
	return f
}

func openMySQLAs(t *testing.T, user, address string) *sql.DB {
	config, err := mysql.ParseDSN(user + "@tcp(" + address + ")/?multiStatements=true")
	if err != nil {
		t.Fatal(err)
	}
	config.Logger = &mysql.NopLogger{}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		t.Fatal(err)
	}
	db := sql.OpenDB(connector)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func (f mysqlFixture) as(user string) string {
	return "mysql://" + user + ":hunter2@" + f.address + "/shop"
}

func (f mysqlFixture) exec(t *testing.T, statements string) {
	t.Helper()
	if _, err := f.root.ExecContext(t.Context(), statements); err != nil {
		t.Fatal(err)
	}
}

// begin runs statements on a connection of their own, which is ended with the test, and returns its id.
func (f mysqlFixture) begin(t *testing.T, statements string, wait bool) (id uint32) {
	t.Helper()
	conn, err := openMySQLAs(t, "root", f.address).Conn(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if err := conn.QueryRowContext(t.Context(), "SELECT CONNECTION_ID()").Scan(&id); err != nil {
		t.Fatal(err)
	}
	var running sync.WaitGroup
	running.Go(func() {
		if _, err := conn.ExecContext(context.Background(), statements); err != nil && wait {
			t.Error(err)
		}
	})
	if wait {
		running.Wait()
	}
	t.Cleanup(func() {
		if _, err := f.root.ExecContext(context.Background(), "KILL ?", id); err != nil {
			t.Error(err)
		}
		running.Wait()
		_ = conn.Close()
	})
	return id
}

func sessionOf(sample report.DatabaseSample, id uint32) report.Session {
	if i := slices.IndexFunc(sample.Sessions, func(s report.Session) bool { return s.PID == id }); i >= 0 {
		return sample.Sessions[i]
	}
	return report.Session{}
}

// testMySQLView is what the view must do on MariaDB and on every MySQL. The server has mysqlSettings.
func testMySQLView(t *testing.T, address string) {
	f := newMySQLFixture(t, address)

	t.Run("a monitor without the privilege is told what to grant", func(t *testing.T) {
		f.exec(t, "CREATE USER stranger@'%' IDENTIFIED BY 'hunter2'")
		if _, err := Once(t.Context(), f.as("stranger")); err == nil || !strings.Contains(err.Error(), "GRANT PROCESS") {
			t.Errorf("got %v", err)
		}
		m := start(t, f.as("stranger"))
		localtest.Eventually(t, "the problem", func() bool { return m.View().Problem != "" })
		f.exec(t, "GRANT PROCESS ON *.* TO stranger@'%'")
		await(t, m, "the grant to take effect", func(v report.Database, s report.DatabaseSample) bool { return v.Problem == "" && s.Counts.Sum() > 0 })
	})

	t.Run("an emoji outside a transaction takes no further privilege", func(t *testing.T) {
		id := f.begin(t, "SELECT SLEEP(600), '😀card-1'", false)
		requireNoSecret(t, await(t, start(t, f.as("watcher")), "the statement", func(v report.Database, s report.DatabaseSample) bool {
			return v.Problem == "" && sessionOf(s, id).Statement == "SELECT SLEEP(?), ?"
		}))
	})

	f.exec(t, "GRANT SELECT ON performance_schema.* TO watcher@'%'")
	for name, literal := range map[string]string{"text": `"card-2"`, "an emoji": "'😀card-2'", "binary data": "_binary'\xff\xfecard-2'"} {
		t.Run("a lock wait and its blocker's age are seen beside "+name, func(t *testing.T) {
			began := time.Now()
			blocker := f.begin(t, "BEGIN; UPDATE test.account SET card = 'card-1'", true)
			waiter := f.begin(t, "SET innodb_lock_wait_timeout = 600; UPDATE test.account SET card = "+literal, false)
			view := await(t, start(t, f.as("watcher")), "the lock wait", func(v report.Database, s report.DatabaseSample) bool {
				holder, held := sessionOf(s, blocker), sessionOf(s, waiter)
				return v.Problem == "" && holder.State == report.SessionIdleInTransaction && holder.TransactionAge >= time.Second &&
					held.State == report.SessionLocked && blockedBy(blocker)(held)
			})
			sample, _ := view.Latest()
			if age := sessionOf(sample, blocker).TransactionAge; age > time.Since(began)+time.Second {
				t.Errorf("a transaction that began %s ago is %s old", time.Since(began), age)
			}
			if view.Limits.MaxConnections != 40 || view.Timeouts.IdleSession != 10*time.Minute || view.ReadOnly {
				t.Errorf("limits %+v, timeouts %+v, read-only %v", view.Limits, view.Timeouts, view.ReadOnly)
			}
			requireNoSecret(t, view)
		})
	}

	t.Run("each account has its own limit, or else the server's for all", func(t *testing.T) {
		f.exec(t, `CREATE USER shop@'%' IDENTIFIED BY 'hunter2' WITH MAX_USER_CONNECTIONS 7; CREATE USER shop@'10.%' WITH MAX_USER_CONNECTIONS 2;
			CREATE USER mail@'%' IDENTIFIED BY 'hunter2'; ALTER USER watcher@'%' WITH MAX_USER_CONNECTIONS 9`)
		for _, user := range []string{"shop", "mail"} {
			if err := openMySQLAs(t, user+":hunter2", address).PingContext(t.Context()); err != nil {
				t.Fatal(err)
			}
		}
		m := start(t, f.as("watcher"))
		has := func(hidden bool, limits ...report.NamedLimit) func(report.Database, report.DatabaseSample) bool {
			return func(v report.Database, _ report.DatabaseSample) bool {
				lacks := func(l report.NamedLimit) bool { return !slices.Contains(v.Limits.Named, l) }
				return v.Limits.PerRole == 30 && v.Limits.RolesHidden == hidden && !slices.ContainsFunc(limits, lacks)
			}
		}
		own, mail := report.NamedLimit{Role: "watcher", Limit: 9, Sessions: 1}, report.NamedLimit{Role: "mail", Limit: 30, Sessions: 1}
		await(t, m, "the limits that any monitor may read", has(true, own, mail))
		f.exec(t, "GRANT "+report.AccountLimitsGrant+" TO watcher@'%'")
		await(t, m, "the accounts' limits", has(false, own, mail, report.NamedLimit{Role: "shop", Limit: 7, Sessions: 1}))
	})

	t.Run("an error's text is left out", func(t *testing.T) {
		m, err := New(f.as("watcher"))
		if err != nil {
			t.Fatal(err)
		}
		defer m.server.close()
		err = m.server.(*mysqlServer).each(t.Context(), "SELECT `card-1`", func(*sql.Rows) error { return nil })
		if err == nil || strings.Contains(err.Error(), "card-") || !strings.Contains(err.Error(), "1054") {
			t.Errorf("got %v", err)
		}
	})
}
