package alerts

import (
	"cmp"
	"fmt"
	"time"

	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/report/exporter"
)

var targetDown = &definition{
	name:     "PoolwatchTargetDown",
	severity: report.SeverityWarning,
	headline: "the source has gone silent",
	when:     "A source has been silent for three of its intervals, and at least 3 s; a database's view has failed for 3 s, or hung for 10 s.",
	do:       "It is not being watched. Check that it is running, and that the dashboard can reach it.",
	target: func(t report.Target) *trouble {
		if !t.Down {
			return nil
		}
		return &trouble{description: cmp.Or(t.Problem, "It does not answer.")}
	},
	ruleSays: `The dashboard's Targets or Database page has the error.`,
	rule: func(q query) string {
		return q.max(exporter.TargetUp) + " == 0"
	},
}

var watchdog = &definition{
	name:     "PoolwatchWatchdog",
	severity: report.SeverityNone,
	headline: "Alerting works",
	when:     "Always, so that its absence can be noticed.",
	do:       "Route this to a service that pages when it stops arriving.",
	always:   true,
	ruleSays: `Prometheus evaluates the rules, and reaches Alertmanager.`,
	rule: func(query) string {
		return "vector(1)"
	},
}

var dashboardAbsent = &definition{
	name:     "PoolwatchAbsent",
	severity: report.SeverityWarning,
	headline: "The poolwatch dashboard is not running, or is not scraped",
	when:     "For two minutes Prometheus has seen no evaluation by the dashboard.",
	do:       "Start it, or disable this alert if you run none. Without it there are no causes, and no leak, database or target alerts.",
	ruleSays: "Prometheus has seen no evaluation by the dashboard for two minutes.",
	ruleFor:  2 * time.Minute,
	rule: func(query) string {
		return fmt.Sprintf("absent(time() - %s < %s)", exporter.Evaluated, number(2*longestScrape.Seconds()))
	},
}

var databaseNearLimit = &definition{
	name:     "DatabaseConnectionsNearLimit",
	severity: report.SeverityWarning,
	headline: "the database is running out of connections",
	when:     "Sessions are above `database_share` of the server's budget, or of the limit of a role or a database that a watched pool uses.",
	do:       "Add no instances; cut the pools' maxima to fit the budget, or put PgBouncer in front.",
	lingers:  true,
	database: func(db report.Database, limits Thresholds) *trouble {
		use, ok := report.Fullest(db.Budgets)
		if !ok || float64(use.InUse) <= limits.DatabaseShare*float64(use.Allowed) {
			return nil
		}
		return &trouble{description: fmt.Sprintf("%d of the %d sessions that %s allows are in use.", use.InUse, use.Allowed, use.Owner())}
	},
	ruleSays: `{{ $value | humanizePercentage }} of the sessions that its tightest limit allows are in use.`,
	rule: func(q query) string {
		return above(q.peak(exporter.DatabaseUse), number(q.DatabaseShare))
	},
}
