package engine

import (
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/seckill/internal/queue"
)

func TestTheEstimatedWaitIsMeasuredOrNotGiven(t *testing.T) {
	// A spell writes a batch of orders every so often. While it lasts, place 500 may only be told
	// nothing, or a wait from least to most. At its end it must be told atEnd.
	type spell struct {
		orders             int64
		every, lasts       time.Duration
		least, most, atEnd time.Duration
	}
	const s = time.Second
	steady := spell{5, busyTick, 3 * s, 10 * s, 10 * s, 10 * s}
	stall := spell{0, busyTick, time.Minute, 10 * s, 10 * s, 0}
	fast := spell{25, busyTick, 3 * s, 2 * s, 2 * s, 2 * s}
	for name, spells := range map[string][]spell{
		"it speeds up":                {steady, {25, busyTick, 3 * s, 2 * s, 10 * s, 2 * s}},
		"it starts with a stall":      {stall, fast},
		"it stalls, and goes on":      {steady, stall, fast},
		"it stalls after one batch":   {{1, 2 * busyTick, 2 * busyTick, 0, 0, 0}, stall, fast},
		"its batches are few and far": {{150, 3 * s, 30 * s, 10 * s, 10 * s, 10 * s}},
	} {
		var rate drainRate
		now, drained := time.Now(), int64(0)
		for i, spell := range spells {
			var wait time.Duration
			for passed := busyTick; passed <= spell.lasts; passed += busyTick {
				now = now.Add(busyTick)
				if passed%spell.every == 0 {
					drained += spell.orders
				}
				rate.observe(queue.State{Depth: 500, Drained: drained}, now)
				wait = rate.estimate(500).Round(time.Millisecond)
				if wait != 0 && (wait < spell.least || wait > spell.most) {
					t.Fatalf("%s: %v into spell %d, the wait is %v", name, passed, i, wait)
				}
			}
			if wait != spell.atEnd {
				t.Errorf("%s: after spell %d the wait is %v, want %v", name, i, wait, spell.atEnd)
			}
		}
		rate.observe(queue.State{Drained: drained + 500}, now.Add(busyTick))
		if wait := rate.estimate(500); wait != 0 {
			t.Errorf("%s: the next backlog starts with a wait of %v", name, wait)
		}
	}
}
