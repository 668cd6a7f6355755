package rehearse

import (
	"context"
	"time"

	"github.com/poolwatch/poolwatch/internal/judge/diagnose"
	"github.com/poolwatch/poolwatch/internal/pause"
)

// The drills in which the application's code is at fault. Its functions have
// names, since a finding blames them.

var idleInTransaction = newDrill(diagnose.IdleInTransaction, "A remote call between two statements becomes slow.", func(v Variation) workload {
	return workload{
		tuning:  v.warm(),
		calm:    []traffic{v.at(v.Use, checkout{query: v.Hold, payment: time.Millisecond}.pay)},
		trouble: []traffic{v.at(v.Use, checkout{query: v.Hold, payment: min(5*v.Hold, 3*v.Hold+300*time.Millisecond)}.pay)},
	}
})

var heldIdle = newDrill(diagnose.HeldIdle, "Callers keep their connection through a slow remote call, or a slow download.", func(v Variation) workload {
	quick, slow := invoice{query: v.Hold, wait: time.Millisecond}, invoice{query: v.Hold, wait: 4 * v.Hold}
	if v.otherForm() {
		return workload{tuning: v.warm(), calm: []traffic{v.at(v.Use, quick.download)}, trouble: []traffic{v.at(v.Use, slow.download)}}
	}
	return workload{tuning: v.warm(), calm: []traffic{v.at(v.Use, quick.mail)}, trouble: []traffic{v.at(v.Use, slow.mail)}}
})

var applicationPaused = newDrill(diagnose.ApplicationPaused, "The service's process is throttled, and runs only for moments.", func(v Variation) workload {
	v = v.atMost(30)
	steady := v.at(v.Use, checkout{query: v.Hold, payment: time.Millisecond}.pay)
	steady.deadline = time.Minute
	return workload{
		tuning: v.warm(), calm: []traffic{steady}, trouble: []traffic{steady},
		paused: func(time.Duration) time.Duration { return 250*time.Millisecond + 3*v.Hold },
	}
})

var nestedAcquire = newDrill(diagnose.NestedAcquire, "A transaction's owner runs a second query on the pool.", func(v Variation) workload {
	return workload{tuning: v.warm(), calm: []traffic{v.usual()}, trouble: []traffic{v.at(1.2, checkout{query: v.Hold}.quote)}}
})

var leak = newDrill(diagnose.Leak, "One path in twenty forgets to close its rows.", func(v Variation) workload {
	return workload{tuning: v.warm(), calm: []traffic{v.usual()}, trouble: []traffic{v.at(v.Use, leaky(v))}}
})

var cancelChurn = newDrill(diagnose.CancelChurn, "Some callers have a deadline that is shorter than their query.", func(v Variation) workload {
	hasty := traffic{rate: 8, deadline: v.Hold / 2, call: queryFor("GET /suggestions", 2*v.Hold)}
	return workload{tuning: v.warm(), calm: []traffic{v.usual()}, trouble: []traffic{v.at(v.Use/2, query(v.Hold)), hasty}}
})

// leaky leaks in one call of twenty, or more often if a large pool would outlast the drill.
func leaky(v Variation) call {
	const fillsIn = 8 * time.Second
	calls := v.Use * v.capacity() * fillsIn.Seconds()
	return oneIn(min(20, max(2, int64(calls)/int64(v.Size))), findCoupon, query(v.Hold))
}

func findCoupon(ctx context.Context, s *service, _ int64) error {
	rows, err := s.pool.Query(ctx, "SELECT generate_series(1, 3)")
	if err != nil {
		return err
	}
	rows.Next()
	s.forget(rows.Close)
	return nil
}

type checkout struct{ query, payment time.Duration }

func (c checkout) pay(ctx context.Context, s *service, _ int64) error {
	tx, err := s.pool.Begin(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback(ctx) }() // It does nothing after the commit.
	if _, err := tx.Exec(ctx, "SELECT pg_sleep($1)", c.query.Seconds()); err != nil {
		return err
	}
	pause.For(ctx, c.payment)
	return tx.Commit(ctx)
}

func (c checkout) quote(ctx context.Context, s *service, _ int64) error {
	tx, err := s.pool.Begin(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback(ctx) }() // It does nothing after the commit.
	if _, err := tx.Exec(ctx, "SELECT pg_sleep($1)", c.query.Seconds()); err != nil {
		return err
	}
	if err := lookUpPrice(ctx, s); err != nil {
		return err
	}
	return tx.Commit(ctx)
}

func lookUpPrice(ctx context.Context, s *service) error {
	_, err := s.pool.Exec(ctx, "SELECT 1")
	return err
}

type invoice struct{ query, wait time.Duration }

func (i invoice) mail(ctx context.Context, s *service, _ int64) error {
	conn, err := s.pool.Acquire(ctx)
	if err != nil {
		return err
	}
	defer conn.Release()
	_, err = conn.Exec(ctx, "SELECT pg_sleep($1)", i.query.Seconds())
	pause.For(ctx, i.wait)
	return err
}

func (i invoice) download(ctx context.Context, s *service, _ int64) error {
	const lines = 4
	rows, err := s.pool.Query(ctx, "SELECT line FROM pg_sleep($1), generate_series(1, $2) AS line", i.query.Seconds(), lines)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		pause.For(ctx, i.wait/lines)
	}
	return rows.Err()
}
