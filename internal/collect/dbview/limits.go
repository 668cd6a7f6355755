package dbview

import (
	"maps"
	"slices"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

// countedLimits returns the listed limits with the sessions that count against each, and after
// them the limit that the server has for every other role, for those that have a session.
func countedLimits(limits report.ServerLimits, listed []report.NamedLimit, sessions []report.Session, monitor frame.Endpoint) []report.NamedLimit {
	byRole, byDatabase := map[string]int{monitor.Role: 1}, map[string]int{monitor.Database: 1}
	for i := range sessions {
		byRole[sessions[i].Role]++
		byDatabase[sessions[i].Database]++
	}
	counted := slices.Clone(listed)
	for i := range counted {
		if limit := &counted[i]; limit.Role != "" {
			limit.Sessions = byRole[limit.Role]
			delete(byRole, limit.Role)
		} else {
			limit.Sessions = byDatabase[limit.Database]
		}
	}
	if limits.PerRole > 0 {
		for _, role := range slices.Sorted(maps.Keys(byRole)) {
			counted = append(counted, report.NamedLimit{Role: role, Limit: limits.PerRole, Sessions: byRole[role]})
		}
	}
	return counted
}
