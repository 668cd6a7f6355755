package dbview

import (
	"context"
	"database/sql"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/poolwatch/poolwatch/internal/address"
	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

var (
	//go:embed sql/mysql_server.sql
	mysqlServerQuery string
	//go:embed sql/mysql_sessions.sql
	mysqlSessions string
	//go:embed sql/mysql_sessions_instrumented.sql
	mysqlSessionsInstrumented string
	//go:embed sql/mysql_accounts.sql
	mysqlAccounts string
	//go:embed sql/mysql_blockers_instrumented.sql
	mysqlBlockersInstrumented string
	//go:embed sql/mysql_blockers.sql
	mysqlBlockers string
	//go:embed sql/mariadb_blockers.sql
	mariadbBlockers string
)

// mysqlSessionsHalfInstrumented takes the PROCESS privilege alone, and reads any statement outside a transaction.
var mysqlSessionsHalfInstrumented = strings.Replace(mysqlSessions, "information_schema.processlist", "performance_schema.processlist", 1)

// The server's numbers for a missing privilege: a global one, one on a table and one on a column.
var mysqlDenied = []uint16{1227, 1142, 1143}

// mysqlCannotConvert is how MySQL 9 fails to list a statement in information_schema, which holds
// neither emoji nor binary data. It does so whichever columns are asked for.
const mysqlCannotConvert = 3854

var errUnlistable = errors.New("a running statement has characters that MySQL lists only in performance_schema")

// mysqlServer is MySQL or MariaDB.
type mysqlServer struct {
	db      *sql.DB
	config  *mysql.Config
	mariadb bool
	// instrumented is set while performance_schema is on.
	instrumented bool
	statements   statements
}

func openMySQL(dsn string) (server, frame.Endpoint, error) {
	config, err := address.MySQL(dsn)
	if err != nil {
		return nil, frame.Endpoint{}, err
	}
	config.Logger = &mysql.NopLogger{}
	endpoint := frame.Endpoint{Kind: frame.ServerMySQL, Address: config.Addr, Database: config.DBName, Role: config.User}
	// Everything read is the whole server's, and PROCESS alone does not let a user enter a database.
	config.DBName = ""
	return &mysqlServer{config: config}, endpoint, nil
}

// each runs a query in a read-only transaction, and hands over each row.
func (m *mysqlServer) each(ctx context.Context, query string, scan func(*sql.Rows) error) error {
	if m.db == nil {
		connector, err := mysql.NewConnector(m.config)
		if err != nil {
			return err
		}
		m.db = sql.OpenDB(connector)
		m.db.SetMaxOpenConns(1)
	}
	tx, err := m.db.BeginTx(ctx, &sql.TxOptions{ReadOnly: true})
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // It wrote nothing.
	rows, err := tx.QueryContext(ctx, query)
	if err != nil {
		return m.explain(err)
	}
	defer rows.Close()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return err
		}
	}
	return m.explain(rows.Err())
}

func (m *mysqlServer) explain(err error) error {
	said, ok := errors.AsType[*mysql.MySQLError](err)
	switch {
	case ok && slices.Contains(mysqlDenied, said.Number):
		return fmt.Errorf("%w; %s", errNoPrivilege, m.grant())
	case ok && said.Number == mysqlCannotConvert:
		return errUnlistable
	}
	return withoutServerText(err)
}

// firstListing returns the rows of the first of the queries that can list the running statements. Only
// the first works everywhere: the others read performance_schema, which is empty while it is off.
func firstListing[Row any](ctx context.Context, m *mysqlServer, scan func(*sql.Rows) (Row, error), queries ...string) (listed []Row, err error) {
	for _, query := range queries {
		listed = nil
		err = m.each(ctx, query, func(rows *sql.Rows) error {
			row, err := scan(rows)
			listed = append(listed, row)
			return err
		})
		if !errors.Is(err, errUnlistable) {
			break
		}
		if !m.instrumented {
			return nil, fmt.Errorf("%w; start the server with performance_schema=ON", err)
		}
	}
	return listed, err
}

