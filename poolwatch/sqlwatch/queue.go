package sqlwatch

import (
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/poolwatch/internal/meter"
	"github.com/poolwatch/poolwatch/poolwatch/internal/profiler"
)

// restPerWaiter spaces out the readings of a long queue, which take time under the DB's lock.
const restPerWaiter = 10 * time.Microsecond

// queue follows the callers who wait inside the DB. A driver meets a caller only once it has
// a connection, so whoever leaves the queue and is not met has given up.
type queue struct {
	last   reading
	readAt meter.Instant
	// waiters are those of the last reading.
	waiters map[ticket]waiter
	// unexplained is the callers who left the queue, less those who were met.
	unexplained int64

	// A caller counts as an arrival when it joins the queue or when it is met, whichever is seen first.
	// counted is how many of the next to be met have been counted, and uncounted how many are yet to be.
	counted, uncounted int64
	// lately has the paths of the last who were met. The DB serves at random, so they stand for those who wait.
	lately    [64]*profiler.Path
	met, next int
	// timed is the waits that have a length in this frame. The other callers did not wait.
	timed int64
	// stacks is the last look at the waiters' own paths, while they have been queueing since.
	stacks []waiting
}

type waiter struct{ since, seen meter.Instant }

// arrive counts a caller who was met, and returns what Path.Arrived does.
func (p *probe) arrive(path *profiler.Path) frame.ID {
	q := &p.queue
	q.lately[q.met%len(q.lately)] = path
	q.met++
	if q.counted > 0 {
		q.counted--
		return 0
	}
	p.record.Counts.Attempts++
	return path.Arrived()
}

func (q *queue) likelyPaths() []*profiler.Path { return q.lately[:min(q.met, len(q.lately))] }

func (p *probe) countWaits(wait, dial time.Duration, n int64) {
	p.record.Waited(wait, dial, n)
	p.queue.timed += n
}

// readQueue brings the queue and the settings up to date.
func (p *probe) readQueue() {
	p.db.mu.Lock()
	p.mu.Lock()
	defer p.mu.Unlock()
	q, now := &p.queue, meter.Now()
	if now.Since(q.readAt) < time.Duration(len(q.waiters))*restPerWaiter {
		p.db.mu.Unlock()
		return
	}
	r := p.db.read(q.last.tickets)
	p.settings = p.db.settings()
	p.db.mu.Unlock()

	growth := int64(len(r.tickets) - len(q.waiters))
	left := r.joined - q.last.joined - growth
	p.timeWaits(r, left, now)
	// Connections that the DB has handed out, and the driver has yet to hear of, explain as many.
	onTheirWay := int64(max(0, len(p.conns)-int(p.held)-r.free))
	q.unexplained = max(0, q.unexplained+left)
	gaveUp := max(0, q.unexplained-onTheirWay)
	q.unexplained -= gaveUp
	p.record.Counts.Timeouts += gaveUp
	p.countArrivals(growth + gaveUp)
	q.shareOutWaiting(now.Since(q.readAt))
	q.last, q.readAt = r, now
	p.observe(now)
}

// timeWaits counts the waits of the callers who have left.
func (p *probe) timeWaits(r reading, left int64, now meter.Instant) {
	q := &p.queue
	if q.waiters == nil && len(r.tickets) > 0 {
		q.waiters = map[ticket]waiter{}
	}
	// Whatever happened since the last reading is put in the middle, unless the process stood still meanwhile.
	gap := min(now.Since(q.readAt), frame.FrameLength)
	between := now - meter.Instant(gap/2)
	for _, t := range r.tickets {
		w, known := q.waiters[t]
		if !known {
			w.since = between
		}
		q.waiters[t] = waiter{w.since, now}
	}
	rest := r.waited - q.last.waited
	for t, w := range q.waiters {
		if w.seen != now {
			delete(q.waiters, t)
			p.countWaits(between.Since(w.since), 0, 1)
			left, rest = left-1, rest-between.Since(w.since)
		}
	}
	if left > 0 { // They came and went between the two readings.
		p.countWaits(max(0, min(rest/time.Duration(left), gap)), 0, left)
	}
	if len(q.waiters) == 0 {
		q.waiters, q.stacks = nil, nil
	}
}

// countArrivals takes the callers who came and were not met; fewer than none while the queue drains.
func (p *probe) countArrivals(n int64) {
	q := &p.queue
	n += q.uncounted - q.counted
	q.counted, q.uncounted = max(0, -n), 0
	p.record.Counts.Attempts += max(0, n)
	for paths := q.likelyPaths(); n > 0 && len(paths) > 0; n-- {
		q.next++
		paths[q.next%len(paths)].Arrived()
	}
}

func (q *queue) shareOutWaiting(d time.Duration) {
	for _, w := range q.stacks {
		w.path.Queued(d * time.Duration(w.callers))
	}
	if paths := q.likelyPaths(); len(q.stacks) == 0 && len(q.waiters) > 0 {
		for _, path := range paths {
			path.Queued(d * time.Duration(len(q.waiters)) / time.Duration(len(paths)))
		}
	}
}

func (q *queue) longestWait(now meter.Instant) (longest time.Duration) {
	for _, w := range q.waiters {
		longest = max(longest, now.Since(w.since))
	}
	return longest
}
