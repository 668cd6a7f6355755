package dbview

import (
	"cmp"
	"errors"
	"net/url"
	"strings"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// errDSN stands in for the drivers' errors, which can quote a password.
var errDSN = errors.New("the connection string cannot be read; write postgres://user:password@host:5432/database " +
	"or mysql://user:password@host:3306/database, with special characters percent-encoded")

// ParsePostgres reads a connection string for one connection. It may be a
// pool's own, with pool_* parameters. The error never quotes it.
func ParsePostgres(dsn string) (*pgx.ConnConfig, error) {
	config, err := pgxpool.ParseConfig(dsn)
	if err != nil {
		return nil, errDSN
	}
	return config.ConnConfig, nil
}

func isMySQL(dsn string) bool {
	scheme, _, isURL := strings.Cut(dsn, "://")
	if isURL {
		return strings.EqualFold(scheme, "mysql") || strings.EqualFold(scheme, "mariadb")
	}
	return strings.Contains(dsn, "@tcp(") || strings.Contains(dsn, "@unix(")
}

// parseMySQL reads a URL, or the driver's own form.
func parseMySQL(dsn string) (*mysql.Config, error) {
	if strings.Contains(dsn, "://") {
		u, err := url.Parse(dsn)
		if err != nil {
			return nil, errDSN
		}
		password, _ := u.User.Password()
		dsn = u.User.Username() + ":" + password + "@tcp(" + u.Host + ")" + cmp.Or(u.Path, "/") + "?" + u.RawQuery
	}
	config, err := mysql.ParseDSN(dsn)
	if err != nil {
		return nil, errDSN
	}
	return config, nil
}
