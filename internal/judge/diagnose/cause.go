package diagnose

import (
	"maps"
	"slices"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

// Cause is all that is known of one kind of trouble. Each is declared in a file of
// its own, and has a section under its name in docs/runbooks/causes.md.
type Cause struct {
	Name report.Cause
	// rank puts a cause before those that it can bring about.
	rank int

	// check looks for it on one instance, and returns nil if the evidence is not there.
	check func(*evidence) *detection
	// order is when it is checked. The first that finds its cause has the answer, so a
	// cause comes after those that would also give its signs. A lost server comes first.
	order int
	// needs is what a source must tell for the check to run, and
	// needsExhaustion is set if callers must also be queueing at a full pool.
	// With orCancellations it is enough that their deadlines keep ending their queries.
	needs                            frame.Facts
	needsExhaustion, orCancellations bool
	// secondCause finds a second, independent cause once this one is found. It may be nil.
	secondCause func(*evidence) *detection
	// possible reports whether unexplained harm may yet be this cause. It may be nil.
	possible func(*evidence) bool
	// looksIdle is set if its holders are idle too, and at times that is all that can be seen of them.
	looksIdle bool

	// do and avoid are a finding's, unless the check has better words.
	do, avoid string
	// Cures are the settings that it calls for, the best first.
	Cures []report.Setting
	// HidesDemand is set if holds say nothing of demand while it lasts, and QueuesAtServer if they include a queue at the server.
	HidesDemand, QueuesAtServer bool
}

var (
	// inOrder has every check, and byName every cause.
	inOrder []*Cause
	byName  = map[report.Cause]*Cause{}
)

func register(c Cause) report.Cause {
	byName[c.Name] = &c
	inOrder = append(inOrder, &c)
	slices.SortFunc(inOrder, func(a, b *Cause) int { return a.order - b.order })
	return c.Name
}

// Of returns what is known of a cause: nothing, of one that this version lacks.
func Of(name report.Cause) *Cause {
	if c, known := byName[name]; known {
		return c
	}
	return &Cause{Name: name}
}

// Causes lists every cause, root causes first.
func Causes() []report.Cause {
	return slices.SortedFunc(maps.Keys(byName), func(a, b report.Cause) int { return rank(a) - rank(b) })
}

func rank(name report.Cause) int { return Of(name).rank }
