//go:build long

package rehearse

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/lab/local"
	"github.com/poolwatch/poolwatch/internal/pause"
)

// A machine that stalls really does pause the services on it, and slow their servers. Their truth is then not the one that was drawn.

const (
	// The machine has stalled when timers lose stallShare of a stallSpan.
	stallSpan  = 2 * time.Second
	stallShare = 0.25
	steadyTick = 20 * time.Millisecond
)

// steadiness watches the test's own process, which no trouble touches. It knows nothing of any finding.
type steadiness struct {
	turn, mu sync.Mutex
	stalled  time.Time
}

func (s *steadiness) watch(ctx context.Context) {
	for began := time.Now(); ctx.Err() == nil; began = time.Now() {
		var slept time.Duration
		for time.Since(began) < stallSpan && pause.For(ctx, steadyTick) {
			slept += steadyTick
		}
		if float64(slept) < (1-stallShare)*float64(time.Since(began)) {
			s.mu.Lock()
			s.stalled = time.Now()
			s.mu.Unlock()
		}
	}
}

func (s *steadiness) since(t time.Time) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stalled.Before(t)
}

// awaitTurn returns once the machine has been steady for some seconds, and no other
// servers are starting: several at once would stall it. Calling started ends the turn.
func (s *steadiness) awaitTurn(ctx context.Context) (started func()) {
	s.turn.Lock()
	for !s.since(time.Now().Add(-2*stallSpan)) && pause.For(ctx, stallSpan) {
	}
	return sync.OnceFunc(s.turn.Unlock)
}

// turn is one service's time on the machine. It calls started once its servers are up.
type turn struct {
	machine *steadiness
	started func()
	alone   bool
}

// void reports whether the machine has stalled since a time. With no other service beside it, that is the service's own doing.
func (t *turn) void(since time.Time) bool { return !t.alone && !t.machine.since(since) }

// runSteadily runs each seed until run reports that it counts: with fewer beside it each time and, at last, alone.
func runSteadily(t *testing.T, atOnce int, seeds []uint64, run func(*testing.T, uint64, *turn) bool) {
	var machine steadiness
	defer inBackground(t.Context(), machine.watch)()
	for _, n := range []int{atOnce, (atOnce + 1) / 2, min(atOnce, 2), 1} {
		if len(seeds) == 0 {
			return
		}
		var mu sync.Mutex
		var void []uint64
		t.Logf("%d to run, %d at a time", len(seeds), n)
		together(t, n, seeds, func(seed uint64) string { return fmt.Sprint(seed) }, func(t *testing.T, seed uint64) {
			turn := &turn{&machine, machine.awaitTurn(t.Context()), n == 1}
			defer turn.started()
			if !run(t, seed, turn) {
				mu.Lock()
				defer mu.Unlock()
				void = append(void, seed)
			}
		})
		seeds = void
	}
}

// stalledDuring reports whether the machine held up a timer and a trivial query while work ran: for a whole wait budget at once, or for stallShare of the time.
func stalledDuring(t *testing.T, server *local.Postgres, work func()) (stalled bool) {
	conn, err := pgx.Connect(t.Context(), server.DSN())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	var slept time.Duration
	began := time.Now()
	stop := inBackground(t.Context(), func(ctx context.Context) {
		for tick := began; pause.For(ctx, steadyTick) && conn.Ping(t.Context()) == nil; tick = time.Now() {
			slept += steadyTick
			stalled = stalled || time.Since(tick) > frame.DefaultWaitBudget
		}
	})
	work()
	stop()
	return stalled || float64(slept) < (1-stallShare)*float64(time.Since(began))
}
