package diagnose

import (
	"cmp"
	"fmt"
	"slices"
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
	// mostGrowth is the share of the new demand that one path must have to be named.
	mostGrowth = 0.6
)

// Overload is when more callers came than the pool can serve, and each does what it always did.
var Overload = register(Cause{
	Name: overloadName, rank: 90,
	check: overload, order: 100, needs: frame.FactHold, needsExhaustion: true,
	possible: func(e *evidence) bool { return !e.excess().slower || e.usage().arrivalsUp() },
	do:       "Limit how many callers of the busy route get in at once, with a gate. Grow the pool only as far as the Advice page says.",
	avoid:    "Long acquire timeouts and blind retries: both lengthen the queue.",
	Cures:    []report.Setting{report.SettingMax, report.SettingPermits},
})

// overloadName is for the other checks that find it.
const overloadName report.Cause = "overload"

func overload(e *evidence) *detection {
	x := e.excess()
	if e.coarse() && !x.slower && x.arrivalsUp() {
		if burst, ok := report.BurstIn(merge(e.episode), x.usual.pool.arrivals/float64(len(e.pool.Fresh()))); ok {
			lasted := fmt.Sprintf("The pool is read only every %s. Its counters put the burst at about %s.", say(e.Resolution), say(burst.Lasted))
			return e.foundOverload(burst.Rate, e.hold(e.trouble), lasted)
		}
	}
	if x.sum.Released == 0 || e.drainsAfterGrowing(max(x.usual.pool.hold, e.hold(e.trouble))) {
		return nil
	}
	if driver.Of(e.Driver).Pooler && !x.slower && !x.significant() && x.sum.Wait.Mean() > e.hold(x.sum) && x.held.sum() >= fillingDemand*x.size {
		// Its clients are pools, which come no faster than it serves them: only the queue shows what they need.
		return e.foundPoolerQueue(e.pool, e.trouble, e.hold(x.sum))
	}
	needed := x.demand() * min(max(x.slowdown(), 1), flatHold)
	var fits bool
	switch {
	case x.arrivalsUp() && !x.slower:
		fits = needed >= fillingDemand*x.size || x.held.sum() >= fillingDemand*x.size
	case x.arrivalsUp():
		fits = e.serverAtCapacity()
	case !x.slower:
		// Nothing has changed, as far as is known. Only the view can show that the holds are plain work.
		needed = x.neededAsHeld()
		fits = x.seen() && !e.serverCrowded() && !x.significant() && needed >= fillingDemand*x.size
	}
	// A stall leaves a queue in which deadlines cut holds short, or that takes long to drain.
	leftByStall := e.beganWithStall() && (x.cutShort() || x.demand() < moreArrivals*x.size)
	if !fits || leftByStall || x.maybeLocked(veryLongStatement) > mostHeld*x.held.sum() {
		return nil
	}
	arrivals := max(x.sum.Rate(x.sum.Attempts), x.whole.Rate(x.whole.Attempts))
	found := e.foundOverload(arrivals, seconds(needed/arrivals))
	// Callers who would not quite fill the pool may be the queue that another cause has left.
	found.weak = !x.arrivalsUp() || x.demand() < x.size || x.profiled && e.mayBeNested()
	return found
}

// beganWithStall reports whether far less than usual got done at the start of the episode.
func (e *evidence) beganWithStall() bool {
	start := e.episode[0].Start()
	f := merge(frame.Between(e.episode, start, start.Add(max(troubleSpan, e.episode[0].Span))))
	return f.Rate(f.Released-f.Closed[frame.CloseCancelled]) < e.usual().pool.arrivals/float64(len(e.pool.Fresh()))/2
}

