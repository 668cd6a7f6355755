package source

import (
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
)

// A busy pool that is well has a short queue at many a reading. So a queue stands
// only once its depth, times the intervals that it lasted, comes to standingDepth
// times the pool's size, or once standingReadings in a row have shown it.
const (
	standingDepth    = 2
	standingReadings = 10
)

// stuckWaits is the waits that are known to have lasted through whole frames.
type stuckWaits struct {
	// oldest is how many of them have lasted for age.
	oldest int64
	age    time.Duration
}

// advance takes in the n waits that lasted through a frame, and adds their least ages to ages.
func (w *stuckWaits) advance(n int64, f *frame.PoolFrame, ages *frame.Histogram) {
	if n <= 0 {
		*w = stuckWaits{}
		return
	}
	// The waits that ended may all have been the oldest.
	oldest := min(n, w.oldest-max(f.Wait.Count, f.Acquired+f.Timeouts))
	if oldest <= 0 {
		oldest, w.age = n, 0
	}
	w.oldest = oldest
	w.age += f.Span
	ages.AddN(w.age, oldest)
	if n > oldest {
		ages.AddN(f.Span, n-oldest)
	}
}

// queue follows the waiters at successive readings of a pool.
type queue struct {
	since time.Time
	// depths has the latest readings' waiters, oldest first.
	depths []int32
	stands bool
}

// noteStandingQueue counts a standing queue as waits that go on, for a source
// that gives only counts. No wait can be timed there, so each is as old as the queue.
func (t *track) noteStandingQueue(now *figures, f *frame.PoolFrame) {
	if f.Waiters.Last == 0 || now.facts().CountsWaits() {
		t.queue = queue{}
		return
	}
	q := &t.queue
	if len(q.depths) == 0 {
		q.since = f.End
	}
	q.depths = append(q.depths[max(0, len(q.depths)+1-standingReadings):], f.Waiters.Last)
	q.stands = q.stands || len(q.depths) == standingReadings || q.deep(max(f.Total.Last, f.Limit, 1))
	if !q.stands {
		return
	}
	var ages frame.Histogram
	ages.AddN(f.End.Sub(q.since), int64(f.Waiters.Min))
	f.Waiting = ages.Sketch()
	// Whatever its maximum, a pool that has nothing idle and does not grow, as when it cannot dial, has nothing to give.
	growing := f.Total.Last > f.Total.Min
	if now.isFull() || f.Idle.Last == 0 && !growing {
		f.Full = f.Span
	}
}

func (q *queue) deep(size int32) bool {
	last := len(q.depths) - 1
	least := q.depths[last]
	for intervals := 1; intervals <= last; intervals++ {
		least = min(least, q.depths[last-intervals])
		if int64(least)*int64(intervals) >= standingDepth*int64(size) {
			return true
		}
	}
	return false
}
