package saleapp

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/poolwatch/poolwatch/seckill"
)

// Open puts a product on sale, and creates the sale's tables if they are missing.
func Open(ctx context.Context, servers Servers, product seckill.Product) (opened bool, err error) {
	err = withAdmin(ctx, servers, pingDatabase, func(admin *seckill.Admin) error {
		opened, err = admin.Open(ctx, product)
		return err
	})
	return opened, err
}

// Close ends a product's sale. PostgreSQL is enough for that, so it goes on if Redis is down.
func Close(ctx context.Context, servers Servers, product string, log *slog.Logger) error {
	end := func(admin *seckill.Admin) error { return admin.Close(ctx, product) }
	err := Administer(ctx, servers, end)
	if errors.Is(err, errRedisAway) {
		log.Warn("closing without Redis; the instances wind up the queue when it is back", "error", err)
		return Administer(ctx, Servers{Database: servers.Database}, end)
	}
	return err
}

// Administer connects to a database that has had a sale, calls do with an Admin, and disconnects.
func Administer(ctx context.Context, servers Servers, do func(*seckill.Admin) error) error {
	return withAdmin(ctx, servers, requireSale, do)
}

// requireSale keeps a mistyped database from being given the sale's tables.
func requireSale(ctx context.Context, pool *pgxpool.Pool) error {
	var exists bool
	// This mode also works behind PgBouncer, whatever the connection string says.
	if err := pool.QueryRow(ctx, "SELECT to_regclass('seckill_products') IS NOT NULL", pgx.QueryExecModeExec).Scan(&exists); err != nil {
		return fmt.Errorf("reach PostgreSQL: %w", err)
	}
	if !exists {
		return fmt.Errorf("no such product: no sale was ever opened in the database %q", pool.Config().ConnConfig.Database)
	}
	return nil
}

func withAdmin(ctx context.Context, servers Servers, check func(context.Context, *pgxpool.Pool) error, do func(*seckill.Admin) error) error {
	cfg, err := poolConfig(servers.Database)
	if err != nil {
		return err
	}
	rdb, err := newRedis(servers.Redis)
	if err != nil {
		return err
	}
	if rdb != nil {
		defer rdb.Close()
		if err := pingRedis(ctx, rdb); err != nil {
			return err
		}
	}
	// The string is often the instances' own, whose minimum is no use to one command.
	cfg.MinConns, cfg.MinIdleConns = 0, 0
	pool, err := pgxpool.NewWithConfig(ctx, cfg)
	if err != nil {
		return err
	}
	defer pool.Close()
	if err := check(ctx, pool); err != nil {
		return err
	}
	admin, err := seckill.NewAdmin(ctx, pool, rdb)
	if err != nil {
		return err
	}
	return do(admin.WithBroker(servers.Broker))
}
