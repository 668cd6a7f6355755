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
	// Each holder in a nested acquire is one waiter, so their numbers agree to
	// within nestedSlack, given that the waiters are a sample.
	nestedSlack = 0.35
	// sharedFrames is how far from a holder's call site its function is looked for in a waiter's stack.
	sharedFrames = 4
)

// NestedAcquire is when the callers who hold every connection are each waiting for another.
var NestedAcquire = register(Cause{
	Name: "nested_acquire", rank: 50,
	check: nestedAcquire, order: 80, needs: frame.FactHolders,
	possible:    func(e *evidence) bool { return e.mayIdleLonger() && !e.Facts.Has(frame.FactHolders) },
	do:          "Run the second query on the connection already held, or release the first before it.",
	avoid:       "A bigger pool: it deadlocks just the same, at a higher load.",
	HidesDemand: true,
})

func nestedAcquire(e *evidence) *detection {
	if !e.harmed() {
		return nil
	}
	n, ok := e.findNesting()
	// A total stall lasts only until the first deadline, so one look at it must do.
	stalled := e.newest.Released == 0 && 2*merge(e.episode).Hold.Quantile(0.9) < n.age && n.age > 2*e.usual().hold
	stuck := stalled || e.exhausted() && e.deadlocked()
	if !ok || float64(n.holders) < e.size()/2 || !stuck {
		return nil
	}
	found := e.found(report.Finding{
		Summary: fmt.Sprintf("%d of %s connections are held by callers who wait for a second one", n.holders, words.Number(e.size())),
		Evidence: []string{
			fmt.Sprintf("They took the first at %s, and ask for the second at %s.", n.outer, n.inner),
			"The holders run no statement, and give a connection back only when they time out.",
		},
		Blame: fmt.Sprintf("%s, inside %s", n.inner, n.outer),
	})
	found.certain = stalled
	return found
}

// deadlocked reports whether connections come back only because their holders give up.
func (e *evidence) deadlocked() bool {
	newest := merge(e.Recent(lastingHarm))
	return newest.Timeouts >= newest.Released/2
}

// mayBeNested reports whether a nested acquire cannot be ruled out.
func (e *evidence) mayBeNested() bool {
	if e.topHolder() == (frame.Site{}) || float64(e.newest.Active.Last) < e.size()/2 {
		return e.deadlocked()
	}
	_, nests := e.findNesting()
	return nests
}

type nesting struct {
	outer, inner frame.Site
	holders      int
	// age is that of the median holder.
	age time.Duration
}

// findNesting looks for as many waiters as holders, in the holders' own functions,
// and no older. Two queries in a row also give such stacks, but not such numbers.
func (e *evidence) findNesting() (best nesting, found bool) {
	sampled, total, most := 0, 0, 0
	for _, waiters := range e.Callers.Waiters {
		sampled += len(waiters.Calls)
	}
	standsFor := max(1, float64(e.newest.Waiters.Last)/float64(max(sampled, 1)))
	for _, holders := range e.Callers.Holders {
		idle := len(slices.DeleteFunc(slices.Clone(holders.Calls), func(c frame.Call) bool { return c.Reading }))
		inner, site := e.waitersInside(holders)
		waiting := float64(inner) * standsFor
		slack := max(nestedSlack*float64(idle), standsFor-1)
		if inner == 0 || idle == 0 || waiting < float64(idle)-slack || waiting > float64(idle)+slack {
			continue
		}
		total += idle
		if idle > most {
			best, most = nesting{outer: holders.Stack.Site(), inner: site, age: holders.Calls[len(holders.Calls)/2].Age}, idle
		}
	}
	best.holders = total
	return best, total > 0
}

// waitersInside counts the sampled waiters who could be these holders.
func (e *evidence) waitersInside(holders frame.CallGroup) (n int, site frame.Site) {
	var oldest time.Duration
	for _, waiters := range e.Callers.Waiters {
		if len(waiters.Calls) > 0 && len(holders.Calls) > 0 && waiters.Calls[0].Age <= holders.Calls[0].Age && continues(holders.Stack, waiters.Stack) {
			n += len(waiters.Calls)
			if waiters.Calls[0].Age >= oldest {
				site, oldest = waiters.Stack.Site(), waiters.Calls[0].Age
			}
		}
	}
	return n, site
}

// continues reports whether the goroutine that acquired at held could now be at waiting.
func continues(held, waiting frame.Stack) bool {
	for i, h := range held[:min(len(held), sharedFrames)] {
		j := slices.IndexFunc(waiting, func(w frame.Site) bool { return w.Function == h.Function })
		if j < 0 {
			continue
		}
		// A callback, as of pgx.BeginFunc, runs on the very line that acquired.
		if waiting[j].Line != h.Line || i == 0 && j > 0 {
			return true
		}
		if i > 0 && j > 0 && waiting[j-1].Function != held[i-1].Function {
			return true
		}
	}
	return false
}
