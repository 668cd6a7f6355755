package diagnose

import (
	"fmt"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

// PoolerQueue is when the pool's holds are long because its clients queue inside PgBouncer.
// The pooler's own pool is examined like any other, and its overload is this cause.
var PoolerQueue = register(Cause{
	Name: poolerQueueName, rank: 80,
	check: poolerQueue, order: 90,
	possible: func(e *evidence) bool {
		return e.mayBeIn(frame.DoingNetwork) && e.pool.Pooler == nil && e.sessions().fewerThanHeld()
	},
	do:    "Raise PgBouncer's pool_size as far as the database can take, or put a gate in front of the busy route.",
	avoid: "A bigger pool in the application, which only lengthens PgBouncer's queue.",
	Cures: []report.Setting{report.SettingMax}, QueuesAtServer: true,
})

// poolerQueueName is for the other checks that find it.
const poolerQueueName report.Cause = "pooler_queue"

func poolerQueue(e *evidence) *detection {
	pooler := e.pool.Pooler
	if pooler == nil {
		return nil
	}
	hold, inside := e.hold(e.trouble), pooler.Summary(troubleSpan)
	if inside.Waiters.Max == 0 || hold != 0 && hold < scale(inside.Hold.Mean(), flatHold) {
		return nil
	}
	found := overloadIn(pooler, e.pooler)
	// Behind a small pool, PgBouncer's queue stays too short to be harm in itself, and still fills that pool.
	poolerFull := inside.Limit > 0 && inside.Active.Max >= inside.Limit
	if found == nil && poolerFull && e.exhausted() && e.heldUpInPooler() {
		found = e.foundPoolerQueue(pooler, inside, inside.Hold.Mean())
	}
	if found != nil {
		found.Evidence = append(found.Evidence, "In the application: "+e.sayLoad())
	}
	return found
}

func overloadIn(pooler *report.PoolWindow, b *baseline) *detection {
	for _, instance := range pooler.Fresh() {
		inner := gather(pooler, &instance, b)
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
func (e *evidence) heldUpInPooler() bool {
	if e.pool.Pooler == nil {
		return false
	}
	onServer := e.pool.Pooler.Summary(troubleSpan).Hold.Mean()
	flat := e.holdIsFlat(onServer)
	return flat && e.hold(e.trouble) >= scale(onServer, flatHold)
}

func (e *evidence) foundPoolerQueue(pooler *report.PoolWindow, inside frame.PoolFrame, hold time.Duration) *detection {
	return e.found(report.Finding{
		Cause:   poolerQueueName,
		Summary: fmt.Sprintf("PgBouncer has %s queueing for its %d server connections", words.Count(inside.Waiters.Max, "client"), inside.Limit),
		Evidence: []string{
			fmt.Sprintf("All %d server connections of %s are in use.", inside.Limit, pooler.PoolKey),
			fmt.Sprintf("A transaction takes %s on the server: the rest of the time is PgBouncer's queue.", say(hold)),
		},
		Blame: pooler.String(),
	})
}
