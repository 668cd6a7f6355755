package seckill_test

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/redis/go-redis/v9"

	"github.com/poolwatch/poolwatch/internal/lab/local"
	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/seckill"
	"github.com/poolwatch/poolwatch/seckill/broker"
)

// product is what a rig sells.
const product = "7"

// rig is the servers of one test, an Admin, and a record of what buyers were told.
type rig struct {
	testing.TB
	*seckill.Admin
	dsn      string
	redisURL string // empty in sync mode

	pool    *pgxpool.Pool
	rdb     redis.UniversalClient
	redis   *local.Redis // nil unless it is a single server
	cluster *local.RedisCluster

	brokerURL string // empty for none
	broker    *brokerServer
	results   map[string]broker.Result // those read so far, by id

	// pace, if set, is that of a crowd.
	pace  time.Duration
	stock int
	told  record
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (r *rig) ok(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func newPool(tb testing.TB, dsn string) *pgxpool.Pool {
	pool := must(pgxpool.New(tb.Context(), dsn))
	tb.Cleanup(pool.Close)
	return pool
}

func newRig(tb testing.TB, dsn, redisURL string, rdb redis.UniversalClient) *rig {
	r := &rig{TB: tb, dsn: dsn, redisURL: redisURL, rdb: rdb, pool: newPool(tb, dsn)}
	if rdb != nil {
		tb.Cleanup(func() { _ = rdb.Close() })
	}
	r.Admin = must(seckill.NewAdmin(tb.Context(), r.pool, rdb))
	return r
}

func syncRig(tb testing.TB) *rig { return newRig(tb, localtest.Database(tb), "", nil) }

func queueRig(tb testing.TB) *rig {
	return queueRigOn(tb, localtest.Database(tb), local.RedisOptions{})
}

func queueRigOn(tb testing.TB, dsn string, opts local.RedisOptions) *rig {
	server := localtest.Redis(tb, opts)
	r := newRig(tb, dsn, server.URL(), redis.NewClient(&redis.Options{Addr: server.Addr()}))
	r.redis = server
	return r
}

func inBothModes(t *testing.T, test func(r *rig)) {
	t.Parallel()
	t.Run("sync", func(t *testing.T) { t.Parallel(); test(syncRig(t)) })
	t.Run("queue", func(t *testing.T) { t.Parallel(); test(queueRig(t)) })
}

func (r *rig) open(stock int) {
	r.Helper()
	defer r.needBroker()()
	r.stock = stock
	r.awaitTopics()
	_, err := r.Open(r.Context(), seckill.Product{ID: product, Stock: int64(stock)})
	r.ok(err)
}

// instance is a running sale, in this process or its own.
type instance struct {
	url func() string
	// stop ends it in good order, and waits for that.
	stop func()
}

// serve runs an instance in this process, on the rig's servers unless cfg has its own.
func (r *rig) serve(cfg seckill.Config) instance {
	r.Helper()
	if cfg.Pool == nil {
		cfg.Pool = newPool(r, r.dsn)
	}
	if cfg.Redis == nil {
		cfg.Redis = r.rdb
	}
	if cfg.Broker == nil && r.brokerURL != "" {
		cfg.Broker = brokerAt(r.brokerURL)
	}
	cfg.Log = slog.New(slog.NewTextHandler(r.Output(), nil))
	sale, err := seckill.New(r.Context(), cfg)
	r.ok(err)
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error, 1)
	go func() { served <- sale.Serve(ctx, listener) }()
	stop := sync.OnceFunc(func() {
		client.CloseIdleConnections()
		cancel()
		if err := <-served; err != nil {
			r.Errorf("Serve: %v", err)
		}
	})
	r.Cleanup(stop)
	return instance{url: func() string { return "http://" + listener.Addr().String() }, stop: stop}
}

func (r *rig) exec(sql string, args ...any) {
	r.Helper()
	localtest.Exec(r, r.dsn, sql, args...)
}

// orders returns the product's order ids by buyer, and fails if a buyer has two.
func (r *rig) orders() map[string]string {
	r.Helper()
	type order struct{ User, ID string }
	rows := localtest.Await(r, "the orders", func() ([]order, error) {
		rows, _ := r.pool.Query(r.Context(), "SELECT user_id, id::text FROM seckill_orders WHERE product_id = $1", product)
		return pgx.CollectRows(rows, pgx.RowToStructByPos[order])
	})
	orders := map[string]string{}
	for _, o := range rows {
		if orders[o.User] != "" {
			r.Errorf("%s has two orders", o.User)
		}
		orders[o.User] = o.ID
	}
	return orders
}

// awaitBooks waits until the books balance and satisfy want.
func (r *rig) awaitBooks(what string, want func(seckill.Books) bool) seckill.Books {
	r.Helper()
	return localtest.Await(r, what, func() (seckill.Books, error) {
		books, err := r.Audit(r.Context(), product)
		if err == nil && (!books.Balanced || !want(books)) {
			err = fmt.Errorf("the books are %+v", books)
		}
		return books, err
	})
}

// key returns the name of one of the product's keys in Redis.
func (r *rig) key(name string) string {
	epoch := localtest.Await(r, "the epoch", func() (epoch int64, err error) {
		err = r.pool.QueryRow(r.Context(), "SELECT epoch FROM seckill_products WHERE product_id = $1", product).Scan(&epoch)
		return epoch, err
	})
	return fmt.Sprintf("seckill:v1:{%s}:%d:%s", product, epoch, name)
}

// holdWrites keeps every order from being written until release is called.
func (r *rig) holdWrites() (release func()) { return r.hold("SELECT FROM seckill_products FOR UPDATE") }

// Locks on the orders. Under either, a batch has not begun and the stock row is free.
const (
	writesWait   = "SHARE"
	readsWaitToo = "ACCESS EXCLUSIVE"
)

func (r *rig) lockOrders(mode string) (release func()) {
	return r.hold("LOCK seckill_orders IN " + mode + " MODE")
}

func (r *rig) hold(lock string) (release func()) {
	conn := must(pgx.Connect(r.Context(), r.dsn))
	_, err := conn.Exec(r.Context(), "BEGIN; "+lock)
	r.ok(err)
	release = sync.OnceFunc(func() { _ = conn.Close(context.Background()) })
	r.Cleanup(release)
	return release
}

// awaitBlockedWriter waits until a batch stands behind holdWrites.
func (r *rig) awaitBlockedWriter() {
	r.Helper()
	localtest.Eventually(r, "a writer to wait for the stock row", func() (blocked bool) {
		const sql = "SELECT EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock')"
		return r.pool.QueryRow(r.Context(), sql).Scan(&blocked) == nil && blocked
	})
}

// refuseOrders makes PostgreSQL refuse the buyers whose ids begin with "bad", until allow is called.
func (r *rig) refuseOrders() (allow func()) {
	r.exec("ALTER TABLE seckill_orders ADD CONSTRAINT no_bad CHECK (user_id NOT LIKE 'bad%') NOT VALID")
	return func() { r.exec("ALTER TABLE seckill_orders DROP CONSTRAINT no_bad") }
}
