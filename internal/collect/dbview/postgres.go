package dbview

import (
	"context"
	_ "embed"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/poolwatch/poolwatch/internal/address"
	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

var (
	//go:embed sql/postgres_guard.sql
	postgresGuard string
	//go:embed sql/postgres_server.sql
	postgresServer string
	//go:embed sql/postgres_limits.sql
	postgresLimits string
	//go:embed sql/postgres_sessions.sql
	postgresSessions string
)

type postgres struct {
	config     *pgx.ConnConfig
	conn       *pgx.Conn
	statements statements
}

func openPostgres(dsn string) (server, frame.Endpoint, error) {
	pool, err := address.Postgres(dsn)
	if err != nil {
		return nil, frame.Endpoint{}, err
	}
	config := pool.ConnConfig
	config.RuntimeParams["application_name"] = "poolwatch"
	// Unnamed statements also work through a pooler.
	config.DefaultQueryExecMode = pgx.QueryExecModeExec
	endpoint := frame.Endpoint{
		Kind: frame.ServerPostgres, Address: net.JoinHostPort(config.Host, strconv.Itoa(int(config.Port))),
		Database: config.Database, Role: config.User,
	}
	return &postgres{config: config}, endpoint, nil
}

// ask runs a batch as one read-only transaction with a time limit.
func (p *postgres) ask(ctx context.Context, queue func(*pgx.Batch)) error {
	var batch pgx.Batch
	batch.Queue(postgresGuard)
	queue(&batch)
	return p.send(ctx, &batch)
}

func (p *postgres) send(ctx context.Context, batch *pgx.Batch) error {
	if p.conn == nil || p.conn.IsClosed() {
		conn, err := pgx.ConnectConfig(ctx, p.config)
		if err != nil {
			return err
		}
		p.conn = conn
	}
	return withoutServerText(p.conn.SendBatch(ctx, batch).Close())
}

func (p *postgres) describe(ctx context.Context, view *report.Database) error {
	err := p.ask(ctx, func(batch *pgx.Batch) {
		batch.Queue(postgresServer).QueryRow(func(row pgx.Row) error {
			return row.Scan(&view.Version, &view.Standby, &view.Limits.MaxConnections, &view.Limits.Reserved)
		})
		batch.Queue(postgresLimits).Query(func(rows pgx.Rows) (err error) {
			view.Limits.Named, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (l report.NamedLimit, err error) {
				err = row.Scan(&l.Role, &l.Database, &l.Limit)
				return l, err
			})
			return err
		})
		batch.Queue(postgresOverrides).Query(func(rows pgx.Rows) (err error) {
			view.Overrides, err = collectOverrides(rows)
			return err
		})
	})
	if err != nil {
		return err
	}
	return p.describeSettings(ctx, view)
}

func (p *postgres) sessions(ctx context.Context) (sessions []report.Session, err error) {
	p.statements.nextLook()
	err = p.ask(ctx, func(batch *pgx.Batch) {
		batch.Queue(postgresSessions).Query(func(rows pgx.Rows) (err error) {
			sessions, err = pgx.CollectRows(rows, p.scanSession)
			return err
		})
	})
	return sessions, err
}

func (p *postgres) scanSession(row pgx.CollectableRow) (s report.Session, err error) {
	var state, waitKind, waitName string
	var query []byte
	err = row.Scan(&s.PID, &s.Role, &s.Database, &s.Application, &state, &waitKind, &waitName, &query, &s.StateAge, &s.TransactionAge)
	s.State = postgresState(state, waitKind, waitName)
	if s.State == report.SessionHidden {
		return s, err
	}
	if waitKind != "" {
		s.Wait = waitKind + ":" + waitName
	}
	s.Statement = strings.ToValidUTF8(p.statements.redact(string(query), frame.ServerPostgres), "\uFFFD")
	return s, err
}

func postgresState(state, waitKind, waitName string) report.SessionState {
	switch {
	case state == "hidden":
		return report.SessionHidden
	case state == "" || state == "idle" || state == "starting" || state == "disabled":
		return report.SessionIdle
	case waitKind == "Lock", waitName == "LockManager":
		// On a hot row, dozens are always on their way into the lock's queue.
		return report.SessionLocked
	case state == "active" && waitKind != "Client":
		return report.SessionRunning
	default:
		// This takes in an active session whose client does not read its rows.
		return report.SessionIdleInTransaction
	}
}

func (p *postgres) blockers(ctx context.Context, locked []uint32) (map[uint32][]uint32, error) {
	blockers := map[uint32][]uint32{}
	return blockers, p.ask(ctx, func(batch *pgx.Batch) {
		for _, pid := range locked {
			batch.Queue("SELECT (pg_blocking_pids($1::int))[1:8]", int64(pid)).QueryRow(func(row pgx.Row) error {
				var pids []uint32
				err := row.Scan(&pids)
				blockers[pid] = pids
				return err
			})
		}
	})
}

func (p *postgres) grant() string {
	return fmt.Sprintf("run GRANT pg_read_all_stats TO %s", pgx.Identifier{p.config.User}.Sanitize())
}

func (p *postgres) close() {
	if p.conn != nil {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = p.conn.Close(ctx) // The socket is closed even if the goodbye fails.
	}
}
