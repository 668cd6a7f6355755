package source

import (
	"maps"
	"math"
	"slices"

	"github.com/poolwatch/poolwatch/internal/driver"
	"github.com/poolwatch/poolwatch/internal/frame"
)

// sketch returns the times that a timer recorded between two readings.
func (s step) sketch(t timer) frame.Sketch {
	sketch := frame.Sketch{Count: s.counted(t.count), Sum: seconds(s.rise(t.sum))}
	if sketch.Count == 0 || !s.now.has(t.sum) {
		return frame.Sketch{}
	}
	// Micrometer's maximum is that of the last minutes. It is this frame's only if it rose.
	if s.now.get(t.max) > s.was.get(t.max) {
		sketch.Max = min(seconds(s.now.get(t.max)), sketch.Sum)
	}
	if resolves(s.now.buckets[t.bucket]) {
		if binned := spread(s.buckets(t.bucket), sketch); binned.Count > 0 {
			binned.Sum, binned.Max = sketch.Sum, max(binned.Max, sketch.Max)
			return binned
		}
	}
	return sketch
}

// resolves reports whether a histogram's buckets can tell a harmless wait from a harmful one.
func resolves(buckets map[float64]float64) bool {
	for bound := range buckets {
		if bound > 0 && bound <= frame.DefaultWaitBudget.Seconds() {
			return true
		}
	}
	return false
}

// bucket counts the times between two bounds, in seconds.
type bucket struct{ lower, upper, count float64 }

// buckets returns those that grew between the readings.
func (s step) buckets(fig driver.Figure) []bucket {
	var grown []bucket
	var lower, below float64
	for _, bound := range slices.Sorted(maps.Keys(s.now.buckets[fig])) {
		upTo := max(below, s.now.buckets[fig][bound]-s.was.buckets[fig][bound])
		if upTo > below {
			grown = append(grown, bucket{lower, bound, upTo - below})
		}
		lower, below = bound, upTo
	}
	return grown
}

// spread puts each bucket's times at the same share of the way through it, the
// one that gives the true sum. Midpoints would make a wide first bucket look slow.
func spread(buckets []bucket, exact frame.Sketch) frame.Sketch {
	var least, room float64
	for i := range buckets {
		b := &buckets[i]
		if math.IsInf(b.upper, 1) {
			b.upper = max(b.lower, exact.Sum.Seconds()/b.count)
		}
		least += b.count * b.lower
		room += b.count * (b.upper - b.lower)
	}
	var share float64
	if room > 0 {
		share = min(max((exact.Sum.Seconds()-least)/room, 0), 1)
	}
	var times frame.Histogram
	for _, b := range buckets {
		times.AddN(seconds(b.lower+share*(b.upper-b.lower)), int64(b.count))
	}
	return times.Sketch()
}
