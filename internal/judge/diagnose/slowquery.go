package diagnose

import (
	"fmt"

	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

// oneStatement is the share of running sessions that must be on one statement to blame it.
const oneStatement = 0.7

// slowQuery: as many callers as ever, and one statement takes far longer than it did.
func slowQuery(e *exam) *suspicion {
	s := e.sessions()
	statement, share := s.topStatement(report.SessionRunning)
	if !s.mostly(s.running) || s.locked > s.busy()/4 || share < oneStatement || !e.holdRose() || e.arrivalsUp(e.now) || e.serverStarved() {
		return nil
	}
	return e.found(report.Finding{
		Cause:   report.CauseSlowQuery,
		Summary: fmt.Sprintf("one statement has slowed down, and keeps %s busy", e.sayConnections(share*s.running)),
		Evidence: []string{
			fmt.Sprintf("%s of the running sessions are on one statement, and they wait for no lock: %s", words.Share(share), statement),
			e.sayLoad(),
		},
		Blame: statement,
		Do:    "Look at that statement's plan: a missing index or stale statistics. Set statement_timeout to cap the damage.",
		Avoid: "A bigger pool, which runs more copies of the slow statement at once.",
	})
}

// holdRose reports whether holds are far longer than usual, or were before deadlines began to cut them short.
func (e *exam) holdRose() bool {
	_, up := e.holdIs(max(e.hold(e.now), e.hold(e.atOnset())))
	return up
}
