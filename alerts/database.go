package alerts

import (
	"fmt"

	"github.com/poolwatch/poolwatch/internal/metrics"
	"github.com/poolwatch/poolwatch/internal/model"
)

var databaseNearLimit = &definition{
	name:     "DatabaseConnectionsNearLimit",
	severity: model.SeverityWarning,
	headline: "the database is running out of connections",
	when:     "Sessions are above `database_share` of the server's budget, or of a role's or a database's own limit.",
	do:       "Add no instances; cut the pools' maxima to fit the budget, or put PgBouncer in front.",
	lingers:  true,
	database: func(db model.Database, limits Thresholds) *harm {
		use, ok := db.TightestLimit()
		if !ok || float64(use.Sessions) <= limits.DatabaseShare*float64(use.Limit) {
			return nil
		}
		owner := "the server"
		if use.Role != "" {
			owner = fmt.Sprintf("the role %q", use.Role)
		} else if use.Database != "" {
			owner = fmt.Sprintf("the database %q", use.Database)
		}
		return &harm{description: fmt.Sprintf("%d of the %d sessions that %s allows are in use.", use.Sessions, use.Limit, owner)}
	},
	ruleSays: `{{ $value | humanizePercentage }} of the sessions that its tightest limit allows are in use.`,
	rule: func(q query) string {
		return above(q.peak(metrics.DatabaseUse), number(q.DatabaseShare))
	},
}
