package rehearse

import (
	"context"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/poolwatch/poolwatch/internal/pause"
)

// A fault changes a drill's servers. What it leaves running ends with the environment.
type fault func(context.Context, *environment) error

// asSuperuser is a fault that runs statements, each in a transaction of its own.
func asSuperuser(statements ...string) fault {
	return func(ctx context.Context, env *environment) error {
		for _, statement := range statements {
			if err := execAsSuperuser(ctx, env.server, statement); err != nil {
				return err
			}
		}
		return nil
	}
}

const (
	awaitStandby = "ALTER SYSTEM SET synchronous_standby_names = 'replica'"
	reload       = "SELECT pg_reload_conf()"
)

// connectAs opens a session of another client.
func (env *environment) connectAs(ctx context.Context, application string) (*pgx.Conn, error) {
	return pgx.Connect(ctx, env.server.DSN()+"&application_name="+application)
}

func holdLock(ctx context.Context, env *environment) error {
	conn, err := env.connectAs(ctx, "nightly-report")
	if err != nil {
		return err
	}
	env.atEnd(func() { _ = conn.Close(context.Background()) })
	_, err = conn.Exec(ctx, "BEGIN; LOCK TABLE stock IN SHARE MODE")
	return err
}

// runReports has another client run endless queries. They get only a sliver of the
// processor, since the dashboard and other drills need the rest.
func runReports(ctx context.Context, env *environment) error {
	const reports = 6
	for range reports {
		conn, err := env.connectAs(ctx, "analytics")
		if err != nil {
			return err
		}
		pid := int(conn.PgConn().PID())
		env.background(func(ctx context.Context) {
			defer conn.Close(ctx)
			_, _ = conn.Exec(ctx, "SELECT count(*) FROM (SELECT generate_series(1, 1e13)) AS sales") // It is only ever cancelled.
		})
		env.background(func(ctx context.Context) { throttle(ctx, always(time.Second), 5*time.Millisecond, pid) })
	}
	return nil
}

// starve gives the server's sessions a sliver of the processor, as a limit on it does.
func starve(stopped func() time.Duration) fault {
	return func(ctx context.Context, env *environment) error {
		conn, err := env.connectAs(ctx, "drill")
		if err != nil {
			return err
		}
		defer conn.Close(ctx)
		var pids []int
		err = conn.QueryRow(ctx, "SELECT array_agg(pid) FROM pg_stat_activity WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()").Scan(&pids)
		env.background(func(ctx context.Context) { throttle(ctx, stopped, 10*time.Millisecond, pids...) })
		return err
	}
}

// throttle lets processes that the drill has started run only for moments, until ctx ends.
func throttle(ctx context.Context, stopped func() time.Duration, running time.Duration, pids ...int) {
	signal := func(s syscall.Signal) {
		for i, pid := range pids {
			// One that has ended is left alone from then on, since its pid may be given out again.
			if pid != 0 && syscall.Kill(pid, s) != nil {
				pids[i] = 0
			}
		}
	}
	for pause.For(ctx, running) {
		signal(syscall.SIGSTOP)
		pause.For(ctx, stopped())
		signal(syscall.SIGCONT)
	}
}

func always(d time.Duration) func() time.Duration { return func() time.Duration { return d } }

// failOver puts a read-only server in the place of the first, and kills that.
func failOver(ctx context.Context, env *environment) error {
	standby, err := env.startServer(ctx, stockTable+"; ALTER ROLE shop SET default_transaction_read_only = on")
	if err != nil {
		return err
	}
	env.network.upstream.Store(new(standby.Addr()))
	return env.server.Kill()
}
