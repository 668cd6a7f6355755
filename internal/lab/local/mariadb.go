package local

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strconv"
	"syscall"
)

var mariaDBProgram = program{names: []string{"mariadbd"}, apt: "mariadb-server", mac: "brew install mariadb"}

// MariaDBOptions configure StartMariaDB. The zero value works.
type MariaDBOptions struct {
	// MaxConnections is max_connections; 151 if zero.
	MaxConnections int
	// Settings are further server options, by name.
	Settings map[string]string
}

// MariaDB is a private MariaDB server with an empty database "test". Its user
// "root" has no password.
type MariaDB struct{ *Server }

// StartMariaDB starts a server and waits until it takes connections.
func StartMariaDB(ctx context.Context, opts MariaDBOptions) (*MariaDB, error) {
	mariadbd, install, err := mariaDBProgram.findWith("mariadb-install-db")
	if err != nil {
		return nil, err
	}
	// A small redo log that is never flushed makes the server quick to create.
	// A server that starts deletes the temporary tables in its tmpdir, whoever owns them.
	common := func(dir workdir) []string {
		return []string{"--innodb-log-file-size=8M", "--innodb-flush-log-at-trx-commit=2", "--skip-name-resolve", "--tmpdir=" + dir.path}
	}

	server, err := launch(ctx, recipe{
		name:        "mariadb",
		refusesRoot: true,
		prepare: func(ctx context.Context, j *janitor) error {
			argv := []string{install, "--no-defaults", "--datadir=" + j.dir.file(unfinishedData), "--auth-root-authentication-method=normal", "--skip-test-db"}
			if err := initialise(ctx, j, slices.Concat(argv, common(j.dir))...); err != nil {
				return err
			}
			// To MariaDB, a directory is a database.
			database := j.dir.file(finishedData + "/test")
			if err := os.Mkdir(database, 0o700); err != nil {
				return err
			}
			return j.dir.handOver(database)
		},
		command: func(dir workdir, port int) ([]string, error) {
			argv := slices.Concat([]string{
				mariadbd, "--no-defaults", "--datadir=" + dir.file(finishedData), "--socket=mariadb.sock",
				"--bind-address=" + loopback, "--port=" + strconv.Itoa(port),
				"--max-connections=" + strconv.Itoa(cmp.Or(opts.MaxConnections, 151)),
			}, common(dir))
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
	return &MariaDB{server}, nil
}

// DSN names the database "test" in the form that go-sql-driver/mysql reads.
func (m *MariaDB) DSN() string { return "root@tcp(" + m.Addr() + ")/test" }
