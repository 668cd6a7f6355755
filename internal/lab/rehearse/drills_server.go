package rehearse

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/poolwatch/poolwatch/internal/judge/diagnose"
)

// The drills in which the server changes.

var slowQuery = newDrill(diagnose.SlowQuery, "An index is dropped, and one statement reads the whole table.", func(v Variation) workload {
	// A sleep for each row that a plan visits stands in for a cold disk.
	const setup = `
		CREATE TABLE orders AS SELECT generate_series(1, 6) AS customer;
		CREATE INDEX by_customer ON orders (customer);
		CREATE FUNCTION read_page(int) RETURNS bool COST 0.001 LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(%f); RETURN true; END';
		ALTER ROLE shop SET enable_seqscan = off;
		ALTER ROLE shop SET jit = off`
	listOrders := v.at(v.Use, func(ctx context.Context, s *service, caller int64) error {
		return s.exec(ctx, "SELECT * FROM orders WHERE read_page(customer) AND customer = $1", 1+caller%6)
	})
	return workload{
		tuning: v.warm(), setup: fmt.Sprintf(setup, v.Hold.Seconds()),
		calm: []traffic{listOrders}, trouble: []traffic{listOrders},
		inject: func(ctx context.Context, env *environment) error {
			return execAsSuperuser(ctx, env.server, "DROP INDEX by_customer")
		},
	}
})

var lockContention = newDrill(diagnose.LockContention, "Every caller updates one row, or one transaction sits on a lock.", func(v Variation) workload {
	reserve := func(products int64) call {
		return func(ctx context.Context, s *service, caller int64) error {
			return s.exec(ctx, "UPDATE stock SET units = units - 1 WHERE product = $1 RETURNING pg_sleep($2)", 1+caller%products, v.Hold.Seconds())
		}
	}
	w := workload{
		tuning: v.warm(), setup: stockTable,
		calm: []traffic{v.at(v.Use, reserve(stockRows))}, trouble: []traffic{v.at(0.8, reserve(1))},
	}
	if v.otherForm() {
		w.inject = holdLock
		w.trouble = w.calm
	}
	return w
})

const (
	stockRows  = 1000
	stockTable = "CREATE TABLE stock (product int PRIMARY KEY, units int); INSERT INTO stock SELECT generate_series(1, 1000), 1000000"
)

func holdLock(ctx context.Context, env *environment) error {
	conn, err := pgx.Connect(ctx, env.server.DSN()+"&application_name=nightly-report")
	if err != nil {
		return err
	}
	env.atEnd(func() { _ = conn.Close(context.Background()) })
	_, err = conn.Exec(ctx, "BEGIN; LOCK TABLE stock IN SHARE MODE")
	return err
}

var unreachable = newDrill(diagnose.Unreachable, "The server stops, or the network to it does.", func(v Variation) workload {
	// The deadline is what tells a caller that nothing answers.
	steady := v.usual()
	steady.deadline = max(time.Second, 2*v.Hold)
	return workload{
		tuning: v.warm(), calm: []traffic{steady}, trouble: []traffic{steady},
		inject: func(_ context.Context, env *environment) error {
			if v.otherForm() {
				env.network.blackHole.Store(true)
				return nil
			}
			return env.server.Stop()
		},
	}
})
