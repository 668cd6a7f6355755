package diagnose

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

const (
	// A holder is suspect once it has done nothing for suspectAge, and for suspectHolds times as long as its path's holds have lasted.
	suspectAge   = time.Second
	suspectHolds = 2
	// A caller whose request may be under way may only be slow, so it gets slowCallAge to give one back.
	// It gets abandonedAge if its path has never been seen to, and twice that while nobody is harmed.
	slowCallAge  = 5 * time.Second
	abandonedAge = 10 * time.Second
	// fewestLeaked is more than the connections that a service keeps for LISTEN or a lock.
	fewestLeaked = 3
)

// mayLeak is the cheap sign of one: something has been held all through the recent frames.
func (e *evidence) mayLeak() bool {
	if e.Facts.Has(frame.FactHolders) {
		return e.newest.OldestHolder >= 2*suspectAge
	}
	return e.newest.Active.Min >= fewestLeaked && e.unreturned() >= fewestLeaked
}

// Leak is when one path's holds never end, and make no progress.
var Leak = register(Cause{
	Name: "leak", rank: 30,
	check: leak, order: 50, secondCause: overloadBesideLeak,
	possible:    func(e *evidence) bool { return e.mayBeIn(applicationActivities...) },
	do:          "Close the rows, or end the transaction, on every path out of that code. Until then a restart gives the connections back.",
	avoid:       "A bigger pool, which only delays the stall.",
	HidesDemand: true,
})

// abandoned is a holder that does nothing.
type abandoned struct {
	frame.Call
	path frame.Path
	// longest is its path's longest hold that ended.
	longest time.Duration
}

func leak(e *evidence) *detection {
	if !e.Facts.Has(frame.FactHolders) {
		return leakFromCounts(e)
	}
	if !e.mayLeak() {
		return nil
	}
	calls := e.mostAbandoned()
	if len(calls) < fewestLeaked || !e.accumulating(calls) || calls[0].Age < e.patienceWith(calls) {
		return nil
	}
	oldest, newest := calls[0], calls[len(calls)-1]
	titles, path := e.titles(), commonPath(calls)
	if path.Route == "" && len(path.Stack) < len(oldest.path.Stack) {
		// The paths share the code that leaks, so it is the outermost of that which forgets.
		titles, path.Stack = &frame.Titles{}, path.Stack[max(0, len(path.Stack)-1):]
	}
	f := leakFinding(len(calls), e.size())
	f.Since, f.Blame = e.Callers.At.Add(-oldest.Age), blameOf(titles, path)
	if f.Blame != "" {
		f.Summary += " from " + f.Blame
	}
	f.Evidence = append([]string{fmt.Sprintf("They were taken between %s and %s ago, and do nothing.", say(newest.Age), say(oldest.Age))}, sayTaken(titles, path.Stack)...)
	if oldest.Orphaned {
		f.Evidence = append(f.Evidence, "The requests that took them are over.")
	}
	if oldest.longest > 0 {
		f.Evidence = append(f.Evidence, fmt.Sprintf("The connections that this code did give back were kept for up to %s.", say(oldest.longest)))
	}
	found := e.found(f)
	found.through = e.newest.End
	return found
}

func leakFinding(leaked int, size float64) report.Finding {
	return report.Finding{Summary: fmt.Sprintf("%d of %s connections have not come back", leaked, words.Number(size))}
}

// mostAbandoned returns the suspect holders of the line that has the most, oldest first.
func (e *evidence) mostAbandoned() (most []abandoned) {
	working := map[uint32]bool{}
	for _, s := range e.sessions().latest {
		working[s.PID] = s.State == report.SessionRunning || s.State == report.SessionLocked
	}
	longestOf := e.longestHolds()
	nested, _ := e.findNesting()
	bySite := map[frame.Site][]abandoned{}
	for _, group := range e.Callers.Holders {
		site, longest := group.Stack.Site(), longestOf(keyOf(group.Path()))
		waitsAgain := nested.holders > 0 && keyOf(nested.outer) == keyOf(group.Path())
		for _, c := range group.Calls {
			quiet := c.Age-c.Progressed >= max(suspectAge, suspectHolds*longest)
			if quiet && !c.Reading && !c.Live && !working[c.PID] && (c.Orphaned || !waitsAgain) {
				bySite[site] = append(bySite[site], abandoned{c, group.Path(), longest})
			}
		}
		if len(bySite[site]) > len(most) {
			most = bySite[site]
		}
	}
	slices.SortFunc(most, func(a, b abandoned) int { return int(b.Age - a.Age) })
	return most
}

// longestHolds gives each path's longest hold that ended in the window. Without profiles, all have nearly the pool's.
func (e *evidence) longestHolds() func(pathKey) time.Duration {
	if !e.Facts.Has(frame.FactProfile) {
		longest := scale(merge(e.Frames).Hold.Quantile(0.99), flatHold)
		return func(pathKey) time.Duration { return longest }
	}
	longest := map[pathKey]time.Duration{}
	for i := range e.Profiles {
		for _, use := range e.Profiles[i].Paths {
			key := e.baseline.keyOf(use.Path, e.Names)
			longest[key] = max(longest[key], use.Longest)
		}
	}
	return func(key pathKey) time.Duration { return max(longest[key], e.usual().paths[key].hold) }
}

// commonPath is the path of most of the calls or, if they are spread over several, the part of the stack that those share.
func commonPath(calls []abandoned) frame.Path {
	byKey := map[pathKey][]frame.Path{}
	for _, c := range calls {
		byKey[keyOf(c.path)] = append(byKey[keyOf(c.path)], c.path)
	}
	keys := slices.Sorted(maps.Keys(byKey))
	slices.SortStableFunc(keys, func(a, b pathKey) int { return len(byKey[b]) - len(byKey[a]) })
	top := byKey[keys[0]]
	if float64(len(top)) >= oneCulprit*float64(len(calls)) {
		return top[0]
	}
	shared, other := top[0].Stack.Own(), byKey[keys[1]][0].Stack.Own()
	n := 0
	for n < min(len(shared), len(other)) && shared[n].Function == other[n].Function {
		n++
	}
	return frame.Path{Stack: shared[:n]}
}

// accumulating tells a leak from a fixed set of workers that each keep a connection.
func (e *evidence) accumulating(calls []abandoned) bool {
	oldest, newest, n := calls[0].Age, calls[len(calls)-1].Age, float64(len(calls))
	if e.harmed() && (n >= e.size()/2 || calls[len(calls)/2].Orphaned && n >= e.size()/4) {
		return true
	}
	gap := scale(oldest-newest, 1/(n-1))
	return oldest-newest >= oldest/4 && newest <= max(abandonedAge, 3*gap) && n >= min(e.size()/4, 2*fewestLeaked)
}

// patienceWith is how old the oldest of calls must be before they are given up for lost.
func (e *evidence) patienceWith(calls []abandoned) time.Duration {
	meanwhile := merge(frame.Between(e.Frames, e.Callers.At.Add(-calls[0].Age+frame.FrameLength), e.newest.End))
	median := calls[len(calls)/2]
	switch {
	case meanwhile.Lag >= suspectAge/2:
		// They aged while the whole process stood still.
		return meanwhile.Lag + slowCallAge
	case median.Orphaned && (meanwhile.Released >= int64(len(calls)) || e.Facts.Has(frame.FactProfile)):
		return 0
	case median.longest > 0 && meanwhile.Released >= int64(len(calls)):
		return slowCallAge
	case e.harmed():
		return abandonedAge
	}
	return 2 * abandonedAge
}
