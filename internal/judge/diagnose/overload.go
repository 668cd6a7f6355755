package diagnose

import (
	"fmt"
	"time"

	"github.com/poolwatch/poolwatch/internal/driver"
	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

const (
	// fillingDemand is the share of the pool that callers must need for load alone to explain a queue.
	fillingDemand = 0.8
	// fewCancelled is the share of holds that deadlines may cut short before hold time means nothing.
	fewCancelled = 0.1
	// briefTransaction is the longest that is taken to be normal without having seen the usual.
	briefTransaction = 500 * time.Millisecond
)

// Overload is when more callers came than the pool can serve, and each does what it always did.
var Overload = register(Cause{
	Name: overloadName, rank: 90,
	check: overload, order: 100, needs: frame.FactHold, needsExhaustion: true,
	possible: func(e *evidence) bool { return !e.holdIsUp(e.hold(e.trouble)) || e.arrivalsUp(e.trouble) },
	do:       "Put a gate in front of the busy path. Grow the pool only below the database's knee and inside its budget.",
	avoid:    "Long acquire timeouts and blind retries: both lengthen the queue.",
	Cures:    []report.Setting{report.SettingMax, report.SettingPermits},
})

// overloadName is for the other checks that find it.
const overloadName report.Cause = "overload"

func overload(e *evidence) *detection {
	u, s, hold := e.usual(), e.sessions(), e.hold(e.trouble)
	flat := e.holdIsFlat(hold)
	// Deadlines cut holds short once the queue is long, so the first holds count too.
	flatAtFirst := e.holdIsFlat(e.hold(e.atOnset()))
	// Where busy sessions wait for nothing, a longer hold is the server at its capacity.
	working := s.mostly(s.running) && s.locked < s.busy()/4 && !e.heldUpInPooler()
	more := e.arrivalsUp(e.trouble) || e.arrivalsUp(e.atOnset())
	uncut := float64(e.trouble.Closed[frame.CloseCancelled]) <= fewCancelled*float64(e.trouble.Released)

	if e.coarse() && flat && more {
		if burst, ok := report.BurstIn(merge(e.episode), u.arrivals); ok {
			return e.foundOverload(burst.Rate, hold, fmt.Sprintf("It is read every %s. The counters put the burst at about %s.", say(e.Resolution), say(burst.Lasted)))
		}
	}
	var fits bool
	switch {
	case e.trouble.Released == 0, e.drainsAfterGrowing(max(u.hold, hold)):
	case driver.Of(e.Driver).Pooler && u.hold == 0:
		// With no calm to compare with, brief transactions behind a longer queue still tell.
		fits = hold > 0 && hold <= briefTransaction && e.trouble.Wait.Mean() > hold && !s.mostly(s.inTransaction)
		u.hold = hold
	case flat && !uncut && e.stalledAtFirst():
		// A stall made the queue. Holds look flat only because deadlines now cut them short.
	case flat && flatAtFirst:
		fills := (more || uncut) && e.demand(max(u.hold, hold)) >= fillingDemand*e.size()
		fits = fills || more && e.backlog(u.hold)
	case more && working && e.trouble.Rate(e.trouble.Released) >= u.releases:
		gotMoreDone := e.trouble.Rate(e.trouble.Released-e.trouble.Closed[frame.CloseCancelled]) >= moreArrivals*u.releases
		fits = gotMoreDone && u.hold > 0 || e.demand(u.hold) >= e.size()
	}
	if !fits {
		return nil
	}
	return e.foundOverload(e.peakArrivals(), max(u.hold, min(hold, scale(u.hold, flatHold))))
}

// overloadBesideLeak: the queue behind a leak is no finding, unless the callers would fill the pool even with all its connections.
func overloadBesideLeak(e *evidence) *detection {
	if !e.exhausted() || !e.arrivalsUp(e.trouble) || e.demand(e.usual().hold) < e.size() {
		return nil
	}
	if e.holdIsUp(e.trouble.Hold.Mean()) {
		return nil
	}
	return e.foundOverload(e.peakArrivals(), e.usual().hold)
}

// atOnset sums up the start of the episode.
func (e *evidence) atOnset() frame.PoolFrame {
	start := e.episode[0].Start()
	return merge(frame.Between(e.episode, start, start.Add(max(troubleSpan, e.episode[0].Span))))
}

// stalledAtFirst reports whether the episode began with far less getting done than usual.
func (e *evidence) stalledAtFirst() bool {
	f := e.atOnset()
	return f.Rate(f.Released-f.Closed[frame.CloseCancelled]) < e.usual().releases/2
}

// demand is how many connections the present callers need, by Little's law.
func (e *evidence) demand(hold time.Duration) float64 {
	return e.trouble.Rate(e.trouble.Attempts) * hold.Seconds()
}

// backlog reports whether the callers who came earlier in a burst are still enough to fill the pool.
func (e *evidence) backlog(hold time.Duration) bool {
	return e.trouble.Rate(e.trouble.Released)*hold.Seconds()*flatHold >= fillingDemand*e.size()
}

// drainsAfterGrowing reports whether the queue formed while the pool was small, and its present size is enough.
func (e *evidence) drainsAfterGrowing(hold time.Duration) bool {
	growing := frame.Between(e.episode, e.newest.End.Add(-max(growthSpan, e.Resolution)), e.newest.End)
	if len(growing) == 0 || float64(e.newest.Total.Last-growing[0].Total.Min) < e.size()/2 {
		return false
	}
	// The first frame is partly calm. Cached gauges shift arrivals between the others, so they are taken together.
	since := merge(growing[min(1, len(growing)-1):])
	return since.Rate(since.Attempts)*hold.Seconds() < e.size()
}

func (e *evidence) peakArrivals() float64 {
	return max(e.trouble.Rate(e.trouble.Attempts), e.atOnset().Rate(e.atOnset().Attempts))
}

func (e *evidence) foundOverload(arrivals float64, hold time.Duration, more ...string) *detection {
	if driver.Of(e.Driver).Pooler {
		return e.foundPoolerQueue(e.pool, e.trouble, hold)
	}
	return e.found(report.Finding{
		Cause: overloadName,
		Summary: fmt.Sprintf("a peak of %s callers a second, up from %s, is more than its %s connections can serve",
			words.Number(arrivals), words.Number(e.usual().arrivals), words.Number(e.size())),
		Evidence: append([]string{e.sayLoad(), fmt.Sprintf("Connections keep coming back, %s a second: nothing is stuck. At %s each, the peak needs %s.",
			words.Number(e.trouble.Rate(e.trouble.Released)), say(hold), words.Count(int(arrivals*hold.Seconds()+1), "connection"))}, more...),
	})
}
