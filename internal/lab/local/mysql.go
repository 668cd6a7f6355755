package local

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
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
	// MaxConnections is max_connections; 151 if zero.
	MaxConnections int
	// Settings are further server options, by name.
	Settings map[string]string
}

// MySQL is a private MySQL server with an empty database "test". Its user "root" has no password.
type MySQL struct{ *Server }

// StartMySQL starts a server and waits until it takes connections.
func StartMySQL(ctx context.Context, opts MySQLOptions) (*MySQL, error) {
	mysqld, err := findMySQL(opts.Release)
	if err != nil {
		return nil, err
	}
	common := func(dir workdir, data string) []string {
		argv := []string{
			mysqld, "--no-defaults", "--datadir=" + dir.file(data), "--tmpdir=" + dir.path,
			"--innodb-redo-log-capacity=8M", "--innodb-flush-log-at-trx-commit=2", "--skip-log-bin", "--mysqlx=off",
		}
		if os.Geteuid() == 0 {
			// No other account could reach a program in root's own cache.
			argv = append(argv, "--user=root")
		}
		return argv
	}
	server, err := launch(ctx, recipe{
		name: "mysql",
		prepare: func(ctx context.Context, j *janitor) error {
			const first = "CREATE DATABASE test;\nCREATE USER root@'" + loopback + "';\nGRANT ALL ON *.* TO root@'" + loopback + "' WITH GRANT OPTION;\n"
			if err := j.dir.write("first.sql", first); err != nil {
				return err
			}
			return initialise(ctx, j, append(common(j.dir, unfinishedData), "--initialize-insecure", "--init-file="+j.dir.file("first.sql"))...)
		},
		command: func(dir workdir, port int) ([]string, error) {
			argv := slices.Concat(common(dir, finishedData), []string{
				"--socket=mysql.sock", "--skip-name-resolve", "--bind-address=" + loopback, "--port=" + strconv.Itoa(port),
				"--max-connections=" + strconv.Itoa(cmp.Or(opts.MaxConnections, 151)),
			})
			for name, value := range opts.Settings {
				argv = append(argv, "--"+name+"="+value)
			}
			return argv, nil
		},
		ready: "ready for connections",
		stop:  syscall.SIGTERM,
		crash: syscall.SIGKILL,
	})
	if err != nil {
		return nil, err
	}
	return &MySQL{server}, nil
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

// DSN names the database "test" in the form that go-sql-driver/mysql reads.
func (m *MySQL) DSN() string { return "root@tcp(" + m.Addr() + ")/test" }
