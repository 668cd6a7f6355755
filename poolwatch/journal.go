package poolwatch

import (
	"slices"
	"sort"
	"sync"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
)

// Together these keep a pool under 4 MiB: 0.75 for the frames themselves, 1 for their
// sketches, 0.55 for events and 0.6 for profiles, with room left for the probe.
const (
	// keptFrames is five minutes, so that restarting the dashboard leaves no gap.
	keptFrames = int(5 * time.Minute / frame.FrameLength)
	// keptSketchBytes shortens the five minutes only if every sketch of every
	// frame spreads over more than two orders of magnitude.
	keptSketchBytes = 1 << 20
	// keptEvents is reached under churn alone, where frames still count them all.
	keptEvents = 4096
)

// journal is the recent frames and events of one pool, gate or sale, each under
// the number of the cut that brought it.
type journal[F any] struct {
	mu          sync.Mutex
	frames      fifo[F]
	sketchBytes int
	events      fifo[frame.Event]
	// notes are events from outside the probe, which join the next cut.
	notes []frame.Event
}

func (j *journal[F]) add(tick uint64, f F, sketchBytes int, events []frame.Event) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.sketchBytes += sketchBytes
	for len(j.frames) == keptFrames || len(j.frames) > 0 && j.sketchBytes > keptSketchBytes {
		j.sketchBytes -= j.frames[0].bytes
		j.frames.drop(1)
	}
	j.frames.push(entry[F]{tick, f, sketchBytes})

	if len(j.notes) > 0 {
		events = append(j.notes, events...)
		j.notes = nil
		slices.SortStableFunc(events, func(a, b frame.Event) int { return a.At.Compare(b.At) })
	}
	for _, e := range events {
		j.events.drop(max(0, len(j.events)+1-keptEvents))
		j.events.push(entry[frame.Event]{tick: tick, value: e})
	}
	j.events.drop(j.events.after(j.frames[0].tick - 1))
}

func (j *journal[F]) note(events ...frame.Event) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.notes = append(j.notes, events[:min(len(events), keptEvents-len(j.notes))]...)
}

// read returns what the cuts after from, up to and including to, brought.
func (j *journal[F]) read(from, to uint64) ([]F, []frame.Event) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.frames.between(from, to), j.events.between(from, to)
}

// fifo is in order of tick.
type fifo[T any] []entry[T]

type entry[T any] struct {
	tick  uint64
	value T
	// bytes is what the value points to.
	bytes int
}

// push grows the storage by less than append would, which keeps a full journal within its bound.
func (q *fifo[T]) push(e entry[T]) {
	if n := len(*q); n == cap(*q) {
		*q = append(make(fifo[T], 0, n+n/16+16), *q...)
	}
	*q = append(*q, e)
}

func (q *fifo[T]) drop(n int) {
	clear((*q)[:n])
	*q = (*q)[n:]
}

// after returns the index of the first entry that came after tick.
func (q fifo[T]) after(tick uint64) int {
	return sort.Search(len(q), func(i int) bool { return q[i].tick > tick })
}

func (q fifo[T]) between(from, to uint64) (values []T) {
	for _, e := range q[q.after(from):q.after(to)] {
		values = append(values, e.value)
	}
	return values
}
