package local

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net"
	"strconv"
	"strings"
	"syscall"
)

var pgBouncerProgram = program{names: []string{"pgbouncer"}, apt: "pgbouncer", mac: "brew install pgbouncer"}

// PgBouncerOptions configure StartPgBouncer.
type PgBouncerOptions struct {
	// Upstream is the host:port of a private PostgreSQL. All its databases are offered.
	Upstream string
	// Mode is pool_mode; "transaction" if empty.
	Mode string
	// PoolSize is default_pool_size; 20 if zero.
	PoolSize int
	// Users are admitted beside "postgres".
	Users []string
	// Settings are further lines of the [pgbouncer] section, by name.
	Settings map[string]string
}

// PgBouncer is a private PgBouncer. It admits the user "postgres".
type PgBouncer struct{ *Server }

// StartPgBouncer starts a PgBouncer and waits until it takes connections.
func StartPgBouncer(ctx context.Context, opts PgBouncerOptions) (*PgBouncer, error) {
	path, err := pgBouncerProgram.find()
	if err != nil {
		return nil, err
	}
	upstreamHost, upstreamPort, err := net.SplitHostPort(opts.Upstream)
	if err != nil {
		return nil, fmt.Errorf("start pgbouncer: upstream %q is not host:port", opts.Upstream)
	}
	settings := map[string]string{
		"listen_addr":               loopback,
		"unix_socket_dir":           "",
		"auth_type":                 "trust",
		"auth_file":                 "users.txt",
		"admin_users":               "postgres",
		"pool_mode":                 cmp.Or(opts.Mode, "transaction"),
		"default_pool_size":         strconv.Itoa(cmp.Or(opts.PoolSize, 20)),
		"max_client_conn":           "500",
		"ignore_startup_parameters": "extra_float_digits", // which JDBC sends
		"log_connections":           "0",
		"log_disconnections":        "0",
	}
	maps.Copy(settings, opts.Settings)
	var users strings.Builder
	for _, user := range append([]string{"postgres"}, opts.Users...) {
		fmt.Fprintf(&users, "%q \"\"\n", user)
	}

	return launch[PgBouncer](ctx, recipe{
		name:        "pgbouncer",
		refusesRoot: true,
		files:       map[string]string{"users.txt": users.String()},
		command: func(dir workdir, port int) ([]string, error) {
			var ini strings.Builder
			fmt.Fprintf(&ini, "[databases]\n* = host=%s port=%s\n[pgbouncer]\nlisten_port = %d\n", upstreamHost, upstreamPort, port)
			for name, value := range settings {
				fmt.Fprintf(&ini, "%s = %s\n", name, value)
			}
			return []string{path, "pgbouncer.ini"}, dir.write("pgbouncer.ini", ini.String())
		},
		ready: "process up",
		stop:  syscall.SIGINT, // lets running transactions end
	})
}

// DSN is the URL of the database "postgres" through PgBouncer. In transaction
// mode pgx needs "&default_query_exec_mode=exec" appended before PgBouncer 1.21.
func (p *PgBouncer) DSN() string { return p.DatabaseDSN("postgres") }

// DatabaseDSN is DSN for another database.
func (p *PgBouncer) DatabaseDSN(database string) string { return postgresURL(p.Addr(), database) }
