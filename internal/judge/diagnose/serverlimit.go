package diagnose

import (
	"fmt"
	"slices"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

// serverLimit: the server has no session left to give.
func serverLimit(e *exam) *suspicion {
	refused := e.lately.Errors.Of(frame.CodeTooManyConnections)
	limit, reached := e.limitReached()
	// A source that hides its failed dials shows callers waiting at a pool that does not grow.
	stunted := !e.Facts.Has(frame.FactDialFailures) && reached && e.harmedFor >= lastingHarm && e.now.Total.Max < e.now.Limit && e.now.Total.Max == e.last.Total.Last && e.last.Opened.Sum() == 0
	if refused == 0 && !stunted {
		return nil
	}
	f := report.Finding{
		Cause:   report.CauseServerLimit,
		Since:   e.firstRecent(func(f frame.PoolFrame) bool { return f.Errors.Of(frame.CodeTooManyConnections) > 0 }),
		Summary: fmt.Sprintf("the server has no session left, and the pool is stuck at %d of its %s connections", e.lately.Total.Max, words.Number(e.size())),
		Do:      "Cut each instance's maximum until the fleet fits the server's limit, or put PgBouncer in front.",
		Avoid:   "A bigger pool, which asks for more of what is not there.",
	}
	if refused > 0 {
		f.Evidence = append(f.Evidence, fmt.Sprintf("The server refused %s with 53300 (too many connections) in %s.", words.Count(refused, "dial"), say(e.lately.Span)))
	}
	f.Evidence = append(f.Evidence, fmt.Sprintf("This service's %s may open %d connections together.", words.Count(len(e.pool.Fresh()), "instance"), e.pool.Summary(lookback).Limit))
	if reached {
		f.Blame = blameFor(limit)
		f.Evidence = append(f.Evidence, fmt.Sprintf("There are %d sessions against %s, which allows %d.", limit.InUse, f.Blame, limit.Allowed))
	}
	if reached && limit.Kind == report.LimitPooler {
		f.Summary = fmt.Sprintf("PgBouncer admits no more clients, and the pool is stuck at %d of its %s connections", e.lately.Total.Max, words.Number(e.size()))
		f.Do = "Raise max_client_conn, or cut each instance's maximum until the fleet fits it."
	}
	return e.found(f)
}

// limitReached returns the fullest of the pool's own limits, if that admits no more.
func (e *exam) limitReached() (*report.Budget, bool) {
	seen := e.server() != nil
	full := slices.DeleteFunc(e.pool.Limits(), func(b *report.Budget) bool { return !b.Full() || !seen && b.Kind != report.LimitPooler })
	return report.Fullest(full)
}

func blameFor(limit *report.Budget) string {
	switch limit.Kind {
	case report.LimitServer:
		return "max_connections"
	case report.LimitAccount:
		return "max_user_connections"
	case report.LimitPooler:
		return "max_client_conn"
	}
	return fmt.Sprintf("the connection limit of %s %s", limit.Kind, limit.Name)
}
