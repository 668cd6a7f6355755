package diagnose

import (
	"fmt"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

// cancelSpan is how long cancellations must go on, with no queue to blame them on.
const cancelSpan = time.Second

// cancelChurn: deadlines end queries, and each such query costs its connection.
func cancelChurn(e *exam) *suspicion {
	cancelled := e.lately.Closed[frame.CloseCancelled]
	if e.lately.Rate(cancelled) < 1 || e.lately.Opened.Sum() < cancelled/2 {
		return nil
	}
	// Callers who spent their deadline in the queue are cancelled too, whatever filled the pool.
	var unqueued, queued time.Duration
	for i := range e.recent {
		switch f := &e.recent[i]; {
		case f.Closed[frame.CloseCancelled] == 0:
		case f.QueueWait.Mean() > max(f.Hold.Mean()/2, e.budget/10) || f.IsFull() && f.Waiters.Last > f.Opening.Last+f.Limit/2:
			queued += f.Span
		default:
			unqueued += f.Span
		}
	}
	s := e.sessions()
	if unqueued < cancelSpan || queued > unqueued/3 || s.mostly(s.locked) || e.paused() || e.serverStarved() {
		return nil
	}
	f := report.Finding{
		Cause:   report.CauseCancelChurn,
		Since:   e.firstRecent(func(f frame.PoolFrame) bool { return f.Closed[frame.CloseCancelled] > 0 }),
		Summary: fmt.Sprintf("%s queries a second outlast their caller's deadline, and each costs a connection", words.Number(e.lately.Rate(cancelled))),
		Evidence: []string{
			fmt.Sprintf("In %s, %d of %d holds ended in a cancelled query, and the pool dialled %s.", say(e.lately.Span), cancelled, e.lately.Released, words.Count(e.lately.Opened.Sum(), "time")),
			"The callers did not queue first: the deadline is shorter than the query.",
		},
		Do:    "Give the callers a longer deadline, and set statement_timeout below it: that ends the query and keeps the connection.",
		Avoid: "Retries, which cost another connection each.",
	}
	return e.found(f)
}
