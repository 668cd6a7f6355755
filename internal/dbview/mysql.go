package dbview

import (
	"context"
	"database/sql"
	_ "embed"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/poolwatch/poolwatch/internal/address"
	"github.com/poolwatch/poolwatch/internal/model"
)

var (
	//go:embed sql/mysql_server.sql
	mysqlServerQuery string
	//go:embed sql/mysql_sessions.sql
	mysqlSessions string
	//go:embed sql/mysql_blockers.sql
	mysqlBlockers string
	//go:embed sql/mariadb_blockers.sql
	mariadbBlockers string
)

// The server's numbers for a missing global privilege, and a missing one on a table.
const (
	mysqlAccessDenied = 1227
	mysqlTableDenied  = 1142
)

// mysqlServer is MySQL or MariaDB.
type mysqlServer struct {
	db         *sql.DB
	config     *mysql.Config
	mariadb    bool
	statements statements
}

func openMySQL(dsn string) (server, model.Endpoint, error) {
	config, err := address.MySQL(dsn)
	if err != nil {
		return nil, model.Endpoint{}, err
	}
	config.Logger = &mysql.NopLogger{}
	endpoint := model.Endpoint{Kind: model.ServerMySQL, Address: config.Addr, Database: config.DBName, Role: config.User}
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
	if said, ok := errors.AsType[*mysql.MySQLError](err); ok && (said.Number == mysqlAccessDenied || said.Number == mysqlTableDenied) {
		return fmt.Errorf("%w; %s", errNoPrivilege, m.grant())
	} else if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

func (m *mysqlServer) describe(ctx context.Context, view *model.Database) error {
	return m.each(ctx, mysqlServerQuery, func(rows *sql.Rows) error {
		var idle, lock int64
		err := rows.Scan(&view.Version, &view.ReadOnly, &view.Limits.MaxConnections, &idle, &lock)
		view.Timeouts = model.ServerTimeouts{IdleSession: time.Duration(idle) * time.Second, Lock: time.Duration(lock) * time.Second}
		m.mariadb = strings.Contains(view.Version, "MariaDB")
		return err
	})
}

func (m *mysqlServer) sessions(ctx context.Context) (sessions []model.Session, err error) {
	m.statements.turn()
	err = m.each(ctx, mysqlSessions, func(rows *sql.Rows) error {
		var s model.Session
		var id uint64
		var command, transaction, query string
		var stateAge, transactionAge int64
		err := rows.Scan(&id, &s.Role, &s.Database, &command, &s.Wait, &transaction, &query, &stateAge, &transactionAge)
		s.PID, s.State = uint32(id), mysqlState(command, s.Wait, transaction)
		s.StateAge, s.TransactionAge = time.Duration(stateAge)*time.Second, time.Duration(transactionAge)*time.Second
		s.Statement = m.statements.redact(query, model.ServerMySQL)
		sessions = append(sessions, s)
		return err
	})
	return sessions, err
}

func mysqlState(command, doing, transaction string) model.SessionState {
	switch {
	case transaction == "LOCK WAIT" || doing == "User lock" || strings.HasPrefix(doing, "Waiting for") && strings.HasSuffix(doing, "lock"):
		return model.SessionLocked
	case command != "Sleep":
		return model.SessionRunning
	case transaction != "":
		return model.SessionIdleInTransaction
	default:
		return model.SessionIdle
	}
}

// blockers leaves the choice of sessions to the query, which is bounded.
func (m *mysqlServer) blockers(ctx context.Context, _ []uint32) (map[uint32][]uint32, error) {
	query := mysqlBlockers
	if m.mariadb {
		query = mariadbBlockers
	}
	blockers := map[uint32][]uint32{}
	return blockers, m.each(ctx, query, func(rows *sql.Rows) error {
		var waiter, blocker uint64
		err := rows.Scan(&waiter, &blocker)
		blockers[uint32(waiter)] = append(blockers[uint32(waiter)], uint32(blocker))
		return err
	})
}

func (m *mysqlServer) grant() string {
	return fmt.Sprintf("run GRANT PROCESS ON *.* TO %q, and on MySQL also GRANT SELECT ON performance_schema.*", m.config.User)
}

func (m *mysqlServer) close() {
	if m.db != nil {
		_ = m.db.Close() // Nothing was written.
	}
}
