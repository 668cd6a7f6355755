package profiler

import (
	"cmp"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
)

// Call is a holder or a waiter.
type Call struct {
	frame.Call
	Path *Path
}

// Callers lists the holders, and a sample of the waiters, who come oldest first.
func Callers(at time.Time, holders, waiters []Call) frame.Callers {
	return frame.Callers{At: at, Holders: group(holders), Waiters: group(sample(waiters))}
}

// sample thins out a queue evenly, so that each call site keeps its share. The
// oldest waiter of every path stays: one nested acquire among thousands of
// ordinary ones can be the cause of them all.
func sample(queue []Call) []Call {
	stride := (len(queue) + frame.MaxListedWaiters - 1) / frame.MaxListedWaiters
	if stride <= 1 {
		return queue
	}
	var kept []Call
	seen := map[*Path]bool{}
	for place, c := range queue {
		if place%stride == 0 || !seen[c.Path] {
			kept = append(kept, c)
			seen[c.Path] = true
		}
	}
	return kept
}

// group gathers calls by path, the oldest first.
func group(calls []Call) []frame.CallGroup {
	slices.SortFunc(calls, func(a, b Call) int { return cmp.Or(cmp.Compare(b.Age, a.Age), cmp.Compare(a.Conn, b.Conn)) })
	var groups []frame.CallGroup
	index := map[*Path]int{}
	for _, c := range calls {
		i, seen := index[c.Path]
		if !seen {
			i = len(groups)
			index[c.Path] = i
			groups = append(groups, frame.CallGroup{Route: c.Path.Route, Stack: c.Path.Stack})
		}
		groups[i].Calls = append(groups[i].Calls, c.Call)
	}
	return groups
}
