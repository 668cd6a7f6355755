//go:build long

package rehearse

import (
	"context"
	"sync"
	"time"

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
