// Command shop is a small service with a watched pool, two routes, and a gate in
// front of the busy one. It needs a PostgreSQL database, and writes nothing to it.
//
//	go run ./examples/shop -database postgres://localhost/postgres
//	poolwatch serve --target http://127.0.0.1:8081
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"net/http"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/poolwatch/poolwatch/poolwatch"
	"github.com/poolwatch/poolwatch/poolwatch/pgxwatch"
)

var (
	database    = flag.String("database", "postgres://localhost/postgres", "PostgreSQL connection string")
	listen      = flag.String("listen", "127.0.0.1:8080", "address for buyers")
	adminListen = flag.String("admin-listen", "127.0.0.1:8081", "address for the feed and /metrics")
)

func main() {
	flag.Parse()
	log.Fatal(run(context.Background()))
}

func run(ctx context.Context) error {
	w := poolwatch.New(poolwatch.Options{Service: "shop"})
	defer w.Close()

	cfg, err := pgxpool.ParseConfig(*database)
	if err != nil {
		return err
	}
	pool, err := pgxwatch.NewPool(ctx, w, "orders", cfg)
	if err != nil {
		return err
	}
	defer pool.Close()

	// One connection is left for whatever does not pass the gate.
	gate, err := w.NewGate("checkout", poolwatch.GateOptions{Pool: "orders", Permits: max(1, int(cfg.MaxConns)-1)})
	if err != nil {
		return err
	}

	prometheus.MustRegister(w)
	admin := http.NewServeMux()
	admin.Handle("/poolwatch/", w.Handler())
	admin.Handle("/metrics", promhttp.Handler())
	public := http.NewServeMux()
	public.Handle("/checkout", checkout(gate, pool))
	public.Handle("GET /products/{id}", product(pool))

	failed := make(chan error, 2)
	go func() { failed <- http.ListenAndServe(*adminListen, admin) }()
	// Routes files each request's connections under its pattern.
	go func() { failed <- http.ListenAndServe(*listen, poolwatch.Routes(public)) }()
	log.Printf("try http://%s/checkout; the feed is at http://%s/poolwatch/feed", *listen, *adminListen)
	return <-failed
}

func product(pool *pgxpool.Pool) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var name string
		// This stands for the lookup.
		err := pool.QueryRow(r.Context(), "SELECT 'product ' || $1 FROM pg_sleep(0.005)", r.PathValue("id")).Scan(&name)
		if err != nil {
			log.Print(err)
			http.Error(w, "unavailable", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, name)
	}
}

func checkout(gate *poolwatch.Gate, pool *pgxpool.Pool) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), 2*time.Second)
		defer cancel()

		permit, err := gate.Acquire(ctx)
		defer permit.Release()
		if err == nil {
			_, err = pool.Exec(ctx, "SELECT pg_sleep(0.02)") // stands for the order
		}
		switch {
		case errors.Is(err, poolwatch.ErrBusy):
			w.Header().Set("Retry-After", "1")
			http.Error(w, "busy; try again", http.StatusTooManyRequests)
		case err != nil:
			log.Print(err)
			http.Error(w, "unavailable", http.StatusServiceUnavailable)
		default:
			fmt.Fprintln(w, "ordered")
		}
	}
}
