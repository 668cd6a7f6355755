package app

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/poolwatch/poolwatch/internal/judge/budget"
	"github.com/poolwatch/poolwatch/internal/report"
)

// noteUnmatched warns of the entries under pools that name something which no source has.
// A misspelt name would otherwise leave a pool without its settings, in silence.
func (s *Settings) noteUnmatched(rep *report.Report) {
	if len(rep.Pools) == 0 {
		return
	}
	for _, entry := range s.Pools {
		name := cmp.Or(entry.Service, "*") + " / " + cmp.Or(entry.Pool, "*")
		switch {
		case !slices.ContainsFunc(rep.Pools, func(w report.PoolWindow) bool { return entry.matches(w.PoolKey) }):
			rep.Warnings = append(rep.Warnings,
				fmt.Sprintf("No pool matches %s, under pools in the settings. A metrics page is named after its host, unless its target has a service.", name))
			if entry.Instances > 0 {
				rep.Absent = append(rep.Absent, name)
			}
		case cmp.Or(entry.Pooler, budget.NoPooler) != budget.NoPooler && !slices.ContainsFunc(rep.Pools, func(w report.PoolWindow) bool { return budget.IsCalled(&w, entry.Pooler) }):
			rep.Warnings = append(rep.Warnings, fmt.Sprintf("No PgBouncer has the pool %s, which the settings give as the pooler of %s.", entry.Pooler, name))
		}
	}
}
