package seckill_test

import (
	"context"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/redis/go-redis/v9"

	"github.com/poolwatch/poolwatch/seckill"
)

func Example() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if err := sell(ctx); err != nil {
		log.Print(err)
	}
}

func sell(ctx context.Context) error {
	pool, err := pgxpool.New(ctx, "postgres://shop@127.0.0.1/shop?pool_max_conns=20")
	if err != nil {
		return err
	}
	defer pool.Close()
	rdb := redis.NewClient(&redis.Options{Addr: "127.0.0.1:6379", ContextTimeoutEnabled: true})
	defer rdb.Close()

	sale, err := seckill.New(ctx, seckill.Config{
		Pool: pool, Redis: rdb, UserHeader: "X-User-Id",
		Eligible: func(r *http.Request, _, _ string) (bool, error) { return r.Header.Get("X-Member") == "yes", nil },
	})
	if err != nil {
		return err
	}
	if _, err := sale.Open(ctx, seckill.Product{ID: "7", Stock: 100}); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:9480")
	if err != nil {
		return err
	}
	return sale.Serve(ctx, listener)
}
