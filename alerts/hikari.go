package alerts

import (
	"fmt"

	"github.com/poolwatch/poolwatch/internal/report"
)

// hikariNames are one exporter's names for a HikariCP pool's figures.
type hikariNames struct {
	active, max, pending, timeouts, acquired string
}

var (
	micrometerNames = hikariNames{
		active: "hikaricp_connections_active", max: "hikaricp_connections_max", pending: "hikaricp_connections_pending",
		timeouts: "hikaricp_connections_timeout_total", acquired: "hikaricp_connections_acquire_seconds_count",
	}
	nativeNames = hikariNames{
		active: "hikaricp_active_connections", max: "hikaricp_max_connections", pending: "hikaricp_pending_threads",
		timeouts: "hikaricp_connection_timeout_total", acquired: "hikaricp_connection_acquired_nanos_count",
	}
)

var hikariExhausted = &definition{
	name:     "HikariPoolExhausted",
	severity: report.SeverityCritical,
	headline: "the HikariCP pool is full and callers are waiting",
	when: "From HikariCP's own metrics, with the job as the service: a caller timed out; or the pool is at its maximum and a wait " +
		"lasted `exhausted_for`, the 99th percentile is past `wait_budget`, or the queue would take `exhausted_for` to drain.",
	do:               poolExhausted.do,
	aboutForeignPool: true,
	ruleSays:         "Callers timed out, or waited for long with every connection in use.",
	rule: func(q query) string {
		harmed := anyOf(
			micrometerNames.exhausted(q, above("hikaricp_connections_acquire_seconds_max", number(q.ExhaustedFor.Seconds()))),
			nativeNames.exhausted(q, above(`max without (quantile) (hikaricp_connection_acquired_nanos{quantile="0.99"}) / 1e9`, number(q.WaitBudget.Seconds()))),
		)
		return fmt.Sprintf("count by (%s) (label_replace(%s, \"service_name\", \"$1\", \"job\", \"(.*)\"))", q.by, block(harmed))
	},
}

// exhausted selects the instances in trouble. waitedLong shows a burst between two scrapes.
func (n hikariNames) exhausted(q query, waitedLong string) string {
	return anyOf(
		above(q.over("increase", n.timeouts), "0"),
		allOf(waitedLong, atLeast("hikaricp_connections", n.max)),
		allOf(above(n.pending, times(q.ExhaustedFor.Seconds(), q.over("rate", n.acquired))), atLeast(n.active, n.max)),
	)
}
