package config

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/alerts"
	"github.com/poolwatch/poolwatch/internal/driver"
	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/judge/budget"
	"github.com/poolwatch/poolwatch/internal/report"
)

// Pool is what the dashboard cannot see about some pools. An empty
// Service or Pool matches all; where entries overlap, the later one wins.
type Pool struct {
	Service string `yaml:"service"`
	Pool    string `yaml:"pool"`
	// Database names the server behind the pool, where its address does not tell.
	Database string `yaml:"database"`
	// Pooler names the PgBouncer pool that it connects through, as "database/user" or
	// "service/database/user", where its address does not tell; or "none".
	Pooler     string            `yaml:"pooler"`
	WaitBudget Duration          `yaml:"wait_budget"`
	Alerts     alerts.Thresholds `yaml:"alerts"`

	Expectations `yaml:",inline"`
}

func (p *Pool) matches(key frame.PoolKey) bool {
	return cmp.Or(p.Service, key.Service) == key.Service && cmp.Or(p.Pool, key.Pool) == key.Pool
}

// ForPool merges the entries that match a pool, or a sale if key has no pool, over the top-level settings.
func (s *Settings) ForPool(key frame.PoolKey) Pool {
	merged := Pool{WaitBudget: cmp.Or(s.WaitBudget, Duration(frame.DefaultWaitBudget)), Alerts: s.Alerts}
	queueDelay := s.Alerts.QueueDelay
	for i := range s.Pools {
		p := &s.Pools[i]
		if p.matches(key) {
			merged = p.over(merged)
		}
		// A service has one sale, whichever of its pools the entry names.
		if p.matches(key) || p.Service != "" && p.Service == key.Service {
			queueDelay = cmp.Or(p.Alerts.QueueDelay, time.Duration(p.QueueDelay), queueDelay)
		}
	}
	merged.QueueDelay, merged.Alerts.QueueDelay = Duration(queueDelay), queueDelay
	merged.Alerts.WaitBudget = time.Duration(merged.WaitBudget)
	return merged
}

func (p *Pool) over(earlier Pool) Pool {
	return Pool{
		Database:   cmp.Or(p.Database, earlier.Database),
		Pooler:     cmp.Or(p.Pooler, earlier.Pooler),
		WaitBudget: cmp.Or(p.WaitBudget, earlier.WaitBudget),
		Alerts:     p.Alerts.Over(earlier.Alerts),
		Expectations: Expectations{
			PeakRate:      cmp.Or(p.PeakRate, earlier.PeakRate),
			Instances:     cmp.Or(p.Instances, earlier.Instances),
			MinInstances:  cmp.Or(p.MinInstances, earlier.MinInstances),
			SurgePercent:  cmp.Or(p.SurgePercent, earlier.SurgePercent),
			IdleCutoff:    cmp.Or(p.IdleCutoff, earlier.IdleCutoff),
			CallerTimeout: cmp.Or(p.CallerTimeout, earlier.CallerTimeout),
			Permits:       cmp.Or(p.Permits, earlier.Permits),
			knee:          cmp.Or(p.knee, earlier.knee),
		},
	}
}

// WaitBudgetOf returns a pool's longest wait that does no harm.
func (s *Settings) WaitBudgetOf(key frame.PoolKey) time.Duration {
	return time.Duration(s.ForPool(key).WaitBudget)
}

// Apply adds to a snapshot what the settings say of its pools. It warns of the entries that
// name something which no source has: a misspelt name would otherwise go unnoticed.
func (s *Settings) Apply(snapshot *report.Snapshot) (warnings []string) {
	isPooler := func(w report.PoolWindow) bool { return driver.Of(w.Driver()).Pooler }
	// What is said of every service's instances, as by --instances, is not meant for the PgBouncer that they share.
	ofPoolers := s
	if slices.ContainsFunc(snapshot.Pools, func(w report.PoolWindow) bool { return !isPooler(w) }) {
		named := slices.DeleteFunc(slices.Clone(s.Pools), func(p Pool) bool { return p.Service == "" && p.Pool == "" })
		ofPoolers = &Settings{Pools: named}
	}
	for i := range snapshot.Pools {
		w := &snapshot.Pools[i]
		own := s.ForPool(w.PoolKey)
		w.Given = report.Given{
			PeakRate: own.PeakRate, Permits: own.Permits, Knee: own.knee, Database: own.Database, Pooler: own.Pooler,
			IdleCutoff: time.Duration(own.IdleCutoff), CallerTimeout: time.Duration(own.CallerTimeout), QueueDelay: time.Duration(own.QueueDelay),
		}
		if isPooler(*w) {
			own = ofPoolers.ForPool(w.PoolKey)
		}
		w.Given.MinInstances = own.MinInstances
		w.Expected, w.Surge = max(cmp.Or(own.Instances, w.Expected), own.MinInstances), cmp.Or(own.SurgePercent/100, w.Surge)
	}
	if len(snapshot.Pools) == 0 {
		return nil
	}
	for _, entry := range s.Pools {
		name := cmp.Or(entry.Service, "*") + " / " + cmp.Or(entry.Pool, "*")
		isItsPooler := func(w report.PoolWindow) bool { return budget.IsCalled(&w, entry.Pooler) }
		switch {
		case !slices.ContainsFunc(snapshot.Pools, func(w report.PoolWindow) bool { return entry.matches(w.PoolKey) }):
			warnings = append(warnings,
				fmt.Sprintf("No pool matches %s, under pools in the settings. A metrics page is named after its host, unless its target has a service.", name))
			if entry.Instances+entry.MinInstances > 0 {
				snapshot.Absent = append(snapshot.Absent, name)
			}
		case entry.Pooler != "" && entry.Pooler != budget.NoPooler && !slices.ContainsFunc(snapshot.Pools, isItsPooler):
			warnings = append(warnings, fmt.Sprintf("No PgBouncer has the pool %s, which the settings give as the pooler of %s.", entry.Pooler, name))
		}
	}
	return warnings
}
