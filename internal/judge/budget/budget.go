// Package budget works out which server, role and pooler each pool uses, what the
// pools may open together, and what the limits allow. It writes the result into
// the snapshot, where pages, metrics, alerts, diagnosis, advice and checks read it.
//
// It is pure: no clock, no I/O.
package budget

import (
	"cmp"
	"fmt"
	"math"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

// NoPooler is the Pooler of a pool that connects directly.
const NoPooler = "none"

// OfFleet works out the budgets of a running fleet.
func OfFleet(snapshot *report.Snapshot) {
	linkServers(snapshot)
	linkPoolers(snapshot, guessAlways)
	addBudgets(snapshot)
}

// OfFiles works out the budgets of pools that are known only from their settings.
// Each has one instance with no frames, and says in Expected how many will run.
func OfFiles(snapshot *report.Snapshot) {
	linkServers(snapshot)
	linkPoolers(snapshot, guessWithoutAddress)
	unlinkElsewhere(snapshot)
	addBudgets(snapshot)
}

// OfRecording works out the budgets of a recording's one pool, as they stood at its
// worst moment. The server's other pools are not in it, and count as other clients.
func OfRecording(recording *report.Recording) {
	w := &recording.Report.Pools[0]
	if w.Path == (report.Path{}) {
		w.Path = recordedPath(w, recording.Report.Findings)
	}
	addBudgets(&recording.Report.Snapshot)
}

// MostInstances is how many instances hold connections at once during a rollout.
func MostInstances(running, expected int, surge float64) int {
	// The slack keeps 10 × 1.1 from coming to 12.
	const slack = 1e-9
	surged := func(n int) int { return int(math.Ceil(float64(n)*(1+surge) - slack)) }
	// More than expected, but within the surge, is the rollout itself.
	if running <= surged(expected) {
		return surged(expected)
	}
	return surged(running)
}

// Room is how many connections the pools may open together, beside the other clients.
func Room(b *report.Budget) int { return max(0, b.Allowed-b.Others) }

// SayRoom completes a sentence that starts with the limit's owner.
func SayRoom(b *report.Budget) string {
	if b.Others == 0 {
		return fmt.Sprintf("allows %d", b.Allowed)
	}
	return fmt.Sprintf("allows %d, of which other clients take %d", b.Allowed, b.Others)
}

// Free is how many more sessions the monitor's own login could open now.
func Free(view report.Database) int {
	sample, _ := view.Latest()
	instance := report.InstanceWindow{PoolFeed: frame.PoolFeed{PoolStatus: frame.PoolStatus{Endpoint: view.Endpoint}}}
	snapshot := report.Snapshot{
		Now: sample.End, Databases: []report.Database{view},
		Pools: []report.PoolWindow{{Expected: 1, Instances: []report.InstanceWindow{instance}}},
	}
	OfFiles(&snapshot)
	free := view.Limits.MaxConnections
	for _, b := range snapshot.Pools[0].Budgets {
		free = min(free, b.Allowed-b.InUse)
	}
	return free
}

// statusOf is what a pool says of itself: through an instance that still reports, if there is one.
func statusOf(w *report.PoolWindow) *frame.PoolStatus {
	for i := range w.Instances {
		if !w.Instances[i].Stale {
			return &w.Instances[i].PoolStatus
		}
	}
	return &w.Instances[0].PoolStatus
}

// loginOf never borrows the monitor's role. Its database is the one that the operator named for the pools.
func loginOf(w *report.PoolWindow) report.Login {
	to := statusOf(w).Endpoint
	if w.Database != nil {
		to.Database = cmp.Or(to.Database, w.Database.Endpoint.Database)
	}
	return report.Login{Role: to.Role, Database: to.Database}
}
