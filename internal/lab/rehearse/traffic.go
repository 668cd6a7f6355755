package rehearse

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/poolwatch/poolwatch/internal/pause"
	"github.com/poolwatch/poolwatch/poolwatch"
)

// A call is what one caller does. Callers are numbered from 1.
type call func(ctx context.Context, s *service, caller int64) error

// traffic is an open-loop stream of callers: they come when planned, however
// the others fare. They come at random, at a rate, or together at intervals.
type traffic struct {
	rate     float64
	together int
	every    time.Duration
	// after delays the first caller.
	after time.Duration
	// Without a deadline, callers share a context that lasts as long as the drill.
	deadline time.Duration
	call     call
	// beside is set for callers who do not go through the gate.
	beside bool
}

// callerCounts counts how callers ended.
type callerCounts struct{ served, failed, rejected atomic.Int64 }

// send keeps callers coming until ctx ends, and waits for those under way.
func (t traffic) send(ctx, callers context.Context, to *service, random *rand.Rand, count *callerCounts) {
	var underWay sync.WaitGroup
	defer underWay.Wait()
	var caller int64
	for next := time.Now().Add(t.after); pause.For(ctx, time.Until(next)); {
		for range max(1, t.together) {
			caller++
			number := caller
			underWay.Go(func() { t.serve(callers, to, number, count) })
		}
		next = next.Add(t.every)
		if t.every == 0 {
			next = next.Add(time.Duration(random.ExpFloat64() / t.rate * float64(time.Second)))
		}
	}
}

func (t traffic) serve(callers context.Context, to *service, caller int64, count *callerCounts) {
	ctx := callers
	if t.deadline > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(callers, t.deadline)
		defer cancel()
	}
	var err error
	if t.beside {
		err = t.call(ctx, to, caller)
	} else {
		err = to.admit(ctx, caller, t.call)
	}
	switch {
	case err == nil:
		count.served.Add(1)
	case errors.Is(err, poolwatch.ErrBusy):
		count.rejected.Add(1)
	case callers.Err() == nil:
		count.failed.Add(1)
	}
}

// query is the ordinary call. The server sleeps through it, so that a drill
// needs connections and not processors.
func query(hold time.Duration) call { return queryFor("GET /products", hold) }

func queryFor(route string, hold time.Duration) call {
	return func(ctx context.Context, s *service, _ int64) error {
		return s.exec(poolwatch.WithRoute(ctx, route), "SELECT pg_sleep($1)", hold.Seconds())
	}
}

// oneIn makes every nth caller take the rare path.
func oneIn(n int64, rare, common call) call {
	return func(ctx context.Context, s *service, caller int64) error {
		if caller%n == 0 {
			return rare(ctx, s, caller)
		}
		return common(ctx, s, caller)
	}
}
