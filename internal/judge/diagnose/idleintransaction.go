package diagnose

import (
	"fmt"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

// IdleInTransaction is when callers keep a transaction open while they wait for something else.
var IdleInTransaction = register(Cause{
	Name: "idle_in_transaction", rank: 70,
	check: idleInTransaction, order: 95, needsExhaustion: true,
	possible:    func(e *evidence) bool { return e.mayBeIn(frame.DoingIdleInTransaction) },
	do:          "Move the slow call out of the transaction: commit before it, or begin after it.",
	avoid:       "Tuning the database, which is waiting for the application.",
	HidesDemand: true,
})

func idleInTransaction(e *evidence) *detection {
	c, slow := e.slowInApplication()
	if !slow || c.top.Doing != frame.DoingIdleInTransaction {
		return nil
	}
	x, holder := e.excess(), e.holderOf(c.top.RowKey)
	f := report.Finding{
		Summary: fmt.Sprintf("%s keeps %s idle inside a transaction, while it does something else",
			e.sayHolder(holder), x.sayConnections(c.top.path.held[frame.DoingIdleInTransaction])),
		Evidence: append([]string{"Its last statement was: " + x.statement(c.top.RowKey)}, e.sayPath(c.top)...),
		Blame:    blameOf(e.titles(), holder),
	}
	found := e.found(f)
	found.idler = f.Blame
	if f.Blame == "" {
		found.Blame = x.statement(c.top.RowKey)
	}
	return found
}
