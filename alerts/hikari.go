package alerts

import (
	"fmt"
	"slices"

	"github.com/poolwatch/poolwatch/internal/driver"
	"github.com/poolwatch/poolwatch/internal/report"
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
		micrometer, native := driver.Hikari.Families[0], driver.Hikari.Families[1]
		harmed := anyOf(
			exhaustedIn(q, micrometer, "_seconds", above(micrometer.Wait+"_seconds_max", number(q.ExhaustedFor.Seconds()))),
			exhaustedIn(q, native, "_nanos", above("max without (quantile) ("+native.Wait+`_nanos{quantile="0.99"}) / 1e9`, number(q.WaitBudget.Seconds()))),
		)
		return fmt.Sprintf("count by (%s) (label_replace(%s, \"service_name\", \"$1\", \"job\", \"(.*)\"))", q.by, block(harmed))
	},
}

// exhaustedIn selects the instances in trouble, by one exporter's names and unit of time. waitedLong shows a burst between two scrapes.
func exhaustedIn(q query, names *driver.Family, unit, waitedLong string) string {
	name := func(figure driver.Figure) string {
		return names.Series[slices.IndexFunc(names.Series, func(s driver.Series) bool { return s.Figure == figure })].Name
	}
	drained := times(q.ExhaustedFor.Seconds(), q.over("rate", names.Wait+unit+"_count"))
	return anyOf(
		above(q.over("increase", name(driver.Timeouts)+"_total"), "0"),
		allOf(waitedLong, atLeast(name(driver.Total), name(driver.Max))),
		allOf(above(name(driver.Waiters), drained), atLeast(name(driver.Active), name(driver.Max))),
	)
}
