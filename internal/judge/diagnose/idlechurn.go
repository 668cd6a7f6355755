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

// idleChurn: under steady traffic, connections are closed as idle and dialled again at once.
func idleChurn(e *exam) *suspicion {
	frames := e.Recent(churnParts * max(churnPart, e.Resolution))
	redials := e.lately.Rate(min(e.lately.Closed[frame.CloseIdle], e.lately.Opened.Sum()))
	if len(frames) < churnParts || redials < churnRate {
		return nil
	}
	for i := range churnParts {
		part := merge(frames[i*len(frames)/churnParts : (i+1)*len(frames)/churnParts])
		if min(part.Closed[frame.CloseIdle], part.Opened.Sum()) == 0 {
			return nil
		}
	}
	floor := "The pool keeps fewer idle connections than the traffic needs."
	if n, known := e.Settings.MinIdle.Get(); known {
		floor = fmt.Sprintf("The pool keeps %d idle, and the traffic uses up to %d at once.", n, e.lately.Active.Max)
	}
	return e.found(report.Finding{
		Cause:    report.CauseIdleChurn,
		Since:    frames[0].Start(),
		Summary:  fmt.Sprintf("%s connections a second are closed as idle and dialled again", words.Number(redials)),
		Evidence: []string{fmt.Sprintf("In %s it closed %d as idle and opened %d.", say(e.lately.Span), e.lately.Closed[frame.CloseIdle], e.lately.Opened.Sum()), floor},
		Do:       "Raise the idle floor to what the traffic uses.",
		Avoid:    "Raising the maximum, which only gives it more to close.",
	})
}
