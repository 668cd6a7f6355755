package local

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
)

// MySQLRelease is one of the releases that `scripts/install.sh test-long` installs.
type MySQLRelease string

// The releases.
const (
	MySQL84     MySQLRelease = "8.4"
	MySQLNewest MySQLRelease = "newest"
)

// MySQLOptions configure StartMySQL.
type MySQLOptions struct {
	Release MySQLRelease
	// Settings are further server options, by name.
	Settings map[string]string
}

// MariaDBOptions configure StartMariaDB, as MySQLOptions do. The zero value works.
type MariaDBOptions struct{ Settings map[string]string }

// MySQL is a private MySQL or MariaDB server with an empty database "test". Its user "root" has no password.
type MySQL struct{ *Server }

// DSN names the database "test" in the form that go-sql-driver/mysql reads.
func (m *MySQL) DSN() string { return "root@tcp(" + m.Addr() + ")/test" }

var mariaDBProgram = program{names: []string{"mariadbd"}, apt: "mariadb-server", mac: "brew install mariadb"}

// StartMariaDB starts a server and waits until it takes connections.
func StartMariaDB(ctx context.Context, opts MariaDBOptions) (*MySQL, error) {
	mariadbd, install, err := mariaDBProgram.findWith("mariadb-install-db")
	if err != nil {
		return nil, err
	}
	own := []string{"--innodb-log-file-size=8M", "--skip-name-resolve"}
	return launch[MySQL](ctx, recipe{
		name:        "mariadb",
		refusesRoot: true,
		prepare: func(ctx context.Context, c *cleaner) error {
			if err := c.run(ctx, mysqlArgv(install, c.dir, own, "--auth-root-authentication-method=normal", "--skip-test-db")...); err != nil {
				return err
			}
			// To MariaDB, a directory is a database.
			database := c.dir.file("data/test")
			if err := os.Mkdir(database, 0o700); err != nil {
				return err
			}
			return c.dir.handOver(database)
		},
		command: mysqlCommand(mariadbd, own, opts.Settings),
		ready:   "ready for connections",
	})
}

// StartMySQL starts a server and waits until it takes connections.
func StartMySQL(ctx context.Context, opts MySQLOptions) (*MySQL, error) {
	mysqld, err := findMySQL(opts.Release)
	if err != nil {
		return nil, err
	}
	own := []string{"--innodb-redo-log-capacity=8M", "--skip-log-bin", "--mysqlx=off"}
	if os.Geteuid() == 0 {
		// No other account could reach a program in root's own cache.
		own = append(own, "--user=root")
	}
	const first = "CREATE DATABASE test;\nCREATE USER root@'" + loopback + "';\nGRANT ALL ON *.* TO root@'" + loopback + "' WITH GRANT OPTION;\n"
	return launch[MySQL](ctx, recipe{
		name:  "mysql",
		files: map[string]string{"first.sql": first},
		prepare: func(ctx context.Context, c *cleaner) error {
			return c.run(ctx, mysqlArgv(mysqld, c.dir, own, "--initialize-insecure", "--init-file="+c.dir.file("first.sql"))...)
		},
		command: mysqlCommand(mysqld, own, opts.Settings),
		ready:   "ready for connections",
	})
}

// mysqlArgv has what every program of either server is given, then that server's own flags, then more.
// A small redo log that is never flushed makes a server quick to create.
// A server that starts deletes the temporary tables in its tmpdir, whoever owns them.
func mysqlArgv(program string, dir workdir, own []string, more ...string) []string {
	common := []string{program, "--no-defaults", "--datadir=" + dir.file("data"), "--tmpdir=" + dir.path, "--innodb-flush-log-at-trx-commit=2"}
	return slices.Concat(common, own, more)
}

func mysqlCommand(program string, own []string, settings map[string]string) func(workdir, int) ([]string, error) {
	return func(dir workdir, port int) ([]string, error) {
		argv := mysqlArgv(program, dir, own, "--socket=mysql.sock", "--skip-name-resolve", "--bind-address="+loopback, "--port="+strconv.Itoa(port))
		for name, value := range settings {
			argv = append(argv, "--"+name+"="+value)
		}
		return argv, nil
	}
}

// findMySQL looks where scripts/install.sh puts the release. The mysqld on PATH may be any, or MariaDB.
func findMySQL(release MySQLRelease) (string, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return "", err
	}
	cache := cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(home, ".cache"))
	path := filepath.Join(cache, "poolwatch", "mysql-"+string(release), "bin", "mysqld")
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("MySQL (%s) is not installed; run: scripts/install.sh test-long", release)
	}
	return path, nil
}
