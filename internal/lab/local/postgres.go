package local

import (
	"cmp"
	"context"
	"maps"
	"net/url"
	"os"
	"strconv"
	"syscall"
)

var postgresProgram = program{
	names: []string{"postgres"},
	dirs:  []string{"/usr/lib/postgresql/*/bin", "/usr/pgsql-*/bin", "/opt/homebrew/opt/postgresql*/bin", "/usr/local/opt/postgresql*/bin"},
	apt:   "postgresql",
	mac:   "brew install postgresql@17",
}

// PostgresOptions configure StartPostgres. The zero value works.
type PostgresOptions struct {
	// Dir keeps the data between runs. When root starts the server it runs as
	// "nobody", who must be able to reach Dir.
	Dir string
	// MaxConnections is max_connections; 100 if zero.
	MaxConnections int
	// Fsync makes commits wait for the disk. Without it they survive Kill, but not a power cut.
	Fsync bool
	// Settings are further server parameters, by name.
	Settings map[string]string
}

// Postgres is a private PostgreSQL server. Its superuser is "postgres", and it
// trusts every role without a password.
type Postgres struct{ *Server }

// StartPostgres starts a server and waits until it takes connections.
func StartPostgres(ctx context.Context, opts PostgresOptions) (*Postgres, error) {
	postgres, initdb, err := postgresProgram.findWith("initdb")
	if err != nil {
		return nil, err
	}
	settings := map[string]string{
		"listen_addresses":        loopback,
		"unix_socket_directories": "",
		"max_connections":         strconv.Itoa(cmp.Or(opts.MaxConnections, 100)),
		"fsync":                   strconv.FormatBool(opts.Fsync),
	}
	maps.Copy(settings, opts.Settings)

	server, err := launch(ctx, recipe{
		name:        "postgres",
		dir:         opts.Dir,
		refusesRoot: true,
		prepare: func(ctx context.Context, j *janitor) error {
			return initialise(ctx, j, initdb, "--pgdata="+j.dir.file(unfinishedData), "--username=postgres",
				"--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync")
		},
		command: func(dir workdir, port int) ([]string, error) {
			argv := []string{postgres, "-D", dir.file(finishedData), "-p", strconv.Itoa(port)}
			for name, value := range settings {
				argv = append(argv, "-c", name+"="+value)
			}
			return argv, nil
		},
		ready: "database system is ready to accept connections",
		stop:  syscall.SIGINT, // the fast mode, which does not wait for clients
		// The immediate mode loses what SIGKILL would, but takes the backends and
		// the shared memory with it.
		crash: syscall.SIGQUIT,
	})
	if err != nil {
		return nil, err
	}
	return &Postgres{server}, nil
}

// DSN is the superuser's URL for the database "postgres". It has a query
// string, so "&name=value" can be appended.
func (p *Postgres) DSN() string { return p.DatabaseDSN("postgres") }

// DatabaseDSN is DSN for another database.
func (p *Postgres) DatabaseDSN(database string) string { return postgresURL(p.Addr(), database) }

func postgresURL(addr, database string) string {
	u := url.URL{Scheme: "postgres", User: url.User("postgres"), Host: addr, Path: "/" + database, RawQuery: "sslmode=disable"}
	return u.String()
}

// A database's files are made under one name and used under another, so that an
// interrupted first run leaves nothing that the next mistakes for a database.
const (
	unfinishedData = "data.new"
	finishedData   = "data"
)

// initialise runs a program that fills unfinishedData, unless an earlier run did.
func initialise(ctx context.Context, j *janitor, argv ...string) error {
	if _, err := os.Stat(j.dir.file(finishedData)); err == nil {
		return nil
	}
	if err := os.RemoveAll(j.dir.file(unfinishedData)); err != nil {
		return err
	}
	if err := j.run(ctx, argv...); err != nil {
		return err
	}
	return os.Rename(j.dir.file(unfinishedData), j.dir.file(finishedData))
}
