package rehearse

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"syscall"
	"time"

	"github.com/go-sql-driver/mysql"
	gormmysql "gorm.io/driver/mysql"
	gormpostgres "gorm.io/driver/postgres"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/lab/local"
	"github.com/poolwatch/poolwatch/internal/pause"
	"github.com/poolwatch/poolwatch/poolwatch"
	"github.com/poolwatch/poolwatch/poolwatch/sqlwatch"
)

// stack is the library that a generated service uses, and its server.
type stack struct {
	name string
	// driver is database/sql's, or empty for pgxpool.
	driver string
	orm    bool
	*dialect
}

var (
	onPgx     = stack{name: "pgx", dialect: &postgres}
	sqlStacks = []stack{
		{"sql-postgres", "pgx", false, &postgres}, {"gorm-mysql", "mysql", true, &mariaDB},
		{"gorm-postgres", "pgx", true, &postgres}, {"sql-mysql", "mysql", false, &mariaDB},
	}
)

// lines is how many rows a statement returns.
const lines = 5

// dialect is how one kind of server is used, and troubled.
type dialect struct {
	// start sets the environment's monitor, network and dsn.
	start func(context.Context, *environment) error
	// slowLines takes as many seconds as its argument says. An alias completes it.
	slowLines, lockStock        string
	awaitStandby, forgetStandby []string

	holdLock, loseStandby, runReports, refuseLogin, refuseWrites fault
}

var postgres = dialect{
	start:     startPostgres,
	slowLines: fmt.Sprintf("SELECT line FROM pg_sleep(?), generate_series(1, %d) AS line, now() AS ", lines), lockStock: "LOCK TABLE stock IN SHARE MODE",
	awaitStandby: []string{awaitStandby, reload}, forgetStandby: []string{"ALTER SYSTEM RESET synchronous_standby_names", reload},
	holdLock: holdLock, loseStandby: asSuperuser(awaitStandby, reload), runReports: runReports,
	refuseLogin: asSuperuser("ALTER ROLE shop NOLOGIN"), refuseWrites: asSuperuser("ALTER SYSTEM SET default_transaction_read_only = on", reload),
}

const (
	awaitReplica = "SET GLOBAL rpl_semi_sync_master_enabled = ON"
	lockAllStock = "SELECT count(*) FROM stock LOCK IN SHARE MODE"
)

var mariaDB = dialect{
	start:     startMariaDB,
	slowLines: fmt.Sprintf("SELECT seq FROM (SELECT SLEEP(?)) AS pause, seq_1_to_%d AS ", lines), lockStock: lockAllStock,
	awaitStandby: []string{awaitReplica}, forgetStandby: []string{"SET GLOBAL rpl_semi_sync_master_enabled = OFF"},
	holdLock: asMySQLUser("nightly-report", "BEGIN", lockAllStock), loseStandby: asMySQLUser("root", awaitReplica), runReports: runMySQLReports,
	refuseLogin: asMySQLUser("root", "ALTER USER shop ACCOUNT LOCK"), refuseWrites: asMySQLUser("root", "SET GLOBAL read_only = ON"),
}

func startPostgres(ctx context.Context, env *environment) (err error) {
	if env.server, err = env.startServer(ctx, stockTable); err != nil {
		return err
	}
	if env.network, err = startProxy(env.server.Addr(), 0, 0); err != nil {
		return err
	}
	env.monitor, env.dsn = env.server.DSN(), "postgres://shop@"+env.network.address+"/postgres?sslmode=disable"
	return nil
}

func startMariaDB(ctx context.Context, env *environment) error {
	server, err := local.StartMariaDB(ctx, local.MariaDBOptions{Settings: map[string]string{
		"max-connections": fmt.Sprint(maxSessions), "log-bin": "log", "server-id": "1", "rpl-semi-sync-master-timeout": "3600000",
	}})
	if err != nil {
		return err
	}
	// It would wait for its lost replica, and for the other client's reports.
	env.atEnd(func() { _, _ = server.Kill(), server.Close() })
	if env.network, err = startProxy(server.Addr(), 0, 0); err != nil {
		return err
	}
	env.monitor, env.dsn = server.DSN(), "shop@tcp("+env.network.address+")/test"
	return errors.Join(mysql.SetLogger(&mysql.NopLogger{}), asMySQLUser("root",
		"CREATE TABLE stock (product int PRIMARY KEY, units int)", fmt.Sprint("INSERT INTO stock SELECT seq, 1000000 FROM seq_1_to_", stockRows),
		"GRANT ALL ON test.* TO shop IDENTIFIED BY ''", "GRANT ALL ON test.* TO analytics IDENTIFIED BY ''", "GRANT ALL ON test.* TO 'nightly-report' IDENTIFIED BY ''",
	)(ctx, env))
}

