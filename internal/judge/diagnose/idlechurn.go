package diagnose

import (
	"fmt"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

const (
	// Steady churn shows in each of the last churnParts stretches of churnPart.
	churnParts = 3
	churnPart  = 750 * time.Millisecond
	// churnRate is the least number of redials a second that is worth a finding.
	churnRate = 2
)

// IdleChurn is when under steady traffic, connections are closed as idle and dialled again at once.
var IdleChurn = register(Cause{
	Name: "idle_churn", rank: 130,
	check: idleChurn, order: 150, needs: frame.FactCloses,
	do:    "Let the pool keep as many idle connections as the traffic uses: SetMaxIdleConns for database/sql, and the minimum for other pools.",
	avoid: "Raising the maximum, which only gives the pool more connections to close.",
	Cures: []report.Setting{report.SettingMinIdle},
})

func idleChurn(e *evidence) *detection {
	frames := e.Recent(churnParts * max(churnPart, e.Resolution))
	redials := e.recentSum.Rate(min(e.recentSum.Closed[frame.CloseIdle], e.recentSum.Opened.Sum()))
	if len(frames) < churnParts || redials < churnRate {
		return nil
	}
	for i := range churnParts {
		part := merge(frames[i*len(frames)/churnParts : (i+1)*len(frames)/churnParts])
		if min(part.Closed[frame.CloseIdle], part.Opened.Sum()) == 0 {
			return nil
		}
	}
	keeps := "The pool keeps fewer idle connections than the traffic needs."
	if n, known := e.Settings.MinIdle.Get(); known {
		keeps = fmt.Sprintf("The pool keeps %d idle, and the traffic uses up to %d at once.", n, e.recentSum.Active.Max)
	}
	return e.found(report.Finding{
		Since:    frames[0].Start(),
		Summary:  fmt.Sprintf("%s connections a second are closed as idle and dialled again", words.Number(redials)),
		Evidence: []string{fmt.Sprintf("In %s it closed %d as idle and opened %d.", say(e.recentSum.Span), e.recentSum.Closed[frame.CloseIdle], e.recentSum.Opened.Sum()), keeps},
	})
}
