package rehearse

import (
	"context"
	"fmt"
	"time"

	"github.com/poolwatch/poolwatch/internal/judge/diagnose"
	"github.com/poolwatch/poolwatch/poolwatch"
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
		return s.exec(poolwatch.WithRoute(ctx, "GET /orders"), "SELECT * FROM orders WHERE read_page(customer) AND customer = $1", 1+caller%6)
	})
	return workload{
		tuning: v.warm(), setup: fmt.Sprintf(setup, v.Hold.Seconds()),
		calm: []traffic{listOrders}, trouble: []traffic{listOrders},
		inject: asSuperuser("DROP INDEX by_customer"),
	}
})

var lockContention = newDrill(diagnose.LockContention, "Every caller updates one row, or one transaction sits on a lock.", func(v Variation) workload {
	w := workload{
		tuning: v.warm(), setup: stockTable,
		calm: []traffic{v.at(v.Use, reserve(v, stockRows))}, trouble: []traffic{v.at(0.8, reserve(v, 1))},
	}
	if v.otherForm() {
		w.inject = holdLock
		w.trouble = w.calm
	}
	return w
})

// reserve takes a unit of one of so many products.
func reserve(v Variation, products int64) call {
	route := "POST /checkout"
	if products == 1 {
		route = "POST /flash-sale"
	}
	return func(ctx context.Context, s *service, caller int64) error {
		return s.exec(poolwatch.WithRoute(ctx, route), "UPDATE stock SET units = units - 1 WHERE product = $1 RETURNING pg_sleep($2)", 1+caller%products, v.Hold.Seconds())
	}
}

const (
	stockRows  = 1000
	stockTable = "CREATE TABLE stock (product int PRIMARY KEY, units int); INSERT INTO stock SELECT generate_series(1, 1000), 1000000"
)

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

var slowCommit = newDrill(diagnose.SlowCommit, "The synchronous standby is lost, and every commit waits for it.", func(v Variation) workload {
	writes := []traffic{v.at(v.Use, reserve(v, stockRows))}
	return workload{tuning: v.warm(), setup: stockTable, calm: writes, inject: asSuperuser(awaitStandby, reload), trouble: writes}
})

var slowNetwork = newDrill(diagnose.SlowNetwork, "The server moves far away, and each round trip takes longer than its query.", func(v Variation) workload {
	return workload{
		tuning: v.warm(), calm: []traffic{v.usual()}, trouble: []traffic{v.usual()},
		inject: func(_ context.Context, env *environment) error {
			env.network.latency.Store(int64(4 * v.Hold))
			return nil
		},
	}
})

var serverBusy = newDrill(diagnose.ServerBusy, "Another client's reports, or a limit on the processor, slow every statement down.", func(v Variation) workload {
	v = v.atMost(30)
	if v.otherForm() {
		steady := v.usual()
		steady.deadline = time.Minute
		return workload{tuning: v.warm(), calm: []traffic{steady}, inject: starve(always(6 * v.Hold)), trouble: []traffic{steady}}
	}
	// Longer sleeps stand in for the disk that the reports take.
	return workload{tuning: v.warm(), calm: []traffic{v.usual()}, inject: runReports, trouble: []traffic{v.at(v.Use, query(5*v.Hold))}}
})

var loginRefused = newDrill(diagnose.LoginRefused, "The role may no longer log in, and the pool finds out as its connections retire.", func(v Variation) workload {
	tuning := v.warm()
	tuning.MaxLifetime, tuning.LifetimeJitter = v.Calm+2*time.Second, time.Duration(v.Size)*time.Second
	return workload{tuning: tuning, calm: []traffic{v.usual()}, inject: asSuperuser("ALTER ROLE shop NOLOGIN"), trouble: []traffic{v.usual()}}
})

var readOnly = newDrill(diagnose.ReadOnly, "A failover leaves the pool on a server that takes no writes.", func(v Variation) workload {
	writes := []traffic{v.at(v.Use, reserve(v, stockRows))}
	return workload{tuning: v.warm(), setup: stockTable, dial: v.Dial, calm: writes, inject: failOver, trouble: writes}
})
