package diagnose

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

// LoginRefused is when the server turns the pool's credentials down. The connections that it
// has go on working, so it is named at the first refused dial, before the pool drains.
var LoginRefused = register(Cause{
	Name: "login_refused", rank: 5,
	check: loginRefused, order: 5,
	do:          "Give the service the password that the server has now, or let its role log in again. Check pg_hba.conf if neither has changed.",
	avoid:       "Restarting the service first: that loses the connections that still work.",
	HidesDemand: true,
})

func loginRefused(e *evidence) *detection {
	refusals := e.refusedLogins()
	if len(refusals) == 0 {
		return nil
	}
	first, last := refusals[len(refusals)-1], refusals[0]
	others := "Connections that were open before go on working, until their lifetime ends."
	if e.newest.Total.Last == 0 {
		others = "The pool has no older connection that still works."
	}
	found := e.found(report.Finding{
		Since:   first.At,
		Summary: fmt.Sprintf("the server refuses the login of %s, and the pool has %s left", cmp.Or(e.Endpoint.Role, "the pool"), e.sayOfMax(e.newest.Total.Last)),
		Evidence: []string{
			fmt.Sprintf("It has answered %s with %s, and no dial has succeeded since.", words.Count(len(refusals), "dial"), last.Code),
			others,
		},
		Blame: e.Endpoint.Role,
	})
	found.through = e.newest.End
	return found
}

// refusedLogins returns the dials whose login was refused since the last that succeeded, newest first.
func (e *evidence) refusedLogins() (refusals []frame.Event) {
	for _, event := range slices.Backward(e.Events) {
		refused := event.Kind == frame.EventDialFailed && event.Code.RefusesLogin()
		// A source that has no event for each open shows a success only by the end of the refusals.
		over := !e.Facts.Has(frame.FactCloseReasons) && e.newest.End.Sub(event.At) > recentSpan
		if refused && !over {
			refusals = append(refusals, event)
		} else if event.Kind == frame.EventOpened || event.Kind == frame.EventRestart || event.Kind == frame.EventDialFailed && len(refusals) == 0 {
			break
		}
	}
	return refusals
}
