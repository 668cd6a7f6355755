package metrics

import (
	"slices"

	"github.com/poolwatch/poolwatch/internal/frame"
)

// bounds are every histogram's buckets, in seconds. They include the default
// wait budget and the sale's delay limit, which rules compare against.
var bounds = [...]float64{0.0001, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60}

// Buckets returns every histogram's upper bounds, in seconds.
func Buckets() []float64 { return slices.Clone(bounds[:]) }

// distribution adds sketches up into a Prometheus histogram.
type distribution struct {
	count   uint64
	seconds float64
	buckets [len(bounds)]uint64
	// binless is set once values came without bins. Buckets that left them out
	// would put every quantile at infinity, so there are then no buckets.
	binless bool
}

func (d *distribution) add(s frame.Sketch) {
	if s.Count <= 0 {
		return
	}
	d.count += uint64(s.Count)
	d.seconds += s.Sum.Seconds()
	d.binless = d.binless || len(s.Bins) == 0
	for value, n := range s.Values() {
		if i, _ := slices.BinarySearch(bounds[:], value.Seconds()); i < len(bounds) && n > 0 {
			d.buckets[i] += uint64(n)
		}
	}
}

func (d *distribution) cumulative() map[float64]uint64 {
	if d.binless {
		return nil
	}
	buckets := make(map[float64]uint64, len(bounds))
	var below uint64
	for i, bound := range bounds {
		below += d.buckets[i]
		buckets[bound] = below
	}
	return buckets
}
