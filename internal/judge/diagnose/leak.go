package diagnose

import (
	"fmt"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

const (
	// A holder is suspect from suspectAge, or suspectHolds times the p99 of ended holds if that is longer.
	suspectAge   = time.Second
	suspectHolds = 3
	// A caller that is still alive may only be slow, so its site gets slowCallAge
	// to give one back. With no other traffic to compare, it gets abandonedAge.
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

// Leak is when one call site's connections only ever age, while others come and go.
var Leak = register(Cause{
	Name: "leak", rank: 30,
	check: leak, order: 50, secondCause: overloadBesideLeak,
	possible: func(e *evidence) bool {
		return e.mayIdleLonger() && (!e.Facts.Has(frame.FactHolders) || e.trouble.Released == 0)
	},
	do:          "Close the rows, or end the transaction, on every path out of that code. Until then a restart gives the connections back.",
	avoid:       "A bigger pool, which only delays the stall.",
	HidesDemand: true,
})

func leak(e *evidence) *detection {
	if !e.Facts.Has(frame.FactHolders) {
		return leakFromCounts(e)
	}
	if !e.mayLeak() {
		return nil
	}
	ended := merge(e.Frames).Hold
	suspect := max(suspectAge, suspectHolds*ended.Quantile(0.99))
	site, calls := e.mostAbandoned(suspect)
	if len(calls) < fewestLeaked || calls[0].Age < 2*suspect || ended.Above(calls[len(calls)/2].Age/2) >= int64(len(calls)) {
		return nil
	}
	if !e.accumulating(calls) || calls[0].Age < e.patienceWith(calls) {
		return nil
	}
	f := leakFinding(len(calls), e.size())
	f.Since, f.Blame = e.Callers.At.Add(-calls[0].Age), site.String()
	f.Summary += " from " + site.String()
	f.Evidence = []string{
		fmt.Sprintf("%s took them between %s and %s ago, and they run no statement.", site, say(calls[len(calls)-1].Age), say(calls[0].Age)),
		fmt.Sprintf("99%% of the holds that ended took %s or less.", say(ended.Quantile(0.99))),
	}
	found := e.found(f)
	found.through = e.newest.End
	return found
}

func leakFinding(leaked int, size float64) report.Finding {
	return report.Finding{
		Summary: fmt.Sprintf("%d of %s connections have not come back", leaked, words.Number(size)),
	}
}

// mostAbandoned returns the call site with the most old holders that wait for nothing, oldest first.
func (e *evidence) mostAbandoned(suspect time.Duration) (top frame.Site, most []frame.Call) {
	working := map[uint32]bool{}
	for _, s := range e.sessions().latest {
		working[s.PID] = s.State == report.SessionRunning || s.State == report.SessionLocked
	}
	bySite := map[frame.Site][]frame.Call{}
	for _, group := range e.Callers.Holders {
		site := group.Stack.Site()
		if inner, _ := e.waitersInside(group); 2*inner >= len(group.Calls) && e.nestedAt(site) {
			continue
		}
		for _, c := range group.Calls {
			if c.Age >= suspect && !c.Reading && !working[c.PID] {
				bySite[site] = append(bySite[site], c)
			}
		}
		if len(bySite[site]) > len(most) {
			top, most = site, bySite[site]
		}
	}
	slices.SortFunc(most, func(a, b frame.Call) int { return int(b.Age - a.Age) })
	return top, most
}

func (e *evidence) nestedAt(site frame.Site) bool {
	n, nests := e.findNesting()
	return nests && n.outer == site && !slices.ContainsFunc(e.Callers.Holders, func(g frame.CallGroup) bool {
		return g.Stack.Site() == site && len(g.Calls) > 0 && g.Calls[0].Orphaned
	})
}

// accumulating tells a leak from a fixed set of workers that each keep a connection.
func (e *evidence) accumulating(calls []frame.Call) bool {
	oldest, newest, n := calls[0].Age, calls[len(calls)-1].Age, float64(len(calls))
	if n >= e.size()/2 && e.harmed() {
		return true
	}
	gap := scale(oldest-newest, 1/(n-1))
	return oldest-newest >= oldest/4 && newest <= max(abandonedAge, 3*gap) && n >= min(e.size()/4, 2*fewestLeaked)
}

// patienceWith is how old the oldest of calls must be before they are given up for lost.
func (e *evidence) patienceWith(calls []frame.Call) time.Duration {
	meanwhile := merge(frame.Between(e.Frames, e.Callers.At.Add(-calls[0].Age+frame.FrameLength), e.newest.End))
	switch {
	case meanwhile.Lag >= suspectAge/2:
		// They aged while the whole process stood still.
		return meanwhile.Lag + slowCallAge
	case calls[0].Orphaned && calls[len(calls)/2].Orphaned && meanwhile.Released >= int64(len(calls)):
		return 0
	case meanwhile.Released >= int64(len(calls)):
		if s := e.sessions(); s.joined && s.seen && s.inTransaction < float64(len(calls))/2 {
			return 0
		}
		return slowCallAge
	}
	return abandonedAge
}
