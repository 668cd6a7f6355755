package poolwatch

import (
	"sort"
	"sync"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
)

// Together these keep one journal under 4 MiB: 0.75 for the frames themselves,
// 2.25 for their sketches and 0.55 for events, with room left for the probe.
const (
	// keptFrames is five minutes, so that restarting the dashboard leaves no gap.
	keptFrames = int(5 * time.Minute / frame.FrameLength)
	// keptSketchBytes shortens the five minutes only if every sketch of every
	// frame spreads over five orders of magnitude.
	keptSketchBytes = 2304 << 10
	// keptEvents is reached under churn alone, where frames still count them all.
	keptEvents = 4096
)

// journal is the recent frames and events of one pool, gate or sale, each under
// the number of the cut that brought it.
type journal[F any] struct {
	mu          sync.Mutex
	frames      ring[sized[F]]
	sketchBytes int
	events      ring[frame.Event]
	// notes are events from outside the probe, which join the next cut.
	notes []frame.Event
}

type sized[F any] struct {
	frame       F
	sketchBytes int
}

func (j *journal[F]) add(tick uint64, f F, sketchBytes int, events []frame.Event) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.sketchBytes += sketchBytes
	for j.frames.size == keptFrames || j.frames.size > 0 && j.sketchBytes > keptSketchBytes {
		j.sketchBytes -= j.frames.pop().sketchBytes
	}
	j.frames.push(tick, sized[F]{f, sketchBytes}, keptFrames)

	if len(j.notes) > 0 {
		events, j.notes = append(j.notes, events...), nil
		sort.SliceStable(events, func(a, b int) bool { return events[a].At.Before(events[b].At) })
	}
	for _, e := range events {
		if j.events.size == keptEvents {
			j.events.pop()
		}
		j.events.push(tick, e, keptEvents)
	}
	for j.events.size > 0 && j.events.at(0).tick < j.frames.at(0).tick {
		j.events.pop()
	}
}

func (j *journal[F]) note(e frame.Event) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(j.notes) < keptEvents {
		j.notes = append(j.notes, e)
	}
}

// read returns what the cuts after from, up to and including to, brought.
func (j *journal[F]) read(from, to uint64) (frames []F, events []frame.Event) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for i, end := j.frames.after(from), j.frames.after(to); i < end; i++ {
		frames = append(frames, j.frames.at(i).value.frame)
	}
	for i, end := j.events.after(from), j.events.after(to); i < end; i++ {
		events = append(events, j.events.at(i).value)
	}
	return frames, events
}

// ring is a queue in order of tick, whose storage grows only as it fills.
type ring[T any] struct {
	slots      []slot[T]
	head, size int
}

type slot[T any] struct {
	tick  uint64
	value T
}

func (r *ring[T]) at(i int) *slot[T] { return &r.slots[(r.head+i)%len(r.slots)] }

// push needs the ring to hold fewer than limit values.
func (r *ring[T]) push(tick uint64, value T, limit int) {
	if r.size == len(r.slots) {
		grown := make([]slot[T], min(limit, max(16, 2*r.size)))
		for i := range r.size {
			grown[i] = *r.at(i)
		}
		r.slots, r.head = grown, 0
	}
	*r.at(r.size) = slot[T]{tick, value}
	r.size++
}

func (r *ring[T]) pop() T {
	oldest := *r.at(0)
	*r.at(0) = slot[T]{}
	r.head, r.size = (r.head+1)%len(r.slots), r.size-1
	return oldest.value
}

// after returns the index of the first value that came after tick.
func (r *ring[T]) after(tick uint64) int {
	return sort.Search(r.size, func(i int) bool { return r.at(i).tick > tick })
}
