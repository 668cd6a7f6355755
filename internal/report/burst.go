package report

import (
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
)

// Burst is a rush of callers that came and went inside a frame.
type Burst struct {
	// Rate is its callers a second.
	Rate   float64
	Lasted time.Duration
}

// BurstIn works one out from a coarse frame's counters, given the usual callers a
// second. It finds none unless extra callers explain the waits that were counted.
func BurstIn(f frame.PoolFrame, usual float64) (Burst, bool) {
	hold := f.Hold.Mean().Seconds()
	if hold == 0 || f.Waiters.Last > 0 || f.Total.Min < f.Limit {
		return Burst{}, false
	}
	// The pool stayed full until its spare capacity had served the extra callers.
	extra, spare := float64(f.Attempts)-usual*f.Span.Seconds(), float64(f.Limit)/hold-usual
	full := (extra - float64(f.Timeouts)) / spare
	if spare <= 0 || full < time.Second.Seconds() || f.Hold.Max.Seconds() > full/2 {
		return Burst{}, false
	}
	// The waits are the area under the queue: a triangle, unless timeouts cut off its top.
	queue := f.Wait.Sum.Seconds() / full
	if f.Timeouts == 0 {
		queue *= 2
	}
	if queue > extra {
		return Burst{}, false
	}
	// It came in the time that draining the queue did not take. A rate is taken over a second at least.
	lasted := max(1, min(full-queue/spare, f.Span.Seconds()))
	return Burst{Rate: usual + extra/lasted, Lasted: time.Duration(lasted * float64(time.Second))}, true
}
