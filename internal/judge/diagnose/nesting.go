package diagnose

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
)

// nesting is holders, and the waiters who seem to be the same callers.
type nesting struct {
	// outer has the most holders. The two stacks part in the function at outerAt and innerAt.
	outer, inner     frame.Path
	outerAt, innerAt int
	holders          int
	// age is that of the median holder. inStep is set if its last exchange was just before a waiter came.
	age    time.Duration
	inStep bool
}

// findNesting looks for as many waiters as idle holders, further on in the holders' own functions, and no older.
func (e *evidence) findNesting() (best nesting, found bool) {
	var sampled, most, all int
	for _, waiters := range e.Callers.Waiters {
		sampled += len(waiters.Calls)
	}
	standsFor := max(1, float64(e.newest.Waiters.Last)/float64(max(sampled, 1)))
	for _, holders := range e.Callers.Holders {
		idle := slices.DeleteFunc(slices.Clone(holders.Calls), func(c frame.Call) bool { return c.Reading })
		n, inner := e.waitersInside(holders)
		slack := max(nestedSlack*float64(len(idle)), standsFor-1)
		if len(inner) == 0 || len(idle) == 0 || math.Abs(float64(len(inner))*standsFor-float64(len(idle))) > slack {
			continue
		}
		all += len(idle)
		if len(idle) > most {
			n.age, n.inStep = idle[len(idle)/2].Age, inStep(idle, inner)
			best, most = n, len(idle)
		}
	}
	best.holders = all
	return best, all > 0
}

// inStep reports whether most waiters began to wait just as some holder fell silent.
func inStep(holders, waiters []frame.Call) bool {
	const slack = 50 * time.Millisecond
	matched := 0
	for _, w := range waiters {
		if slices.ContainsFunc(holders, func(h frame.Call) bool { return (h.Age - h.Progressed - w.Age).Abs() <= slack }) {
			matched++
		}
	}
	return matched > len(waiters)/2
}

// waitersInside returns the sampled waiters who could be these holders.
func (e *evidence) waitersInside(holders frame.CallGroup) (n nesting, calls []frame.Call) {
	n.outer = holders.Path()
	most := 0
	for _, waiters := range e.Callers.Waiters {
		outerAt, innerAt, inside := continues(n.outer, waiters.Path())
		if !inside || len(waiters.Calls) == 0 || len(holders.Calls) == 0 || waiters.Calls[0].Age > holders.Calls[0].Age {
			continue
		}
		calls = append(calls, waiters.Calls...)
		if len(waiters.Calls) > most {
			n.inner, n.outerAt, n.innerAt, most = waiters.Path(), outerAt, innerAt, len(waiters.Calls)
		}
	}
	return n, calls
}

// continues reports whether the caller who acquired at outer could now be at inner, and in which frame of each the two part.
func continues(outer, inner frame.Path) (outerAt, innerAt int, ok bool) {
	held, waiting := outer.Stack, inner.Stack
	for i, h := range held {
		for j, w := range waiting {
			if w.Function == h.Function && sameCallers(held[i+1:], waiting[j+1:]) {
				// A callback, as of pgx.BeginFunc, runs on the very line that acquired.
				return i, j, w.Line > h.Line || w.Line == h.Line && i == 0 && j > 0
			}
			// A goroutine that the function started has only its name to show for it.
			started := strings.HasPrefix(w.Function, h.Function+".func") && !slices.ContainsFunc(waiting, isCall(h)) && !slices.ContainsFunc(held, isCall(w))
			if started && outer.Route == inner.Route {
				return i, j + 1, w.Line > h.Line
			}
		}
	}
	return 0, 0, false
}

func isCall(of frame.Site) func(frame.Site) bool {
	return func(s frame.Site) bool { return s.Function == of.Function }
}

// sameCallers compares as far as both go, since stacks are cut short.
func sameCallers(a, b frame.Stack) bool {
	n := min(len(a), len(b))
	return slices.Equal(a[:n], b[:n])
}
