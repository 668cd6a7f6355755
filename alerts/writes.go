package alerts

import (
	"fmt"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/frame/metrics"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

// writeGap allows for a service that writes only a few times a minute.
const writeGap = time.Minute

var poolWritesRefused = &definition{
	name:     "PoolWritesRefused",
	severity: report.SeverityCritical,
	headline: "the server refuses writes as read-only",
	when:     "The server refuses at least `refused_writes` statements as read-only (SQLSTATE 25006), each within a minute of the last. Nobody has to wait.",
	do:       "See whether the pool's connections lead to a standby, as after a failover, and replace them.",
	lingers:  true,
	pool: func(p poolView) *trouble {
		refused := func(in *report.InstanceWindow, i int) int64 { return in.Frames[i].Errors.Of(frame.CodeReadOnly) }
		return burst{bad: refused, all: refused, gap: writeGap, fewest: p.limits.RefusedWrites}.find(p, func(r run) string {
			return fmt.Sprintf("The server refused %s as read-only in %s, on %s.", words.Count(r.bad, "write"), r.span(), words.Count(len(r.instances), "instance"))
		})
	},
	ruleSays: `Lately the server refused about {{ $value | printf "%.0f" }} writes as read-only.`,
	rule: func(q query) string {
		refused := matching(metrics.PoolErrors, fmt.Sprintf("code=%q", frame.CodeReadOnly))
		return atLeast(q.increase(refused), number(float64(q.RefusedWrites)))
	},
}
