package diagnose

import (
	"fmt"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

// HeldIdle is when callers keep a connection, with no transaction, through a remote call or a slow download.
var HeldIdle = register(Cause{
	Name: "held_idle", rank: 75,
	check: heldIdle, order: 96, needsExhaustion: true,
	possible:    func(e *evidence) bool { return e.mayBeIn(frame.DoingIdle) },
	do:          "Release the connection before the slow call, and take another after it.",
	avoid:       "Hunting for a leak: these connections do come back. Tuning the database, which is waiting for the application.",
	HidesDemand: true,
})

func heldIdle(e *evidence) *detection {
	c, slow := e.slowInApplication()
	if !slow {
		return nil
	}
	x, holder := e.excess(), e.holderOf(c.top.RowKey)
	who, held := e.sayHolder(holder), x.sayConnections(c.top.path.held.inApplication())
	f := report.Finding{Summary: fmt.Sprintf("%s keeps %s while it does something else", who, held), Blame: blameOf(e.titles(), holder)}
	if c.top.Doing == frame.DoingReadingRows {
		f.Summary = fmt.Sprintf("%s keeps %s while it slowly works through their rows", who, held)
		f.Evidence = []string{"The open result comes from: " + x.statement(c.top.RowKey)}
		f.Do = "Read the rows into memory or a file and close them first, or fetch them a page at a time. Give long downloads a pool of their own."
	} else if c.top.Statement != 0 {
		f.Evidence = []string{"No transaction is open. Its last statement was: " + x.statement(c.top.RowKey)}
	}
	f.Evidence = append(f.Evidence, e.sayPath(c.top)...)
	found := e.found(f)
	found.idler = f.Blame
	return found
}
