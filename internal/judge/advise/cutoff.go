package advise

import (
	"time"

	"github.com/poolwatch/poolwatch/internal/report"
)

// cutoff is the shortest idle time after which something on the path ends a connection.
type cutoff struct {
	after time.Duration
	by    string
}

func (p *plan) cutoff() (shortest cutoff, known bool) {
	for _, c := range []cutoff{
		{p.ServerIdle, "the server's idle timeout"},
		{p.Given.IdleCutoff, "the network's idle cut-off"},
		{p.Load.DiedAfter, "the idle time after which connections were found dead"},
	} {
		if c.after > 0 && (!known || c.after < shortest.after) {
			shortest, known = c, true
		}
	}
	return shortest, known
}

func (c cutoff) share(share float64) time.Duration {
	return roundTimer(time.Duration(share * float64(c.after)))
}

// safe is the longest that a connection should stay idle.
func (c cutoff) safe() time.Duration { return c.share(report.LifetimeShare) }

func (c cutoff) String() string { return c.by + ", " + say(c.after) }
