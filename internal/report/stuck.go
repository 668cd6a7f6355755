package report

import (
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
)

// Stuck returns the waits that lasted through the whole of the instance's i'th
// frame, for a source that counts waiters but cannot tell their ages. In a total
// stall no wait ends, and they are the only sign of it. Each is given the
// frame's length, which is the least that it can be.
func (w *InstanceWindow) Stuck(i int) frame.Sketch {
	f := &w.Frames[i]
	if i == 0 || !w.Facts.CountsWaits() || w.Facts.Has(frame.FactWaiterAges) || f.Waiting.Count > 0 {
		return frame.Sketch{}
	}
	ended := max(f.Wait.Count, f.Acquired+f.Timeouts+f.Refused)
	n := min(int64(w.Frames[i-1].Waiters.Last)-ended, int64(f.Waiters.Last))
	if n <= 0 {
		return frame.Sketch{}
	}
	return frame.Sketch{Count: n, Sum: time.Duration(n) * f.Span, Max: f.Span}
}