// requireProcess fails without the PROCESS privilege, since MySQL would just list no other user's session.
func (m *mysqlServer) requireProcess(ctx context.Context) error {
	err := m.each(ctx, "SELECT pool_id FROM information_schema.innodb_buffer_pool_stats", func(*sql.Rows) error { return nil })
	if errors.Is(err, errNoPrivilege) {
		// A global grant reaches only the connections that are made after it.
		m.close()
	}
	return err
}

func (m *mysqlServer) describe(ctx context.Context, view *report.Database) error {
	if err := m.requireProcess(ctx); err != nil {
		return err
	}
	var limits report.ServerLimits
	var ownLimit int
	err := m.each(ctx, mysqlServerQuery, func(rows *sql.Rows) error {
		var idle, lock int64
		err := rows.Scan(&view.Version, &view.ReadOnly, &m.instrumented, &limits.MaxConnections, &limits.PerRole, &ownLimit, &idle, &lock)
		view.Timeouts = report.ServerTimeouts{IdleSession: time.Duration(idle) * time.Second, Lock: time.Duration(lock) * time.Second}
		m.mariadb = strings.Contains(view.Version, "MariaDB")
		return err
	})
	if err != nil {
		return err
	}
	err = m.each(ctx, mysqlAccounts, func(rows *sql.Rows) error {
		var limit report.NamedLimit
		err := rows.Scan(&limit.Role, &limit.Limit)
		limits.Named = append(limits.Named, limit)
		return err
	})
	if errors.Is(err, errNoPrivilege) {
		// Any account may ask for its own.
		limits.RolesHidden = true
		err = nil
		if ownLimit > 0 {
			limits.Named = []report.NamedLimit{{Role: m.config.User, Limit: ownLimit}}
		}
	}
	if err == nil {
		view.Limits = limits
	}
	return err
}

func (m *mysqlServer) sessions(ctx context.Context) ([]report.Session, error) {
	m.statements.nextLook()
	return firstListing(ctx, m, m.scanSession, mysqlSessions, mysqlSessionsHalfInstrumented, mysqlSessionsInstrumented)
}

func (m *mysqlServer) scanSession(rows *sql.Rows) (s report.Session, err error) {
	var id uint64
	var command, transaction, query string
	var stateAge, transactionAge int64
	err = rows.Scan(&id, &s.Role, &s.Database, &command, &s.Wait, &transaction, &query, &stateAge, &transactionAge)
	s.PID = uint32(id)
	s.State = mysqlState(command, s.Wait, transaction)
	s.StateAge, s.TransactionAge = time.Duration(stateAge)*time.Second, time.Duration(transactionAge)*time.Second
	s.Statement = m.statements.redact(query, frame.ServerMySQL)
	return s, err
}

func mysqlState(command, doing, transaction string) report.SessionState {
	waitsForLock := strings.HasPrefix(doing, "Waiting for") && strings.HasSuffix(doing, "lock")
	switch {
	case waitsForLock || transaction == "LOCK WAIT" || doing == "User lock":
		return report.SessionLocked
	case command != "Sleep":
		return report.SessionRunning
	case transaction != "":
		return report.SessionIdleInTransaction
	default:
		return report.SessionIdle
	}
}

// blockers leaves the choice of sessions to the query, which is bounded.
func (m *mysqlServer) blockers(ctx context.Context, _ []uint32) (map[uint32][]uint32, error) {
	queries := []string{mysqlBlockers, mysqlBlockersInstrumented}
	if m.mariadb {
		queries = []string{mariadbBlockers}
	}
	type wait struct{ waiter, blocker uint64 }
	waits, err := firstListing(ctx, m, func(rows *sql.Rows) (w wait, err error) {
		err = rows.Scan(&w.waiter, &w.blocker)
		return w, err
	}, queries...)
	blockers := map[uint32][]uint32{}
	for _, w := range waits {
		blockers[uint32(w.waiter)] = append(blockers[uint32(w.waiter)], uint32(w.blocker))
	}
	return blockers, err
}

func (m *mysqlServer) grant() string {
	return fmt.Sprintf("run GRANT PROCESS ON *.* TO %q, and on MySQL also GRANT SELECT ON performance_schema.*", m.config.User)
}

func (m *mysqlServer) close() {
	if m.db != nil {
		_ = m.db.Close() // Nothing was written.
		m.db = nil
	}
}
