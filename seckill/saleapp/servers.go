// Package saleapp is the flash sale as a program: it connects to the servers,
// and runs a Sale with a Watcher and listeners of its own.
package saleapp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/redis/go-redis/v9"

	"github.com/poolwatch/poolwatch/internal/address"
	"github.com/poolwatch/poolwatch/seckill/broker"
)

// connectTimeout applies where the connection string has none.
const connectTimeout = 10 * time.Second

var errRedisAway = errors.New("reach Redis")

// Servers are the sale's PostgreSQL and, unless they are empty, its Redis and its broker.
type Servers struct {
	Database, Redis string
	Broker          broker.Broker
}

func poolConfig(dsn string) (*pgxpool.Config, error) {
	cfg, err := address.Postgres(dsn)
	if err != nil {
		return nil, fmt.Errorf("--database must be a PostgreSQL connection string: %w", err)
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
func newRedis(text string) (redis.UniversalClient, error) {
	if text == "" {
		return nil, nil
	}
	single, cluster, err := address.Redis(text)
	switch {
	case err != nil:
		return nil, fmt.Errorf("--redis must look like redis://:password@host:6379 or redis+cluster://host:6379?addr=other:6379: %w", err)
	case cluster != nil:
		cluster.ContextTimeoutEnabled, cluster.DialerRetries = true, 1
		return redis.NewClusterClient(cluster), nil
	default:
		single.ContextTimeoutEnabled, single.DialerRetries = true, 1
		return redis.NewClient(single), nil
	}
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
