package sqlwatch

import (
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/poolwatch/internal/meter"
	"github.com/poolwatch/poolwatch/poolwatch/internal/sampled"
)

// waits lines up DBStats' two figures: it counts a wait when it begins, and
// adds its time when it ends. Passed on as they are, a stall would read as many
// waits of no length. So a wait is reported only along with some time.
type waits struct {
	// unreported is waits begun less waits reported. It goes below zero when a
	// frame had time to report and no count left, and later waits make up for it.
	unreported int64
	spent      time.Duration
	// roomAt is when the pool was last seen with room, so no wait began earlier.
	roomAt meter.Instant
	// longest is the most that a wait which ended in this frame can have taken.
	longest time.Duration
	stall   stall
}

func (w *waits) see(now meter.Instant, begun int64, spent time.Duration, full bool) {
	w.unreported += begun
	w.spent += spent
	if spent > 0 {
		w.longest = max(w.longest, now.Since(w.roomAt))
	}
	if spent > 0 || !full {
		w.stall.end()
	} else {
		w.stall.arrive(now, begun)
	}
	if !full {
		// The next reading may still add the time of a wait that has just ended.
		w.roomAt = max(w.roomAt, now-meter.Instant(sampled.Interval))
	}
}

func (w *waits) cut(now meter.Instant) (ended, waiting frame.Sketch) {
	if w.spent > 0 {
		fewest := int64((w.spent-1)/max(w.longest, sampled.Interval)) + 1
		ended = frame.Sketch{Count: max(fewest, w.unreported-w.stall.count()), Sum: w.spent}
		w.unreported -= ended.Count
		w.spent, w.longest = 0, 0
	}
	return ended, w.stall.ages(now)
}
