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

// Every calls do at each interval until ctx ends.
func Every(ctx context.Context, interval time.Duration, do func()) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			do()
		}
	}
}
