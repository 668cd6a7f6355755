package diagnose

import (
	"fmt"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

// oneCulprit is the share of an excess that one statement or path must have to be blamed for it.
const oneCulprit = 0.6

// SlowQuery is when one statement takes far longer than it did, or than the others do.
var SlowQuery = register(Cause{
	Name: "slow_query", rank: 60,
	check: slowQuery, order: 120, needsExhaustion: true,
	possible:    func(e *evidence) bool { return e.mayBeIn(frame.DoingRunning) },
	do:          "Look at that statement's plan: a missing index or stale statistics. Set statement_timeout to cap the damage.",
	avoid:       "A bigger pool, which runs more copies of the slow statement at once.",
	HidesDemand: true,
})

func slowQuery(e *evidence) *detection {
	x := e.excess()
	if !e.Facts.Has(frame.FactHold) || !x.mostly(x.by[frame.DoingRunning]) {
		return nil
	}
	// Between two looks, the profile takes a statement that none has caught yet to be running.
	if s := e.sessions(); s.seen && s.running <= s.locked {
		return nil
	}
	c := x.greatest(byStatement, frame.DoingRunning)
	if inOnePath := x.greatest(byPath, frame.DoingRunning); c.share < oneCulprit && x.profiled && inOnePath.share >= oneCulprit {
		c.top = inOnePath.top
	} else if c.share < oneCulprit {
		return nil
	}
	statement, running := x.statement(c.top.RowKey), x.heldBy(c.top.Statement, frame.DoingRunning)
	where, how := inPath(x.title(c.top.RowKey)), "is slow"
	if c.paths > 1 && c.top.connections < oneCulprit*c.connections {
		where = " that " + words.Count(c.paths, "path") + " share"
	}
	if x.slower && c.hasUsual() {
		how = "has slowed down"
	}
	return e.found(report.Finding{
		Summary:  fmt.Sprintf("one statement%s %s, and keeps %s busy", where, how, x.sayConnections(running)),
		Evidence: append([]string{"The server is running it, and it waits for no lock: " + statement}, e.sayPath(c.top)...),
		Blame:    statement,
	})
}

// heldBy is the connections that are on a statement, in some activities.
func (u *usage) heldBy(statement frame.ID, activities ...frame.Activity) (connections float64) {
	for _, p := range u.paths {
		for _, row := range p.rows {
			for _, doing := range activities {
				if row.Statement == statement && row.Doing == doing {
					connections += float64(row.Connections)
				}
			}
		}
	}
	return connections
}
