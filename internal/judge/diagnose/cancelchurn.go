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

// CancelChurn is when deadlines end queries, and each such query costs its connection.
var CancelChurn = register(Cause{
	Name: "cancel_churn", rank: 120,
	check: cancelChurn, order: 140, needs: frame.FactCloseReasons,
	do:    "Give the callers a longer deadline, and set statement_timeout below it: that ends the query and keeps the connection.",
	avoid: "Retries: each one that is cancelled closes another connection.",
})

func cancelChurn(e *evidence) *detection {
	cancelled := e.recentSum.Closed[frame.CloseCancelled]
	if !e.cancelling() || e.recentSum.Opened.Sum() < cancelled/2 {
		return nil
	}
	// Callers who spent their deadline in the queue are cancelled too, whatever filled the pool.
	var unqueued, queued time.Duration
	for i := range e.recent {
		f := &e.recent[i]
		waitedLong := f.QueueWait.Mean() > max(f.Hold.Mean()/2, e.budget/10)
		stillQueued := f.IsFull() && f.Waiters.Last > f.Opening.Last+f.Limit/2
		switch {
		case f.Closed[frame.CloseCancelled] == 0:
		case waitedLong || stillQueued:
			queued += f.Span
		default:
			unqueued += f.Span
		}
	}
	if unqueued < cancelSpan || queued > unqueued/3 || e.peerExhausted || e.heldUpByOthers() {
		return nil
	}
	f := report.Finding{
		Since:   e.firstRecent(func(f frame.PoolFrame) bool { return f.Closed[frame.CloseCancelled] > 0 }),
		Summary: fmt.Sprintf("%s queries a second outlast their caller's deadline, and each cancellation closes a connection", words.Number(e.recentSum.Rate(cancelled))),
		Evidence: []string{
			fmt.Sprintf("In %s, %d of %d callers had their query cancelled, and the pool dialled %s.",
				say(e.recentSum.Span), cancelled, e.recentSum.Released, words.Count(e.recentSum.Opened.Sum(), "time")),
			"The callers did not queue first: the deadline is shorter than the query.",
		},
	}
	if doubt := e.excess().doubtsDeadline(); doubt != "" {
		missing, do := e.missingEvidence()
		return e.foundUnexplained(f.Summary+"; "+doubt, missing, do)
	}
	found := e.found(f)
	found.weak = e.harmed() && e.trouble.IsFull()
	return found
}

// doubtsDeadline says why the deadline may not be at fault, or is empty.
func (x *excess) doubtsDeadline() string {
	switch {
	case x.slower && !x.seen() && x.greatest(byPath, frame.DoingServer).hasUsual():
		return "they have slowed down, and the data does not show why"
	case x.maybeLocked(longStatement) >= 1:
		return "some writes are slow, and the data does not show whether they wait for a lock"
	}
	return ""
}

func (e *evidence) cancelling() bool {
	return e.recentSum.Rate(e.recentSum.Closed[frame.CloseCancelled]) >= 1
}

// heldUpByOthers reports whether the queries would have been in time but for something that is no part of them.
func (e *evidence) heldUpByOthers() bool {
	x := e.excess()
	waiting := x.by[frame.DoingLock] + x.by[frame.DoingCommit] + x.by[frame.DoingNetwork]
	return waiting >= max(x.by.sum(), x.held.sum()/4)/2 || e.paused() || e.serverCrowded() || e.looksAreSlow()
}
