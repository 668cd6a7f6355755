package app

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/poolwatch/poolwatch/internal/budget"
	"github.com/poolwatch/poolwatch/internal/model"
)

// noteUnmatched warns of the entries under pools that name something which no source has.
// A misspelt name would otherwise leave a pool without its settings, in silence.
func (s *Settings) noteUnmatched(report *model.Report) {
	if len(report.Pools) == 0 {
		return
	}
	for _, entry := range s.Pools {
		name := cmp.Or(entry.Service, "*") + " / " + cmp.Or(entry.Pool, "*")
		switch {
		case !slices.ContainsFunc(report.Pools, func(w model.PoolWindow) bool { return entry.matches(w.PoolKey) }):
			report.Warnings = append(report.Warnings,
				fmt.Sprintf("No pool matches %s, under pools in the settings. A metrics page is named after its host, unless its target has a service.", name))
			if entry.Instances > 0 {
				report.Absent = append(report.Absent, name)
			}
		case cmp.Or(entry.Pooler, budget.NoPooler) != budget.NoPooler && !slices.ContainsFunc(report.Pools, func(w model.PoolWindow) bool { return budget.IsCalled(&w, entry.Pooler) }):
			report.Warnings = append(report.Warnings, fmt.Sprintf("No PgBouncer has the pool %s, which the settings give as the pooler of %s.", entry.Pooler, name))
		}
	}
}
