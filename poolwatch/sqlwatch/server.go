package sqlwatch

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"net"
	"reflect"
	"strconv"
	"strings"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/poolwatch/internal/meter"
	"github.com/poolwatch/poolwatch/poolwatch/internal/private"
)

// What the common drivers know of their server. It is read by name, since importing a driver would register it in every service.

const (
	pgxPackage   = "github.com/jackc/pgx"
	pqPackage    = "github.com/lib/pq"
	mysqlPackage = "github.com/go-sql-driver/mysql"
)

func isFrom(pkg string, value any) bool {
	t := reflect.TypeOf(value)
	if t != nil && t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t != nil && strings.HasPrefix(t.PkgPath(), pkg)
}

// serverKind goes by the package of a driver, or of its connection.
func serverKind(value any) frame.ServerKind {
	switch {
	case isFrom(pgxPackage, value), isFrom(pqPackage, value):
		return frame.ServerPostgres
	case isFrom(mysqlPackage, value):
		return frame.ServerMySQL
	}
	return ""
}

// session is where a connection leads, and the server's number for it. Either may be unknown.
type session struct {
	frame.Endpoint
	id uint32
}

func sessionOf(ctx context.Context, c driver.Conn) session {
	// otelsql and its like offer this.
	if wrapper, ok := c.(interface{ Raw() driver.Conn }); ok {
		c = wrapper.Raw()
	}
	s := session{Endpoint: frame.Endpoint{Kind: serverKind(c)}}
	switch {
	case isFrom(pgxPackage, c):
		s.id = field[uint32](c, "conn", "pgConn", "pid")
		s.connectsTo(c, "conn", "config")
	case isFrom(pqPackage, c):
		s.id = uint32(cmp.Or(field[int](c, "processID"), field[int](c, "pid")))
		s.connectsTo(c, "cfg")
	case isFrom(mysqlPackage, c):
		s.id = mysqlSession(ctx, c)
		s.Address, s.Database, s.Role = field[string](c, "cfg", "Addr"), field[string](c, "cfg", "DBName"), field[string](c, "cfg", "User")
	}
	return s
}

// connectsTo reads a PostgreSQL driver's configuration.
func (s *session) connectsTo(c driver.Conn, config ...string) {
	text := func(name string) string { return field[string](c, append(config, name)...) }
	s.Role, s.Database = text("User"), cmp.Or(text("Database"), text("User"))
	if host := text("Host"); host != "" {
		s.Address = net.JoinHostPort(host, strconv.Itoa(int(field[uint16](c, append(config, "Port")...))))
	}
}

func field[T any](of any, path ...string) (value T) {
	if found := private.Field[T](of, path...); found != nil {
		return *found
	}
	return value
}

// mysqlSession has to ask, since the driver drops the number that the handshake gives.
// If that fails, the connection's first caller meets the same failure.
func mysqlSession(ctx context.Context, c driver.Conn) uint32 {
	queryer, ok := c.(driver.QueryerContext)
	if !ok {
		return 0
	}
	rows, err := queryer.QueryContext(ctx, "SELECT CONNECTION_ID()", nil)
	if err != nil {
		return 0
	}
	defer rows.Close()
	var id sql.Null[uint64]
	row := make([]driver.Value, 1)
	if rows.Next(row) != nil || id.Scan(row[0]) != nil {
		return 0
	}
	return uint32(id.V)
}

// mysqlCodes gives PostgreSQL's code to those of MySQL's errors that the dashboard reasons about.
var mysqlCodes = map[uint16]frame.ErrorCode{
	1040: frame.CodeTooManyConnections, 1203: frame.CodeTooManyConnections, 1226: frame.CodeTooManyConnections,
	1044: frame.CodeLoginRefused, 1045: frame.CodeLoginRefused, 3118: frame.CodeLoginRefused, 4151: frame.CodeLoginRefused,
	1290: frame.CodeReadOnly, 1792: frame.CodeReadOnly, 1836: frame.CodeReadOnly,
}

// serverCode returns "" for an error that is not the server's.
func serverCode(err error) frame.ErrorCode {
	type withState interface {
		error
		SQLState() string
	}
	if said, ok := errors.AsType[withState](err); ok {
		return meter.SQLState(said.SQLState())
	}
	for ; err != nil; err = errors.Unwrap(err) {
		if number := field[uint16](err, "Number"); number != 0 && isFrom(mysqlPackage, err) {
			state := field[[5]byte](err, "SQLState")
			return cmp.Or(mysqlCodes[number], meter.SQLState(strings.Trim(string(state[:]), "\x00")))
		}
	}
	return ""
}