// connectToMySQL opens a session that lasts as long as the environment.
func connectToMySQL(ctx context.Context, env *environment, user string) (*sql.Conn, error) {
	config, err := mysql.ParseDSN(env.monitor)
	if err != nil {
		return nil, err
	}
	config.User = user
	db, err := sql.Open("mysql", config.FormatDSN())
	if err != nil {
		return nil, err
	}
	conn, err := db.Conn(ctx)
	if err == nil {
		env.atEnd(func() { _, _ = conn.Close(), db.Close() })
	}
	return conn, err
}

func asMySQLUser(user string, statements ...string) fault {
	return func(ctx context.Context, env *environment) error {
		conn, err := connectToMySQL(ctx, env, user)
		for i := 0; err == nil && i < len(statements); i++ {
			_, err = conn.ExecContext(ctx, statements[i])
		}
		return err
	}
}

// runMySQLReports gives the reports' threads only the processor time that nobody else wants.
func runMySQLReports(ctx context.Context, env *environment) error {
	const reports, nicest = 6, 19
	for range reports {
		conn, err := connectToMySQL(ctx, env, "analytics")
		if err != nil {
			return err
		}
		var thread int
		if err := conn.QueryRowContext(ctx, "SELECT tid FROM information_schema.processlist WHERE id = CONNECTION_ID()").Scan(&thread); err != nil {
			return err
		}
		if err := syscall.Setpriority(syscall.PRIO_PROCESS, thread, nicest); err != nil {
			return err
		}
		env.background(func(ctx context.Context) {
			_, _ = conn.ExecContext(ctx, "SELECT sum(seq) FROM seq_1_to_10000000000000 AS sales WHERE seq % 7") // It is only ever cancelled.
		})
	}
	return nil
}

// orms has the *gorm.DB of each service that has one.
var orms sync.Map

func (k stack) poolOf(s *service) dataLayer {
	if orm, found := orms.Load(s); found {
		return gormLayer{orm.(*gorm.DB)}
	}
	if s.db != nil {
		return sqlLayer{sqlQuerier{s.db, k.driver == "pgx"}, s.db}
	}
	return pgxLayer{pgxQuerier{s.pool}, s.pool}
}

func (s *sample) deployOnSQL(ctx context.Context, env *environment, key frame.PoolKey) error {
	err := s.stack.start(ctx, env)
	for i := 1; err == nil && i <= s.instances; i++ {
		err = s.startOnSQL(env, key, fmt.Sprint(key.Pool, "-", i))
	}
	return err
}

func (s *sample) startOnSQL(env *environment, key frame.PoolKey, instance string) (err error) {
	w, svc := poolwatch.New(poolwatch.Options{Service: key.Service, Instance: instance}), &service{}
	env.atEnd(w.Close)
	if svc.url, err = env.serve(w.Handler()); err != nil {
		return err
	}
	if svc.db, err = sqlwatch.Open(w, key.Pool, s.stack.driver, env.dsn); err != nil {
		return err
	}
	env.atEnd(func() {
		orms.Delete(svc)
		_ = svc.db.Close()
		for _, closeIt := range svc.forgotten {
			closeIt()
		}
	})
	// With a lower idle limit it would churn, which is a trouble of its own.
	svc.db.SetMaxOpenConns(s.tuning.Max)
	svc.db.SetMaxIdleConns(s.tuning.Max)
	svc.db.SetConnMaxLifetime(s.tuning.MaxLifetime + s.tuning.LifetimeJitter/10)
	env.services = append(env.services, svc)
	if !s.stack.orm {
		return nil
	}
	dialector := gormpostgres.New(gormpostgres.Config{Conn: svc.db})
	if s.stack.driver == "mysql" {
		dialector = gormmysql.New(gormmysql.Config{Conn: svc.db})
	}
	orm, err := gorm.Open(dialector, &gorm.Config{Logger: logger.Discard})
	orms.Store(svc, orm)
	return err
}

// What a service on database/sql has beside its routes.

func (s *sample) stayConnected(ctx context.Context, svc *service, _ int64) error {
	conn, err := s.stack.poolOf(svc).acquire(ctx)
	if err == nil {
		defer conn.release()
		<-ctx.Done()
	}
	return err
}

func (s *sample) printReport(ctx context.Context, svc *service, _ int64) error {
	return s.stack.poolOf(svc).exec(ctx, s.stack.slowLines+"report", 2.0)
}

func (s *sample) downloadArchive(ctx context.Context, svc *service, _ int64) error {
	rows, err := s.stack.poolOf(svc).query(ctx, s.stack.slowLines+"archive", 0.0)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() && pause.For(ctx, time.Second) {
	}
	return rows.Err()
}
