package seckill

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net/http"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/redis/go-redis/v9"
	"golang.org/x/net/http/httpguts"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/poolwatch"
	"github.com/poolwatch/poolwatch/seckill/broker"
)

const (
	defaultCommitWait    = 100 * time.Millisecond
	defaultQueueCapacity = 100_000
	// defaultBuyerRate is more than anybody can click.
	defaultBuyerRate = 10
	// defaultMaxStreams holds the streams to about 150 MiB.
	defaultMaxStreams = 5000

	// maxCommitWait is well within the time that Serve gives an answer.
	maxCommitWait = 10 * time.Second
	// slowestRate is about one request a quarter of an hour.
	slowestRate = 0.001
)

// Config configures a Sale. Only Pool is required.
type Config struct {
	// Pool is where orders are written.
	Pool *pgxpool.Pool
	// PoolName is the name under which the Watcher knows Pool. The default is "orders".
	PoolName string
	// Redis, a single server or a cluster, turns queue mode on. New refuses one that
	// would evict the sale's keys. Without it, or with another than the one that
	// holds a product's queue, that product is answered UNAVAILABLE.
	Redis redis.UniversalClient
	// Broker, from the package kafka or rabbitmq, is the queue of record: a buyer hears
	// QUEUING only once it has the reservation. It also gets every result. A product keeps
	// its broker, and an instance with none or another answers UNAVAILABLE for its queue.
	Broker broker.Broker
	// Sync takes the products out of queue mode: it drains their queues through
	// Redis, and then every instance sells them from PostgreSQL while this one runs.
	Sync bool
	// Watcher records every stage, the queue and the books. It takes one Sale at
	// a time: the next can be made once this one's Run has returned.
	Watcher *poolwatch.Watcher
	// Log defaults to slog.Default().
	Log *slog.Logger

	// Eligible makes the eligibility and risk checks, for each submission. False
	// is answered NOT_ELIGIBLE and an error UNAVAILABLE, except to a buyer who
	// already holds a unit. The request's body has been read. Nil admits all.
	Eligible func(r *http.Request, productID, userID string) (bool, error)
	// UserHeader, if set, is the only source of the buyer's id. A proxy in front
	// must authenticate the buyer and overwrite the header.
	UserHeader string

	// Permits is how many orders or batches may be written at once, through a
	// gate named "seckill". The default is 80% of the pool.
	Permits int
	// Adaptive makes Permits a ceiling, under which the gate finds its own limit.
	Adaptive bool
	// NoGate lets every request go straight to the pool. It is for rehearsals.
	NoGate bool

	// CommitWait is how long a queued request waits for its order before it is
	// answered QUEUING. The default is 100 ms; a negative value means no wait.
	CommitWait time.Duration
	// QueueCapacity bounds each product's queue. The default is 100,000.
	QueueCapacity int
	// FallBackToDatabase keeps selling, in sync mode, while Redis is down. Buyers
	// who were queued may lose their unit. Otherwise the answer is UNAVAILABLE.
	FallBackToDatabase bool

	// BuyerRate is the submissions a second that this instance takes from one
	// buyer, and twice that at once. The default is 10; a negative value means no limit.
	BuyerRate float64
	// MaxRate is the submissions a second that this instance takes in all, and as
	// many at once. The default is no limit.
	MaxRate float64
	// MaxStreams bounds the open event streams. The default is 5,000.
	MaxStreams int
}

func (c Config) check() error {
	usable := func(rate float64) bool { return rate == 0 || rate >= slowestRate && rate <= math.MaxInt32/2 }
	switch {
	case c.Pool == nil:
		return errors.New("the Config has no Pool")
	case c.Broker != nil && c.FallBackToDatabase:
		return errors.New("a broker keeps every queued buyer's unit, and falling back to the database would sell them again; choose one")
	case c.Permits < 0:
		return fmt.Errorf("the permits are %d; they cannot be negative", c.Permits)
	case c.Permits > 0 && c.NoGate:
		return errors.New("permits are set and the gate is off; choose one")
	case c.Adaptive && c.NoGate:
		return errors.New("the gate is adaptive and it is off; choose one")
	case c.CommitWait > maxCommitWait:
		return fmt.Errorf("the commit wait is %v; it can be %v at most", c.CommitWait, maxCommitWait)
	case c.QueueCapacity < 0:
		return fmt.Errorf("the queue's capacity is %d; it cannot be negative", c.QueueCapacity)
	case c.MaxStreams < 0:
		return fmt.Errorf("the limit on streams is %d; it cannot be negative", c.MaxStreams)
	case !usable(c.MaxRate):
		return fmt.Errorf("the overall rate is %v; give requests a second, from %v to a billion", c.MaxRate, slowestRate)
	case !usable(max(c.BuyerRate, 0)):
		return fmt.Errorf("a buyer's rate is %v; give requests a second, from %v to a billion", c.BuyerRate, slowestRate)
	case c.UserHeader != "" && !httpguts.ValidHeaderFieldName(c.UserHeader):
		return fmt.Errorf("%q is not a header's name; write it like X-User-Id", c.UserHeader)
	}
	return nil
}

func (c Config) withDefaults() Config {
	c.PoolName = cmp.Or(c.PoolName, "orders")
	c.Log = cmp.Or(c.Log, slog.Default())
	c.Permits = cmp.Or(c.Permits, int(frame.GatedShare*float64(c.Pool.Stat().MaxConns())), 1)
	c.CommitWait = cmp.Or(c.CommitWait, defaultCommitWait)
	c.QueueCapacity = cmp.Or(c.QueueCapacity, defaultQueueCapacity)
	c.BuyerRate = cmp.Or(c.BuyerRate, defaultBuyerRate)
	c.MaxStreams = cmp.Or(c.MaxStreams, defaultMaxStreams)
	return c
}
