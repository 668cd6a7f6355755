package diagnose

import (
	"fmt"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

const (
	// fewestReadOnly, within readOnlySpan, is more refused writes than a stray statement on a replica makes.
	fewestReadOnly = 3
	readOnlySpan   = time.Minute
)

// ReadOnly is when the server refuses writes, as a standby does. Nobody waits, and every write fails.
var ReadOnly = register(Cause{
	Name: "read_only", rank: 15,
	check: readOnly, order: 15,
	do:          "Point the pool at the primary, with target_session_attrs=read-write, and reset its connections.",
	avoid:       "Retries on the same pool: its connections stay on this server until they are closed.",
	HidesDemand: true,
})

func readOnly(e *evidence) *detection {
	refusals := e.refusedWrites()
	if refusals.Errors.Of(frame.CodeReadOnly) < fewestReadOnly {
		return nil
	}
	refused := refusals.Errors.Of(frame.CodeReadOnly)
	f := report.Finding{
		Since:    refusals.Start(),
		Summary:  fmt.Sprintf("the server is read-only, and has refused %s in %s", words.Count(refused, "write"), say(refusals.Span)),
		Evidence: []string{"It answers with SQLSTATE 25006, as a standby does. After a failover, pooled connections may still lead to the old primary."},
		Blame:    e.Endpoint.Address,
	}
	if db := e.server(); db != nil && db.Standby {
		f.Evidence = append(f.Evidence, "The dashboard's own connection is on a standby too.")
	}
	found := e.found(f)
	found.through = refusals.End
	return found
}

// refusedWrites sums up the frames from the first recent refusal to the last, unless they have stopped coming at their pace.
func (e *evidence) refusedWrites() (sum frame.PoolFrame) {
	frames := e.Recent(readOnlySpan)
	var first time.Time
	for i := range frames {
		if n := frames[i].Errors.Of(frame.CodeReadOnly); n > 0 {
			first = frame.Earlier(first, frames[i].Start())
			sum.Period, sum.Errors = frame.Period{End: frames[i].End, Span: frames[i].End.Sub(first)}, sum.Errors.With(frame.CodeReadOnly, n)
		}
	}
	gap := sum.Span / time.Duration(max(1, sum.Errors.Of(frame.CodeReadOnly)-1))
	if e.newest.End.Sub(sum.End) > max(recentSpan, 3*gap) {
		return frame.PoolFrame{}
	}
	return sum
}
