package diagnose

import (
	"cmp"
	"fmt"

	"github.com/poolwatch/poolwatch/internal/model"
)

// serverLimit: the server has no session left to give.
func serverLimit(e *exam) *suspicion {
	refused := e.lately.Errors.Of(model.CodeTooManyConnections)
	limit, reached := e.limitReached()
	// A source that hides its failed dials shows callers waiting at a pool that does not grow.
	stunted := !e.Facts.Has(model.FactDialFailures) && reached && e.harmedFor >= lastingHarm && e.now.Total.Max < e.now.Limit && e.now.Total.Max == e.last.Total.Last && e.last.Opened.Sum() == 0
	if refused == 0 && !stunted {
		return nil
	}
	f := model.Finding{
		Cause:   model.CauseServerLimit,
		Since:   e.firstRecent(func(f model.PoolFrame) bool { return f.Errors.Of(model.CodeTooManyConnections) > 0 }),
		Summary: fmt.Sprintf("the server has no session left, and the pool is stuck at %d of its %s connections", e.lately.Total.Max, model.SayNumber(e.size())),
		Do:      "Cut each instance's maximum until the fleet fits the server's limit, or put PgBouncer in front.",
		Avoid:   "A bigger pool, which asks for more of what is not there.",
	}
	if refused > 0 {
		f.Evidence = append(f.Evidence, fmt.Sprintf("The server refused %s with 53300 (too many connections) in %s.", model.SayCount(refused, "dial"), say(e.lately.Span)))
	}
	f.Evidence = append(f.Evidence, fmt.Sprintf("This service's %s may open %d connections together.", model.SayCount(len(e.pool.Fresh()), "instance"), e.pool.Summary(lookback).Limit))
	if reached {
		f.Blame = cmp.Or(limitOf("role", limit.Role), limitOf("database", limit.Database), "max_connections")
		f.Evidence = append(f.Evidence, fmt.Sprintf("The server has %d sessions against %s, which allows %d.", limit.Sessions, f.Blame, limit.Limit))
	}
	return e.found(f)
}

func (e *exam) limitReached() (model.NamedLimit, bool) {
	db := e.server()
	if db == nil {
		return model.NamedLimit{}, false
	}
	limit, known := db.TightestLimit()
	// The monitor's own session is not among those counted.
	return limit, known && limit.Sessions+1 >= limit.Limit
}

func limitOf(kind, name string) string {
	if name == "" {
		return ""
	}
	return fmt.Sprintf("the connection limit of %s %s", kind, name)
}
