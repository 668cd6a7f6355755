package diagnose

import (
	"fmt"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

// idleInTransaction: callers keep a transaction open while they wait for something else.
func idleInTransaction(e *exam) *suspicion {
	s := e.sessions()
	if !s.mostly(s.inTransaction) || e.last.End.After(e.now.End) {
		return nil
	}
	// Only holds that have ended tell it from a leak or a nested acquire, whose sessions look the same.
	ended := merge(frame.Between(e.Frames, e.episode[0].Start().Add(-leadIn), e.now.End)).Hold
	_, up := e.holdIs(ended.Quantile(0.9))
	if !up && (e.usual().hold > 0 || e.now.Released == 0) || e.mayBeNested() {
		return nil
	}
	site := e.topHolder()
	statement, _ := s.topStatement(report.SessionIdleInTransaction)
	f := report.Finding{
		Cause:   report.CauseIdleInTransaction,
		Summary: fmt.Sprintf("%s sit idle inside a transaction, while the application does something else", e.sayConnections(s.inTransaction)),
		Evidence: []string{
			fmt.Sprintf("%s of the busy sessions are idle in transaction, most of them after: %s", words.Share(s.inTransaction/s.busy()), statement),
			e.sayLoad(),
		},
		Blame: statement,
		Do:    "Move the slow call out of the transaction: commit before it, or begin after it.",
		Avoid: "Tuning the database, which is waiting for the application.",
	}
	if site != (frame.Site{}) {
		f.Blame = site.String()
		f.Evidence = append(f.Evidence, fmt.Sprintf("Most of the transactions began at %s.", site))
	}
	return e.found(f)
}
