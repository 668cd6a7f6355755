package local

import (
	"cmp"
	"context"
	"maps"
	"net/url"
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

	return launch[Postgres](ctx, recipe{
		name:        "postgres",
		refusesRoot: true,
		prepare: func(ctx context.Context, c *cleaner) error {
			return c.run(ctx, initdb, "--pgdata="+c.dir.file("data"), "--username=postgres",
				"--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync")
		},
		command: func(dir workdir, port int) ([]string, error) {
			argv := []string{postgres, "-D", dir.file("data"), "-p", strconv.Itoa(port)}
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
