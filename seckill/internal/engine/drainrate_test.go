package engine

import (
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/seckill/internal/queue"
)

func TestTheEstimatedWaitFollowsTheMeasuredDrain(t *testing.T) {
	var rate drainRate
	now, drained := time.Now(), int64(0)
	drainAt := func(perSecond int64, span time.Duration) time.Duration {
		for end := now.Add(span); now.Before(end); now = now.Add(busyTick) {
			drained += perSecond / int64(time.Second/busyTick)
			rate.observe(queue.State{Depth: 500, Drained: drained}, now)
		}
		return rate.estimate(500).Round(100 * time.Millisecond)
	}
	if wait := drainAt(50, time.Second); wait != 10*time.Second {
		t.Errorf("place 500 at 50 a second: %v", wait)
	}
	if wait := drainAt(250, 10*time.Second); wait != 2*time.Second {
		t.Errorf("place 500 at 250 a second: %v", wait)
	}
	if wait := drainAt(0, time.Minute); wait != 500*time.Second {
		t.Errorf("place 500 in a stall: %v", wait)
	}
}
