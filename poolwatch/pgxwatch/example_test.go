package pgxwatch_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/poolwatch/poolwatch/poolwatch"
	"github.com/poolwatch/poolwatch/poolwatch/pgxwatch"
)

func ExampleNewPool() {
	w := poolwatch.New(poolwatch.Options{Service: "shop"})
	defer w.Close()

	cfg, err := pgxpool.ParseConfig("postgres://shop@db.example/shop?pool_max_conns=30")
	if err != nil {
		log.Print(err)
		return
	}
	pool, err := pgxwatch.NewPool(context.Background(), w, "orders", cfg, pgxwatch.WithKeepalive(time.Minute))
	if err != nil {
		log.Print(err)
		return
	}
	defer pool.Close()

	// It is a plain pool, and dials when it is first used.
	fmt.Printf("%T of %d\n", pool, pool.Stat().MaxConns())
	// Output: *pgxpool.Pool of 30
}
