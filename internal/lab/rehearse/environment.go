package rehearse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/lab/local"
	"github.com/poolwatch/poolwatch/internal/pause"
)

const (
	// maxSessions has room for the largest pool, and for as many sessions that linger after a cancelled query.
	maxSessions = 400
	// fillPatience bounds the wait for the pools to open their minimum.
	fillPatience = 30 * time.Second
)

// environment is everything that one run of a drill starts.
type environment struct {
	server  *local.Postgres
	network *proxy
	pooler  *local.PgBouncer
	// dsn is how the services connect, and monitor how the dashboard does.
	dsn, monitor string
	services     []*service
	cleanups     []func()
}

func (env *environment) atEnd(cleanup func()) { env.cleanups = append(env.cleanups, cleanup) }

// inBackground runs work until ctx ends or stop is called. stop waits for it.
func inBackground(ctx context.Context, work func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { work(ctx) })
	return func() {
		cancel()
		running.Wait()
	}
}

// background runs work until the environment closes.
func (env *environment) background(work func(context.Context)) {
	env.atEnd(inBackground(context.Background(), work))
}

// serve answers on a free loopback port until the environment closes.
func (env *environment) serve(handler http.Handler) (url string, err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
	env.background(func(ctx context.Context) {
		context.AfterFunc(ctx, func() { _ = server.Close() })
		_ = server.Serve(listener) // It fails only by being closed.
	})
	return "http://" + listener.Addr().String(), nil
}

func (env *environment) close() {
	// A pool waits for its connections to close, and with the network gone they all do at once.
	if env.network != nil {
		env.network.close()
	}
	for _, cleanup := range slices.Backward(env.cleanups) {
		cleanup()
	}
}

func (env *environment) build(ctx context.Context, key frame.PoolKey, w workload) (err error) {
	if w.deploy != nil {
		return w.deploy(ctx, env, key)
	}
	env.server, err = env.startServer(ctx, w.setup)
	if err != nil {
		return err
	}
	env.monitor = env.server.DSN()
	upstream := env.server.Addr()
	mode := ""
	if w.poolerSize > 0 {
		options := local.PgBouncerOptions{Upstream: upstream, PoolSize: w.poolerSize, Users: []string{"shop"}, Settings: map[string]string{"max_client_conn": "1000"}}
		env.pooler, err = local.StartPgBouncer(ctx, options)
		if err != nil {
			return err
		}
		env.atEnd(func() { _ = env.pooler.Close() })
		upstream = env.pooler.Addr()
		mode = "&default_query_exec_mode=exec"
		if w.poolerSize <= w.tuning.MinIdle {
			if err := fillPooler(ctx, upstream, w.poolerSize); err != nil {
				return err
			}
		}
	}
	env.network, err = startProxy(upstream, w.dial, w.idleCutoff)
	if err != nil {
		return err
	}
	env.dsn = fmt.Sprintf("postgres://shop@%s/postgres?sslmode=disable%s", env.network.address, mode)
	return env.deploy(ctx, key, cmp.Or(w.instances, 1), w.tuning)
}

// deploy starts the instances that traffic goes to from now on.
func (env *environment) deploy(ctx context.Context, key frame.PoolKey, instances int, t Tuning) error {
	env.services = nil
	for i := range instances {
		s, err := env.startService(ctx, key, fmt.Sprintf("%s-%d", key.Pool, i+1), env.dsn, t)
		if err != nil {
			return err
		}
		env.services = append(env.services, s)
	}
	return env.awaitFilled(ctx)
}

func (env *environment) startServer(ctx context.Context, setup string) (*local.Postgres, error) {
	server, err := local.StartPostgres(ctx, local.PostgresOptions{MaxConnections: maxSessions})
	if err != nil {
		return nil, err
	}
	env.atEnd(func() { _ = server.Close() })
	return server, execAsSuperuser(ctx, server, "CREATE ROLE shop LOGIN; ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO shop; "+setup)
}

// fillPooler has PgBouncer open size server connections, by holding that many
// transactions at once. It dials one at a time, which would spoil a drill's calm.
func fillPooler(ctx context.Context, address string, size int) error {
	ctx, cancel := context.WithTimeout(ctx, fillPatience)
	defer cancel()
	for range size {
		conn, err := pgx.Connect(ctx, "postgres://shop@"+address+"/postgres?sslmode=disable")
		if err != nil {
			return err
		}
		defer conn.Close(ctx)
		tx, err := conn.Begin(ctx)
		if err != nil {
			return err
		}
		defer func() { _ = tx.Rollback(ctx) }() // If it fails, PgBouncer only dials again.
	}
	return nil
}

func (env *environment) awaitFilled(ctx context.Context) error {
	patient, cancel := context.WithTimeout(ctx, fillPatience)
	defer cancel()
	for _, s := range env.services {
		for !s.filled() {
			if !pause.For(patient, 20*time.Millisecond) {
				return cmp.Or(ctx.Err(), errors.New("the drill's pool did not open its minimum; the machine may be too busy"))
			}
		}
	}
	return nil
}

// targets are what a dashboard reads.
func (env *environment) targets() (urls []string) {
	for _, s := range env.services {
		urls = append(urls, s.url+"/poolwatch/feed")
	}
	if env.pooler != nil {
		urls = append(urls, "pgbouncer://postgres@"+env.pooler.Addr()+"?sslmode=disable")
	}
	return urls
}

// execAsSuperuser runs SQL as the superuser.
func execAsSuperuser(ctx context.Context, server *local.Postgres, statements string) error {
	conn, err := pgx.Connect(ctx, server.DSN())
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statements)
	return err
}
