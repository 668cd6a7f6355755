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
)

const (
	// maxSessions has room for the largest pool, and for as many sessions that linger after a cancelled query.
	maxSessions = 400
	// fillPatience bounds the wait for the pools to open their minimum.
	fillPatience = 30 * time.Second
)

// stage is everything that one run of a drill starts.
type stage struct {
	server   *local.Postgres
	network  *proxy
	pooler   *local.PgBouncer
	services []*service
	cleanups []func()
}

func (st *stage) atEnd(cleanup func()) { st.cleanups = append(st.cleanups, cleanup) }

// background runs work until the stage closes.
func (st *stage) background(work func(context.Context)) {
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { work(ctx) })
	st.atEnd(func() { stop(); running.Wait() })
}

// serve answers on a free loopback port until the stage closes.
func (st *stage) serve(handler http.Handler) (url string, err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
	st.background(func(ctx context.Context) {
		context.AfterFunc(ctx, func() { _ = server.Close() })
		_ = server.Serve(listener) // It fails only by being closed.
	})
	return "http://" + listener.Addr().String(), nil
}

func (st *stage) close() {
	// A pool waits for its connections to close, and with the network gone they all do at once.
	if st.network != nil {
		st.network.close()
	}
	for _, cleanup := range slices.Backward(st.cleanups) {
		cleanup()
	}
}

func (st *stage) build(ctx context.Context, key frame.PoolKey, sc script) (err error) {
	if st.server, err = st.startServer(ctx, sc.setup); err != nil {
		return err
	}
	upstream, mode := st.server.Addr(), ""
	if sc.poolerSize > 0 {
		options := local.PgBouncerOptions{Upstream: upstream, PoolSize: sc.poolerSize, Users: []string{"shop"}, Settings: map[string]string{"max_client_conn": "1000"}}
		if st.pooler, err = local.StartPgBouncer(ctx, options); err != nil {
			return err
		}
		st.atEnd(func() { _ = st.pooler.Close() })
		upstream, mode = st.pooler.Addr(), "&default_query_exec_mode=exec"
		if sc.poolerSize <= sc.tuning.MinIdle {
			if err := fillPooler(ctx, upstream, sc.poolerSize); err != nil {
				return err
			}
		}
	}
	if st.network, err = startProxy(upstream, sc.dial, sc.idleCutoff); err != nil {
		return err
	}
	dsn := fmt.Sprintf("postgres://shop@%s/postgres?sslmode=disable%s", st.network.listener.Addr(), mode)
	for i := range cmp.Or(sc.instances, 1) {
		s, err := st.startService(ctx, key, fmt.Sprintf("%s-%d", key.Pool, i+1), dsn, sc.tuning)
		if err != nil {
			return err
		}
		st.services = append(st.services, s)
	}
	return st.awaitFilled(ctx)
}

func (st *stage) startServer(ctx context.Context, setup string) (*local.Postgres, error) {
	server, err := local.StartPostgres(ctx, local.PostgresOptions{MaxConnections: maxSessions})
	if err != nil {
		return nil, err
	}
	st.atEnd(func() { _ = server.Close() })
	return server, administer(ctx, server, "CREATE ROLE shop LOGIN; ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO shop; "+setup)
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

func (st *stage) awaitFilled(ctx context.Context) error {
	patient, cancel := context.WithTimeout(ctx, fillPatience)
	defer cancel()
	for _, s := range st.services {
		for !s.filled() {
			if !sleep(patient, 20*time.Millisecond) {
				return cmp.Or(ctx.Err(), errors.New("the drill's pool did not open its minimum; the machine may be too busy"))
			}
		}
	}
	return nil
}

// targets are what a dashboard reads.
func (st *stage) targets() (urls []string) {
	for _, s := range st.services {
		urls = append(urls, s.url+"/poolwatch/feed")
	}
	if st.pooler != nil {
		urls = append(urls, "pgbouncer://postgres@"+st.pooler.Addr()+"?sslmode=disable")
	}
	return urls
}

// administer runs SQL as the superuser.
func administer(ctx context.Context, server *local.Postgres, statements string) error {
	conn, err := pgx.Connect(ctx, server.DSN())
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statements)
	return err
}
