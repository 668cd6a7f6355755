package app

import (
	"slices"

	"github.com/poolwatch/poolwatch/internal/driver"
	"github.com/poolwatch/poolwatch/internal/judge/budget"
	"github.com/poolwatch/poolwatch/internal/report"
)

// addBudgets tells the snapshot's pools how many instances they have, and works out their paths and budgets.
func (s *Settings) addBudgets(snapshot *report.Snapshot, views map[string]*report.Database) {
	// What is said of every service's instances, as by --instances, is not meant for the PgBouncer that they share.
	ofPoolers := s
	if slices.ContainsFunc(snapshot.Pools, func(w report.PoolWindow) bool { return !driver.Of(w.Driver()).Pooler }) {
		ofPoolers = &Settings{Pools: slices.DeleteFunc(slices.Clone(s.Pools), func(p PoolSettings) bool { return p.Service == "" && p.Pool == "" })}
	}
	given := make([]budget.Given, len(snapshot.Pools))
	for i := range snapshot.Pools {
		w := &snapshot.Pools[i]
		own := s.forPool(w.PoolKey)
		given[i] = budget.Given{Named: own.Database != "", Server: views[own.Database], Pooler: own.Pooler}
		if driver.Of(w.Driver()).Pooler {
			own = ofPoolers.forPool(w.PoolKey)
		}
		own.countInstances(w)
	}
	budget.OfFleet(snapshot, given)
}

// countInstances sets those of the pool's counts that the operator gives.
func (e Expectations) countInstances(w *report.PoolWindow) {
	if e.Instances > 0 {
		w.Expected = e.Instances
	}
	if e.SurgePercent > 0 {
		w.Surge = e.SurgePercent / 100
	}
}
