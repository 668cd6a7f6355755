package diagnose

import (
	"fmt"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

// oneStatement is the share of running sessions that must be on one statement to blame it.
const oneStatement = 0.7

// SlowQuery is when as many callers as ever, and one statement takes far longer than it did.
var SlowQuery = register(Cause{
	Name: "slow_query", rank: 60,
	check: slowQuery, order: 120, needs: frame.FactHold, needsExhaustion: true,
	possible:    func(e *evidence) bool { return e.mayHoldLongerIn(e.sessions().running) },
	do:          "Look at that statement's plan: a missing index or stale statistics. Set statement_timeout to cap the damage.",
	avoid:       "A bigger pool, which runs more copies of the slow statement at once.",
	HidesDemand: true,
})

func slowQuery(e *evidence) *detection {
	s := e.sessions()
	statement, share := s.topStatement(report.SessionRunning)
	onOneStatement := s.mostly(s.running) && s.locked <= s.busy()/4 && share >= oneStatement
	if !onOneStatement || !e.holdRose() || e.arrivalsUp(e.trouble) || e.serverStarved() {
		return nil
	}
	return e.found(report.Finding{
		Summary: fmt.Sprintf("one statement has slowed down, and keeps %s busy", e.sayConnections(share*s.running)),
		Evidence: []string{
			fmt.Sprintf("%s of the running sessions are on one statement, and they wait for no lock: %s", words.Share(share), statement),
			e.sayLoad(),
		},
		Blame: statement,
	})
}

// holdRose reports whether holds are far longer than usual, or were before deadlines began to cut them short.
func (e *evidence) holdRose() bool {
	return e.holdIsUp(max(e.hold(e.trouble), e.hold(e.atOnset())))
}
