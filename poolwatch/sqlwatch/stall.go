package sqlwatch

import (
	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/poolwatch/internal/meter"
	"github.com/poolwatch/poolwatch/poolwatch/internal/sampled"
)

// maxArrivals bounds a long stall's memory. Later waiters join the last entry,
// which then takes their time, so that no age is overstated.
const maxArrivals = 256

// stall knows the waits that began after the last one ended, and so are certain
// to be still going on. In a total stall that is all of them; while waits end
// it is nearly none.
type stall struct{ arrivals []arrival }

type arrival struct {
	at    meter.Instant
	count int64
}

// arrive records that n more callers were waiting by now.
func (s *stall) arrive(now meter.Instant, n int64) {
	if n <= 0 {
		return
	}
	if last := len(s.arrivals) - 1; last+1 == maxArrivals {
		s.arrivals[last] = arrival{now, s.arrivals[last].count + n}
	} else {
		s.arrivals = append(s.arrivals, arrival{now, n})
	}
}

// end records that some wait ended, nobody knows which.
func (s *stall) end() { s.arrivals = s.arrivals[:0] }

// count returns how many are certain to be waiting.
func (s *stall) count() (n int64) {
	for _, a := range s.arrivals {
		n += a.count
	}
	return n
}

// ages returns the least ages of those who have waited since an earlier reading.
func (s *stall) ages(now meter.Instant) frame.Sketch {
	var ages frame.Histogram
	for _, a := range s.arrivals {
		if age := now.Since(a.at); age >= sampled.Interval {
			ages.AddN(age, a.count)
		}
	}
	return ages.Sketch()
}
