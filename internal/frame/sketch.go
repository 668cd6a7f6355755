package frame

import (
	"encoding/binary"
	"iter"
	"math"
	"time"

	"github.com/DataDog/sketches-go/ddsketch/mapping"
)

const (
	// sketchAccuracy is a quantile's relative error. At 4%, the range from
	// sketchFloor to an hour fits in 256 bins, so a bin's index is one byte.
	sketchAccuracy = 0.04
	sketchFloor    = 5 * time.Microsecond
	sketchBins     = 256
)

// The constructor fails only for an accuracy outside (0, 1).
var binMapping, _ = mapping.NewCubicallyInterpolatedMapping(sketchAccuracy)

func binOf(d time.Duration) int {
	if d <= sketchFloor {
		return 0
	}
	return min(1+binMapping.Index(float64(d)/float64(sketchFloor)), sketchBins-1)
}

// binValues holds the duration that stands for each bin.
var binValues = func() (values [sketchBins]time.Duration) {
	values[0] = sketchFloor / 2
	for i := 1; i < sketchBins; i++ {
		values[i] = time.Duration(binMapping.Value(i-1) * float64(sketchFloor))
	}
	return values
}()

// Sketch is a frozen, mergeable distribution of durations: a DDSketch packed to
// about two bytes for each bin in use. A source that gives only a count, a sum
// and perhaps a maximum leaves Bins empty, and gets bounds in place of quantiles.
type Sketch struct {
	Count int64         `json:"n,omitempty"`
	Sum   time.Duration `json:"sum,omitempty"`
	Max   time.Duration `json:"max,omitempty"`
	// Bins holds, in rising order, an index byte and a uvarint count for each bin.
	Bins []byte `json:"bins,omitempty"`
}

func (s Sketch) bins() iter.Seq2[int, int64] {
	return func(yield func(int, int64) bool) {
		for rest := s.Bins; len(rest) > 1; {
			count, size := binary.Uvarint(rest[1:])
			if size <= 0 || count > math.MaxInt64 || !yield(int(rest[0]), int64(count)) {
				return
			}
			rest = rest[1+size:]
		}
	}
}

// Values yields each bin's duration and count, shortest first.
func (s Sketch) Values() iter.Seq2[time.Duration, int64] {
	return func(yield func(time.Duration, int64) bool) {
		for bin, count := range s.bins() {
			if !yield(min(binValues[bin], s.Max), count) {
				return
			}
		}
	}
}

// Mean returns the exact mean, or zero for an empty sketch.
func (s Sketch) Mean() time.Duration {
	if s.Count == 0 {
		return 0
	}
	return s.Sum / time.Duration(s.Count)
}

// Quantile returns the duration that a share q of the values do not exceed.
// Values without bins count as the maximum, so that they never look short.
func (s Sketch) Quantile(q float64) time.Duration {
	rank := int64(math.Ceil(q * float64(s.Count)))
	for value, count := range s.Values() {
		rank -= count
		if rank <= 0 {
			return value
		}
	}
	return max(s.Max, s.Mean())
}

// Above counts the values longer than limit. Without bins it returns the least
// number that the sum and the maximum allow.
func (s Sketch) Above(limit time.Duration) int64 {
	if len(s.Bins) == 0 {
		return s.fewestAbove(limit)
	}
	if s.Max <= limit {
		return 0
	}
	var above int64
	for value, count := range s.Values() {
		if value > limit {
			above += count
		}
	}
	return above
}

func (s Sketch) fewestAbove(limit time.Duration) int64 {
	longest := max(s.Max, s.Mean())
	if s.Count == 0 || longest <= limit {
		return 0
	}
	excess := float64(s.Sum) - float64(s.Count)*float64(limit)
	return min(s.Count, max(1, int64(math.Round(excess/float64(longest-limit)))))
}

// Excess returns the total time by which values went beyond limit.
func (s Sketch) Excess(limit time.Duration) time.Duration {
	if len(s.Bins) == 0 {
		return max(0, s.Sum-time.Duration(s.Count)*limit)
	}
	var excess time.Duration
	for value, count := range s.Values() {
		excess += max(0, value-limit) * time.Duration(count)
	}
	return excess
}

// MergeSketches returns the distribution of all the sketches' values.
func MergeSketches(sketches ...Sketch) Sketch {
	var h Histogram
	for _, s := range sketches {
		h.Merge(s)
	}
	return h.Sketch()
}

// Histogram collects durations for a Sketch, without allocating. The zero value
// is ready; it is not safe for concurrent use.
type Histogram struct {
	count    int64
	sum, max time.Duration
	bins     [sketchBins]int64
}

// Add records one duration.
func (h *Histogram) Add(d time.Duration) { h.AddN(d, 1) }

// AddN records the same duration n times.
func (h *Histogram) AddN(d time.Duration, n int64) {
	d = max(d, 0)
	h.count += n
	h.sum += d * time.Duration(n)
	h.max = max(h.max, d)
	h.bins[binOf(d)] += n
}

// Merge records every value of s.
func (h *Histogram) Merge(s Sketch) {
	h.count += s.Count
	h.sum += s.Sum
	h.max = max(h.max, s.Max)
	for bin, count := range s.bins() {
		h.bins[bin] += count
	}
}

// Sketch freezes what has been recorded.
func (h *Histogram) Sketch() Sketch {
	if h.count == 0 {
		return Sketch{}
	}
	var scratch [sketchBins * (1 + binary.MaxVarintLen64)]byte
	packed := scratch[:0]
	for bin, count := range h.bins {
		if count > 0 {
			packed = binary.AppendUvarint(append(packed, byte(bin)), uint64(count))
		}
	}
	return Sketch{Count: h.count, Sum: h.sum, Max: h.max, Bins: append([]byte(nil), packed...)}
}

// Cut freezes what has been recorded and starts again.
func (h *Histogram) Cut() Sketch {
	s := h.Sketch()
	if s.Count > 0 {
		*h = Histogram{}
	}
	return s
}
