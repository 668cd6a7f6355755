package diagnose

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
)

const (
	// leastUsual is the least calm that makes a baseline, and fewestHolds the least from which to know a hold.
	leastUsual  = time.Second
	fewestHolds = 5
	// Holds have long tails, so stretches of time are compared by the mean of up to steadyHolds.
	steadyHolds = 40

	// Hold is flat up to flatHold times the usual, and up from longHold times.
	flatHold = 1.5
	longHold = 2
)

// usual is what a baseline comes to. The zero value is for a pool that has had no calm.
type usual struct {
	known bool
	pool  habit
	paths map[pathKey]habit
	// statements has each one's share of the time at the server.
	statements map[frame.ID]float64
	roundTrip  time.Duration
	// foreign is the mean running sessions of other clients. foreignWhenQuick is that of the
	// quarter of the time with the shortest holds, which a load that came and stayed does not raise.
	foreign, foreignWhenQuick frame.Maybe[float64]
}

// habit is how a path, or the whole pool, usually behaves on all instances together.
type habit struct {
	// arrivals are a second.
	arrivals float64
	// hold is 0 if the source cannot tell it, or hardly any ended.
	hold time.Duration
	// connections are the mean.
	connections byActivity
}

// perHold is the seconds of one hold, by activity.
func (h habit) perHold() (seconds byActivity) {
	all := h.connections.sum()
	if all == 0 {
		seconds[frame.DoingServer] = h.hold.Seconds()
		return seconds
	}
	for doing, n := range h.connections {
		seconds[doing] = h.hold.Seconds() * n / all
	}
	return seconds
}

func (b *baseline) summary() *usual {
	if b.usual != nil {
		return b.usual
	}
	var buckets []*bucket
	var span time.Duration
	keys := map[pathKey]bool{}
	for _, slot := range slices.Sorted(maps.Keys(b.buckets)) {
		buckets = append(buckets, b.buckets[slot])
		span += b.buckets[slot].span
		for key := range b.buckets[slot].paths {
			keys[key] = true
		}
	}
	b.usual = &usual{known: span >= leastUsual, paths: map[pathKey]habit{}, statements: map[frame.ID]float64{}}
	if !b.usual.known {
		return b.usual
	}
	for key := range keys {
		b.usual.paths[key], _ = habitOf(buckets, func(b *bucket) tally { return b.paths[key] })
	}
	pool, undrifted := habitOf(buckets, func(b *bucket) tally { return b.pool })
	sum := sumOf(undrifted)
	b.usual.pool, b.usual.roundTrip = pool, sum.roundTrips/time.Duration(max(sum.profiles, 1))
	ours := pool.connections[frame.DoingRunning] + pool.connections[frame.DoingCommit]
	b.usual.foreign, b.usual.foreignWhenQuick = sum.runningBeside(ours), sumOf(undrifted[:(len(undrifted)+3)/4]).runningBeside(ours)
	for id, seconds := range sum.statements {
		b.usual.statements[id] = seconds / sum.pool.spent.atServer()
	}
	return b.usual
}

func sumOf(buckets []*bucket) *bucket {
	sum := newBucket()
	for _, next := range buckets {
		sum.add(next)
	}
	return sum
}

// runningBeside is the mean sessions that ran a statement, less so many of ours.
func (b *bucket) runningBeside(ours float64) frame.Maybe[float64] {
	return frame.KnownIf(b.looks > 0, max(0, float64(b.running)/float64(max(b.looks, 1))-ours))
}

// habitOf leaves out the buckets in which holds had drifted far above those of the quicker times. It returns the rest, the quickest first.
func habitOf(buckets []*bucket, pick func(*bucket) tally) (habit, []*bucket) {
	stretches := stretchesOf(buckets, pick)
	slices.SortStableFunc(stretches, func(a, b stretch) int { return cmp.Compare(a.hold(), b.hold()) })
	quick := stretches[len(stretches)/8].hold()
	var kept stretch
	for _, s := range stretches {
		if s.hold() <= longHold*quick {
			kept.join(s)
		}
	}
	seconds := max(kept.span, frame.FrameLength).Seconds()
	h := habit{arrivals: float64(kept.attempts) / seconds}
	for doing, spent := range kept.spent {
		h.connections[doing] = spent / seconds
	}
	if kept.released >= fewestHolds {
		h.hold = kept.hold()
	}
	return h, kept.buckets
}

// stretch is consecutive buckets.
type stretch struct {
	tally
	span    time.Duration
	buckets []*bucket
}

func (s *stretch) join(more stretch) {
	s.tally = s.plus(more.tally)
	s.span += more.span
	s.buckets = append(s.buckets, more.buckets...)
}

// stretchesOf gathers buckets until each stretch has enough holds for its mean to tell. There is at least one.
func stretchesOf(buckets []*bucket, pick func(*bucket) tally) (stretches []stretch) {
	var released int64
	for _, b := range buckets {
		released += pick(b).released
	}
	enough := min(steadyHolds, max(2*fewestHolds, released/8))
	var next stretch
	for _, b := range buckets {
		next.join(stretch{pick(b), b.span, []*bucket{b}})
		if next.released >= enough {
			stretches, next = append(stretches, next), stretch{}
		}
	}
	if len(stretches) == 0 {
		return []stretch{next}
	}
	stretches[len(stretches)-1].join(next)
	return stretches
}

// holdIsFlat and holdIsUp compare a hold with the pool's usual one. Where either is unknown it is neither.
func (e *evidence) holdIsFlat(hold time.Duration) bool {
	return hold > 0 && hold <= scale(e.usual().pool.hold, flatHold)
}

func (e *evidence) holdIsUp(hold time.Duration) bool {
	return e.usual().pool.hold > 0 && hold >= scale(e.usual().pool.hold, longHold)
}
