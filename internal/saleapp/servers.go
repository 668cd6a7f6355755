// Package saleapp is the flash sale as a program: it connects to the servers,
// and runs a Sale with a Watcher and listeners of its own.
package saleapp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/redis/go-redis/v9"
)

// connectTimeout applies where the connection string has none.
const connectTimeout = 10 * time.Second

var errRedisAway = errors.New("reach Redis")

// Servers are the sale's PostgreSQL and, unless that is empty, its Redis.
type Servers struct{ Database, Redis string }

func poolConfig(dsn string) (*pgxpool.Config, error) {
	const want = "--database must be a PostgreSQL connection string, such as postgres://shop@db/shop"
	if dsn == "" {
		return nil, errors.New(want)
	}
	cfg, err := pgxpool.ParseConfig(dsn)
	if err != nil {
		// pgx quotes the string, and cannot find the password in one that is malformed.
		_, setting, found := strings.Cut(err.Error(), "`: cannot parse pool_")
		if name, _, _ := strings.Cut(setting, " "); found {
			return nil, fmt.Errorf("--database: pool_%s has a value that cannot be read", name)
		}
		return nil, errors.New(want)
	}
	for name := range cfg.ConnConfig.RuntimeParams {
		if strings.HasPrefix(name, "pool_") {
			return nil, fmt.Errorf("--database: %s is not a pool setting; the size is pool_max_conns", name)
		}
	}
	cfg.ConnConfig.ConnectTimeout = cmp.Or(cfg.ConnConfig.ConnectTimeout, connectTimeout)
	return cfg, nil
}

func pingDatabase(ctx context.Context, pool *pgxpool.Pool) error {
	if err := pool.Ping(ctx); err != nil {
		return fmt.Errorf("reach PostgreSQL: %w", err)
	}
	return nil
}

// newRedis returns nil for the empty address. Its client keeps to deadlines and
// dials once, so that buyers hear of an outage at once.
func newRedis(address string) (redis.UniversalClient, error) {
	if address == "" {
		return nil, nil
	}
	u, err := url.Parse(address)
	// A password with an unescaped "/" or "?" is read as other parts, which errors quote.
	if err != nil || u.Opaque != "" || u.Scheme == "" || u.User == nil && strings.Contains(address, "@") {
		return nil, errors.New("--redis must look like redis://host:6379 or redis+cluster://host:6379?addr=other:6379")
	}
	var cluster bool
	if u.Scheme, cluster = strings.CutSuffix(u.Scheme, "+cluster"); cluster {
		opts, err := redis.ParseClusterURL(u.String())
		if err != nil {
			return nil, fmt.Errorf("--redis: %w", err)
		}
		opts.ContextTimeoutEnabled, opts.DialerRetries = true, 1
		return redis.NewClusterClient(opts), nil
	}
	opts, err := redis.ParseURL(u.String())
	if err != nil {
		return nil, fmt.Errorf("--redis: %w", err)
	}
	opts.ContextTimeoutEnabled, opts.DialerRetries = true, 1
	return redis.NewClient(opts), nil
}

func pingRedis(ctx context.Context, rdb redis.UniversalClient) error {
	info := rdb.InfoMap(ctx, "cluster")
	if err := info.Err(); err != nil {
		return fmt.Errorf("%w: %w", errRedisAway, err)
	}
	if _, single := rdb.(*redis.Client); single && info.Item("Cluster", "cluster_enabled") == "1" {
		return errors.New("--redis names a node of a cluster; write redis+cluster://")
	}
	return nil
}
