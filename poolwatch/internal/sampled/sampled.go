// Package sampled makes frames of a pool that has no hooks, only statistics
// that can be read. Nothing in it locks.
package sampled

import (
	"context"
	"time"
)

// Interval catches a 50 ms burst several times over, and takes the pool's lock
// less often than any real traffic does.
const Interval = 10 * time.Millisecond

// Run calls sample every Interval until ctx ends.
func Run(ctx context.Context, sample func()) {
	ticker := time.NewTicker(Interval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			sample()
		}
	}
}
