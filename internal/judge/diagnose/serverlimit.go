package diagnose

import (
	"fmt"
	"slices"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

// ServerLimit is when the server has no session left to give.
var ServerLimit = register(Cause{
	Name: "server_limit", rank: 10,
	check: serverLimit, order: 10,
	possible: func(e *evidence) bool {
		return !e.trouble.IsFull() && !e.Facts.Has(frame.FactDialFailures) && !e.sessions().seen
	},
	do:    "Lower the pool's maximum until all instances together fit the server's limit, or put PgBouncer in front.",
	avoid: "A bigger pool, which asks for more of what is not there.",
	Cures: []report.Setting{report.SettingMax},
})

func serverLimit(e *evidence) *detection {
	refused := e.recentSum.Errors.Of(frame.CodeTooManyConnections)
	limit, reached := e.limitReached()
	// A source that hides its failed dials shows callers waiting at a pool that does not grow.
	notGrowing := e.trouble.Total.Max < e.trouble.Limit && e.trouble.Total.Max == e.newest.Total.Last && e.newest.Opened.Sum() == 0
	refusedUnseen := !e.Facts.Has(frame.FactDialFailures) && reached && e.harmedFor >= lastingHarm && notGrowing
	if refused == 0 && !refusedUnseen {
		return nil
	}
	f := report.Finding{
		Since:   e.firstRecent(func(f frame.PoolFrame) bool { return f.Errors.Of(frame.CodeTooManyConnections) > 0 }),
		Summary: fmt.Sprintf("the server has no session left, and the pool is stuck at %s", e.sayOfMax(e.recentSum.Total.Max)),
	}
	if refused > 0 {
		f.Evidence = append(f.Evidence, fmt.Sprintf("The server refused %s with 53300 (too many connections) in %s.", words.Count(refused, "dial"), say(e.recentSum.Span)))
	}
	if e.Settings.Unlimited {
		f.Evidence = append(f.Evidence, "The pool has no maximum, so it opens a connection for every caller.")
		f.Do = "Give the pool a maximum, so that all its instances together fit the server's limit."
	} else if most := e.pool.Summary(recentSpan).Limit; most > 0 {
		f.Evidence = append(f.Evidence, fmt.Sprintf("This service's %s may open %d connections together.", words.Count(len(e.pool.Fresh()), "instance"), most))
	}
	if reached {
		f.Blame = blameFor(limit)
		f.Evidence = append(f.Evidence, fmt.Sprintf("There are %d sessions against %s, which allows %d.", limit.InUse, f.Blame, limit.Allowed))
	}
	if reached && limit.Kind == report.LimitPooler {
		f.Summary = fmt.Sprintf("PgBouncer admits no more clients, and the pool is stuck at %s", e.sayOfMax(e.recentSum.Total.Max))
		f.Do = "Raise max_client_conn, or lower the pool's maximum until all instances together fit it."
	}
	return e.found(f)
}

// limitReached returns the fullest of the pool's own limits, if that admits no more.
func (e *evidence) limitReached() (*report.Budget, bool) {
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
