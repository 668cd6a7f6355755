package diagnose

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/driver"
	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

const (
	// Each holder in a nested acquire is one waiter, so their numbers agree to
	// within nestedSlack, given that both are samples.
	nestedSlack = 0.35
	// fewestNested is the share of the pool that they must hold to matter, short of a deadlock.
	fewestNested = 0.08
	// fewestIdle is the least mean of connections that the probe's samples can tell from none.
	fewestIdle = 0.5
)

// NestedAcquire is when the callers who hold the connections are also those who wait for one.
var NestedAcquire = register(Cause{
	Name: "nested_acquire", rank: 50,
	check: nestedAcquire, order: 80, needs: frame.FactHolders,
	possible:    func(e *evidence) bool { return e.mayBeIn(applicationActivities...) && !e.Facts.Has(frame.FactHolders) },
	looksIdle:   true,
	do:          "Run the second query on the connection already held, or release the first before it.",
	avoid:       "A bigger pool: it deadlocks just the same, at a higher load.",
	HidesDemand: true,
})

func nestedAcquire(e *evidence) *detection {
	if !e.harmed() {
		return nil
	}
	n, seen := e.findNesting()
	// A total stall lasts only until the first deadline, so one look at it must do.
	stalled := seen && e.newest.Released == 0 && float64(n.holders) >= e.size()/2 &&
		n.age > longHold*max(e.usual().pool.hold, merge(e.episode).Hold.Quantile(0.5))
	var lasting bool
	switch {
	case !e.Facts.Has(frame.FactProfile):
		lasting = seen && float64(n.holders) >= e.size()/2 && e.deadlocked()
	case !stalled || !n.inStep:
		stalled = false
		n, lasting = e.nestingInProfile()
	}
	if !stalled && (!lasting || !e.exhausted()) {
		return nil
	}
	titles := e.titles()
	outer, inner := n.outer.Stack[n.outerAt], n.inner.Stack[max(0, n.innerAt-1)]
	found := e.found(report.Finding{
		Summary: fmt.Sprintf("%s holds %d of %s connections, and waits for a second one with each", e.sayHolder(n.outer), n.holders, words.Number(e.size())),
		Evidence: []string{
			fmt.Sprintf("It takes the first at %s, and asks for the second at %s.", outer, inner),
			"The holders run no statement, and give a connection back only when they get the second, or time out.",
		},
		Blame: fmt.Sprintf("%s, inside %s", inner, blameOf(titles, n.outer)),
	})
	found.certain, found.idler = stalled, blameOf(titles, n.outer)
	return found
}

// nestingInProfile looks for a path whose idle holders have matched, all through the trouble, the waiters further
// on in its functions. Two queries in a row also give such stacks, and may give such numbers, but only for a moment.
func (e *evidence) nestingInProfile() (best nesting, found bool) {
	profiles := e.profilesIn(e.trouble.Period)
	sum := frame.MergeProfiles(frame.OverTime, profiles)
	var most, all float64
	for _, outer := range sum.Paths {
		idle := idleIn(sum, outer.Path)
		if idle < fewestIdle {
			continue
		}
		n, inners := e.waitingInside(e.Names.Paths[outer.Path], sum)
		var apart float64
		for _, p := range profiles {
			apart += math.Abs(idleIn(p, outer.Path)-waitingIn(p, inners)) / float64(len(profiles))
		}
		if apart >= nestedSlack*idle {
			continue
		}
		all += idle
		if idle > most {
			best, most = n, idle
		}
	}
	best.holders = int(math.Round(all))
	return best, all >= fewestNested*e.size()
}

// waitingInside returns the paths of a profile that continue the outer one, and the nesting with the one that waits the most.
func (e *evidence) waitingInside(outer frame.Path, p frame.Profile) (n nesting, inners []frame.ID) {
	var most float32
	for _, use := range p.Paths {
		inner := e.Names.Paths[use.Path]
		outerAt, innerAt, inside := continues(outer, inner)
		if !inside {
			continue
		}
		inners = append(inners, use.Path)
		if use.Waiting >= most {
			n, most = nesting{outer: outer, inner: inner, outerAt: outerAt, innerAt: innerAt}, use.Waiting
		}
	}
	return n, inners
}

func idleIn(p frame.Profile, path frame.ID) (connections float64) {
	for _, row := range p.Rows {
		if row.Path == path && row.Doing.InApplication() {
			connections += float64(row.Connections)
		}
	}
	return connections
}

func waitingIn(p frame.Profile, paths []frame.ID) (callers float64) {
	for _, use := range p.Paths {
		if slices.Contains(paths, use.Path) {
			callers += float64(use.Waiting)
		}
	}
	return callers
}

// deadlocked reports whether connections come back only because their holders give up.
func (e *evidence) deadlocked() bool {
	newest := merge(e.Recent(lastingHarm))
	return newest.Timeouts >= newest.Released/2
}

// mayBeNested reports whether a nested acquire cannot be ruled out.
func (e *evidence) mayBeNested() bool {
	if len(e.Callers.Holders) == 0 || len(e.Callers.Holders[0].Stack) == 0 {
		// A deadlock that has just cleared still fills the trouble's frames.
		return e.deadlocked() || e.trouble.Timeouts >= e.trouble.Released || e.stoodStill()
	}
	n, nests := e.findNesting()
	return nests && (n.inStep || !e.Facts.Has(frame.FactProfile)) || e.roughlyNested()
}

// stoodStill reports whether, lately, nothing came back for a second to a full pool, and no hold outlasted
// the waits. Holders who wait for a second connection look so before any of them has timed out.
func (e *evidence) stoodStill() bool {
	var still time.Duration
	for _, f := range frame.After(e.Frames, e.trouble.Start().Add(-recentSpan)) {
		if still += f.Span; f.Released > 0 || f.Active.Max < f.Limit {
			still = 0
		}
		if still >= lastingHarm {
			whole := merge(e.episode)
			return e.hold(e.trouble) <= whole.LongestWait()
		}
	}
	return false
}

// roughlyNested is for a probe that does not time each waiter, and looks at their stacks only now and
// then. Its numbers lag, so any like number of waiters further on in a holder's function leaves a doubt.
func (e *evidence) roughlyNested() bool {
	const like = 3
	if !driver.Of(e.Driver).HidesWaiters {
		return false
	}
	var listed int32
	for _, group := range e.Callers.Waiters {
		listed += int32(len(group.Calls))
	}
	if 2*listed < min(e.newest.Waiters.Min, frame.MaxListedWaiters/2) {
		return true // Most of the queue came after its last look.
	}
	sum := frame.MergeProfiles(frame.OverTime, e.profilesIn(e.trouble.Period))
	return slices.ContainsFunc(sum.Paths, func(outer frame.PathUse) bool {
		_, inners := e.waitingInside(e.Names.Paths[outer.Path], sum)
		idle, waiting := idleIn(sum, outer.Path), waitingIn(sum, inners)
		return idle >= max(fewestIdle, fewestNested*e.size()) && waiting >= idle/like && waiting <= idle*like
	})
}
