// Package store keeps the sale in PostgreSQL, which is the truth. No call needs
// a session, so all of it works behind PgBouncer in transaction mode.
package store

import (
	"embed"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/time/rate"
)

//go:embed sql/*.sql
var statements embed.FS

// statement returns the text of sql/NAME.sql.
func statement(name string) string {
	text, err := statements.ReadFile("sql/" + name + ".sql")
	if err != nil {
		panic(err)
	}
	return string(text)
}

var (
	// ErrUnknownProduct means that no sale was opened under the id.
	ErrUnknownProduct = errors.New("no such product")
	// ErrFenced means that the stock row has moved on, and nothing was written.
	ErrFenced = errors.New("the sale changed meanwhile")
)

// IgnoreFenced is for a change that somebody else may just as well have made.
func IgnoreFenced(err error) error {
	if errors.Is(err, ErrFenced) {
		return nil
	}
	return err
}

// Store is the sale's tables.
type Store struct {
	pool   *pgxpool.Pool
	redial rate.Sometimes
	// These hold a token for each connection that onOrders uses.
	otherConns, lastConn chan struct{}
}

const (
	uniqueViolation = "23505"
	lockTimeout     = "55P03"
	oneOrderEach    = "seckill_one_order_each"
)

// An error of these classes or codes says nothing about the order that met it.
var (
	outageClasses = []string{
		"08", // connection, and all that PgBouncer reports
		"26", // a prepared statement lost behind PgBouncer
		"40", // deadlock or serialization failure
		"53", // out of disk, memory or connections
		"57", // cancelled, shutting down or starting up
		"58", // I/O
	}
	outageCodes = []string{
		readOnly, // after a failover
		"42P05",  // a prepared statement met again behind PgBouncer
		"25P03",  // idle in a transaction for too long
		lockTimeout,
	}
)

// Refusal returns why PostgreSQL refused a statement, in words fit for a log or a dead letter.
// It returns false for an outage, after which the same statement may succeed.
func Refusal(err error) (reason string, refused bool) {
	if _, dialling := errors.AsType[*pgconn.ConnectError](err); dialling {
		return "", false
	}
	answer, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || slices.Contains(outageCodes, answer.Code) || slices.Contains(outageClasses, answer.Code[:min(2, len(answer.Code))]) {
		return "", false
	}
	// The server's own message can quote other people's data.
	return "the database refused the order (SQLSTATE " + answer.Code + ")", true
}
