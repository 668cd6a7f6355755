package alerts

import (
	"fmt"

	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/report/exporter"
)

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
