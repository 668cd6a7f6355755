package diagnose

import (
	"fmt"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

// poolerQueue: the pool's holds are long because its clients queue inside PgBouncer.
// The pooler's own pool is examined like any other, and its overload is this cause.
func poolerQueue(e *exam) *suspicion {
	pooler := e.pool.Pooler
	if pooler == nil {
		return nil
	}
	hold, inside := e.hold(e.now), pooler.Summary(present)
	if inside.Waiters.Max == 0 || hold != 0 && hold < scale(inside.Hold.Mean(), flatHold) {
		return nil
	}
	found := overloadIn(pooler)
	// Behind a small pool, PgBouncer's queue stays too short to be harm in itself, and still fills that pool.
	if found == nil && e.exhausted() && e.heldUpInPooler() && inside.Limit > 0 && inside.Active.Max >= inside.Limit {
		found = e.foundPoolerQueue(pooler, inside, inside.Hold.Mean())
	}
	if found != nil {
		found.Evidence = append(found.Evidence, "In the application: "+e.sayLoad())
	}
	return found
}

func overloadIn(pooler *report.PoolWindow) *suspicion {
	for _, instance := range pooler.Fresh() {
		inner := newExam(pooler, &instance)
		if inner == nil || !inner.exhausted() || lockContention(inner) != nil {
			continue
		}
		if found := overload(inner); found != nil {
			return found
		}
	}
	return nil
}

// heldUpInPooler reports whether holds have grown while transactions take the server as long as ever.
func (e *exam) heldUpInPooler() bool {
	if e.pool.Pooler == nil {
		return false
	}
	onServer := e.pool.Pooler.Summary(present).Hold.Mean()
	flat, _ := e.holdIs(onServer)
	return flat && e.hold(e.now) >= scale(onServer, flatHold)
}

func (e *exam) foundPoolerQueue(pooler *report.PoolWindow, inside frame.PoolFrame, hold time.Duration) *suspicion {
	return e.found(report.Finding{
		Cause:   report.CausePoolerQueue,
		Summary: fmt.Sprintf("PgBouncer has %s queueing for its %d server connections", words.Count(inside.Waiters.Max, "client"), inside.Limit),
		Evidence: []string{
			fmt.Sprintf("All %d server connections of %s are in use.", inside.Limit, pooler.PoolKey),
			fmt.Sprintf("A transaction takes %s on the server: the rest of the time is PgBouncer's queue.", say(hold)),
		},
		Blame: pooler.String(),
		Do:    "Raise PgBouncer's pool_size, up to the database's knee, or gate the busy path.",
		Avoid: "A bigger pool in the application, which only lengthens PgBouncer's queue.",
	})
}
