package diagnose

import (
	"fmt"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

// IdleInTransaction is when callers keep a transaction open while they wait for something else.
var IdleInTransaction = register(Cause{
	Name: "idle_in_transaction", rank: 70,
	check: idleInTransaction, order: 110, needsExhaustion: true,
	possible:    func(e *evidence) bool { return e.mayHoldLongerIn(e.sessions().inTransaction) },
	do:          "Move the slow call out of the transaction: commit before it, or begin after it.",
	avoid:       "Tuning the database, which is waiting for the application.",
	HidesDemand: true,
})

func idleInTransaction(e *evidence) *detection {
	s := e.sessions()
	if !s.mostly(s.inTransaction) || e.newest.End.After(e.trouble.End) {
		return nil
	}
	// Only holds that have ended tell it from a leak or a nested acquire, whose sessions look the same.
	ended := merge(frame.Between(e.Frames, e.episode[0].Start().Add(-leadIn), e.trouble.End)).Hold
	up := e.holdIsUp(ended.Quantile(0.9))
	if !up && (e.usual().hold > 0 || e.trouble.Released == 0) || e.mayBeNested() {
		return nil
	}
	site := e.topHolder()
	statement, _ := s.topStatement(report.SessionIdleInTransaction)
	f := report.Finding{
		Summary: fmt.Sprintf("%s sit idle inside a transaction, while the application does something else", e.sayConnections(s.inTransaction)),
		Evidence: []string{
			fmt.Sprintf("%s of the busy sessions are idle in transaction, most of them after: %s", words.Share(s.inTransaction/s.busy()), statement),
			e.sayLoad(),
		},
		Blame: statement,
	}
	if site != (frame.Site{}) {
		f.Blame = site.String()
		f.Evidence = append(f.Evidence, fmt.Sprintf("Most of the transactions began at %s.", site))
	}
	return e.found(f)
}
