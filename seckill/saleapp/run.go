package saleapp

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"

	"golang.org/x/sync/errgroup"

	"github.com/poolwatch/poolwatch/poolwatch"
	"github.com/poolwatch/poolwatch/poolwatch/pgxwatch"
	"github.com/poolwatch/poolwatch/poolwatch/rediswatch"
	"github.com/poolwatch/poolwatch/seckill"
	"github.com/poolwatch/poolwatch/seckill/internal/link"
)

// The pools' names on the dashboard.
const (
	ordersPool = "orders"
	stockPool  = "stock"
)

// Settings describe one instance.
type Settings struct {
	Servers
	// Listen is for buyers. AdminListen, unless empty, has the feed and /metrics.
	Listen, AdminListen string
	// TrustUserID lets buyers off loopback say who they are, with no Sale.UserHeader.
	TrustUserID bool
	// Watcher's Instance defaults to the host's name and Listen's port.
	Watcher poolwatch.Options
	// Sale needs a Log. Its servers and Watcher are filled in.
	Sale seckill.Config
}

// Run serves until ctx ends, and returns once it has finished what it held.
func Run(ctx context.Context, s Settings) error {
	buyers, err := net.Listen("tcp", s.Listen)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	defer buyers.Close()
	if loopback := buyers.Addr().(*net.TCPAddr).IP.IsLoopback(); !loopback && s.Sale.UserHeader == "" && !s.TrustUserID {
		return fmt.Errorf("--listen %s is not loopback, so anybody could buy, and read orders, under any userId: "+
			"pass --user-header NAME behind a proxy that authenticates buyers, or --trust-user-id if only your own services can connect", s.Listen)
	}
	var operators net.Listener
	if s.AdminListen != "" {
		operators, err = net.Listen("tcp", s.AdminListen)
		if err != nil {
			return fmt.Errorf("--admin-listen: %w", err)
		}
		defer operators.Close()
	}

	s.Watcher.Instance = cmp.Or(s.Watcher.Instance, instanceName(buyers))
	s.Sale.Watcher = poolwatch.New(s.Watcher)
	defer s.Sale.Watcher.Close()
	s.Sale.Redis, err = newRedis(s.Redis)
	if err != nil {
		return err
	}
	if s.Sale.Redis != nil {
		defer s.Sale.Redis.Close()
		if err := watchRedis(ctx, s.Sale); err != nil {
			return err
		}
	}
	s.Sale.Broker = s.Broker
	if s.Broker != nil {
		// A mistyped address or password is better told now than retried for ever.
		conn, err := link.Connect(ctx, s.Broker)
		if err != nil {
			return err
		}
		conn.Close()
	}
	cfg, err := poolConfig(s.Database)
	if err != nil {
		return err
	}
	s.Sale.PoolName = ordersPool
	s.Sale.Pool, err = pgxwatch.NewPool(ctx, s.Sale.Watcher, ordersPool, cfg)
	if err != nil {
		return err
	}
	defer s.Sale.Pool.Close()
	if err := pingDatabase(ctx, s.Sale.Pool); err != nil {
		return err
	}
	return serve(ctx, s.Sale, buyers, operators)
}

func serve(ctx context.Context, cfg seckill.Config, buyers, operators net.Listener) error {
	sale, err := seckill.New(ctx, cfg)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return sale.Serve(ctx, buyers) })
	cfg.Log.Info("selling", "url", "http://"+buyers.Addr().String(), "queue", cfg.Redis != nil && !cfg.Sync)
	if operators != nil {
		group.Go(func() error { return serveAdmin(ctx, operators, cfg.Watcher) })
		cfg.Log.Info("serving the feed and /metrics", "admin", "http://"+operators.Addr().String())
	}
	return group.Wait()
}

// watchRedis lets an instance start without Redis only if it can sell without it.
func watchRedis(ctx context.Context, cfg seckill.Config) error {
	if err := pingRedis(ctx, cfg.Redis); err != nil {
		if !cfg.FallBackToDatabase && !cfg.Sync {
			return err
		}
		cfg.Log.Warn("starting without Redis", "error", err)
	}
	return rediswatch.Watch(cfg.Watcher, stockPool, cfg.Redis)
}

// instanceName tells apart the instances on one host.
func instanceName(listener net.Listener) string {
	host, _ := os.Hostname()
	return fmt.Sprintf("%s:%d", cmp.Or(host, "localhost"), listener.Addr().(*net.TCPAddr).Port)
}