// serverAtCapacity reports whether holds have lengthened only as they do when a server is given more to do: it gets more done.
func (e *evidence) serverAtCapacity() bool {
	x := e.excess()
	usually := x.usual.pool.arrivals * x.share
	slowdown, demand := x.slowdown(), x.demand()
	grewMore := demand >= slowdown*x.usual.pool.connections.sum()*x.share
	// Holds vary by this much from one second to the next.
	if slowdown < longHold && grewMore && demand*slowdown >= fillingDemand*x.size {
		return x.completions() >= usually
	}
	working := x.held[frame.DoingRunning] + x.held[frame.DoingCommit]
	if x.roundTrip < longRoundTrip && e.sessions().joined {
		working += x.held[frame.DoingNetwork]
	}
	var done, usualDone float64
	for _, p := range x.paths {
		done += p.releases * x.usualHold(p).Seconds()
		usualDone += p.usual.arrivals * x.usualHold(p).Seconds()
	}
	gotMoreDone := x.completions() >= moreArrivals*usually && done >= clearRise*usualDone
	return working >= x.held.sum()/2 && !x.sparesTheOthers() && !e.heldUpInPooler() && !e.serverCrowded() && (gotMoreDone || demand >= x.size && x.completions() >= usually)
}

// sparesTheOthers reports whether all paths but the one that holds the most are as quick as ever, as they are not on a server at its capacity.
func (u *usage) sparesTheOthers() bool {
	var held, usually, releases float64
	for _, p := range u.paths[1:] {
		if p.usual.hold > 0 {
			held, usually, releases = held+p.held.sum(), usually+p.releases*p.usual.hold.Seconds(), releases+p.releases
		}
	}
	return releases*u.sum.Span.Seconds() >= fewestHolds && held < flatHold*usually
}

// neededAsHeld is how many connections the callers need at the holds that they have now.
func (u *usage) neededAsHeld() (connections float64) {
	for _, p := range u.paths {
		connections += max(p.held.sum(), p.peakArrivals*p.hold(u.sum.Span).Seconds())
	}
	return connections
}

// overloadBesideLeak: the queue behind a leak is no finding, unless the callers would fill the pool even with all its connections.
func overloadBesideLeak(e *evidence) *detection {
	if !e.exhausted() || e.holdIsUp(e.trouble.Hold.Mean()) {
		return nil
	}
	u := e.usage()
	arrivals := u.sum.Rate(u.sum.Attempts)
	if !u.arrivalsUp() || arrivals*u.usual.pool.hold.Seconds() < u.size {
		return nil
	}
	return e.foundOverload(arrivals, u.usual.pool.hold)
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

// grown returns the path that has most of the new demand, if one has.
func (u *usage) grown() (excessRow, bool) {
	growth := func(p *pathUsage) float64 { return max(0, p.peakArrivals-p.usual.arrivals) * u.usualHold(p).Seconds() }
	var all float64
	for _, p := range u.paths {
		all += growth(p)
	}
	top := slices.MaxFunc(u.paths, func(a, b *pathUsage) int { return cmp.Compare(growth(a), growth(b)) })
	if len(top.rows) == 0 || growth(top) < mostGrowth*all || u.title(top.rows[0].RowKey) == "" {
		return excessRow{}, false
	}
	return excessRow{RowKey: top.rows[0].RowKey, path: top}, true
}

func (e *evidence) foundOverload(arrivals float64, hold time.Duration, more ...string) *detection {
	if driver.Of(e.Driver).Pooler {
		return e.foundPoolerQueue(e.pool, e.trouble, hold)
	}
	u := e.usage()
	f := report.Finding{Cause: overloadName, Summary: words.Number(arrivals) + " callers a second", Evidence: []string{e.sayLoad()}}
	if u.arrivalsUp() {
		f.Summary += fmt.Sprintf(", up from %s,", words.Number(u.usual.pool.arrivals*u.share))
	}
	f.Summary += fmt.Sprintf(" are more than its %s connections can serve", words.Number(u.size))
	if row, ok := u.grown(); ok {
		f.Summary += fmt.Sprintf("; %s holds %s of them", u.title(row.RowKey), words.Share(row.path.held.sum()/u.held.sum()))
		f.Blame = blameOf(u.titles, u.names.Paths[row.Path])
		f.Evidence = append(f.Evidence, e.sayPath(row)...)
	}
	f.Evidence = append(f.Evidence, fmt.Sprintf("Connections keep coming back, %s a second: nothing is stuck. At %s each, the callers would need %s.",
		words.Number(u.sum.Rate(u.sum.Released)), say(hold), words.Count(int(arrivals*hold.Seconds()+1), "connection")))
	f.Evidence = append(f.Evidence, more...)
	return e.found(f)
}
