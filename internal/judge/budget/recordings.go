package budget

import (
	"slices"

	"github.com/poolwatch/poolwatch/internal/report"
)

// unnamedPooler stands for a pooler that a recording shows and does not name.
const unnamedPooler = "a pooler"

// recordedPath is the path of a pool whose recording lacks it, as those of the first release do. The causes are by that release's names.
func recordedPath(w *report.PoolWindow, findings []report.Finding) report.Path {
	found := func(causes ...report.Cause) bool {
		return slices.ContainsFunc(findings, func(f report.Finding) bool { return slices.Contains(causes, f.Cause) })
	}
	status := statusOf(w)
	direct := status.Front != nil || w.Database != nil && sameAddress(w.Database.Endpoint.Address, status.Endpoint.Address)
	// Under these causes a pool goes on counting connections whose sessions have ended.
	miscounts := found("dead_connections", "leak", "unreachable")
	if !direct && (found("pooler_queue") || !miscounts && outnumbersSessions(w)) {
		return report.Path{Login: loginOf(w), Pooler: unnamedPooler}
	}
	return report.Path{Login: loginOf(w), Direct: true}
}

// outnumbersSessions reports whether the pool ever had, for seconds on end, more connections than its server had sessions.
func outnumbersSessions(w *report.PoolWindow) bool {
	return w.Database != nil && slices.ContainsFunc(w.Database.Samples, func(sample report.DatabaseSample) bool {
		least, _ := connectionsAt(w, sample.End)
		return least > int(sample.Counts.Sum())
	})
}
