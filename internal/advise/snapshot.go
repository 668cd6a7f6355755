package advise

import (
	"cmp"
	"slices"

	"github.com/poolwatch/poolwatch/internal/model"
)

// This file reads subjects out of a snapshot.

func findingsOn(key model.PoolKey, all []model.Finding) (findings []model.Finding) {
	for i := range all {
		if all[i].PoolKey == key {
			findings = append(findings, all[i])
		}
	}
	return findings
}

func subjectOf(w *model.PoolWindow, sales []model.SaleWindow, findings []model.Finding, load Load, limits map[*model.Budget]Limit, given Given) Subject {
	fresh := w.Fresh()
	// During a rollout the newest instance has the settings that the rest will get.
	in := slices.MaxFunc(fresh, func(a, b model.InstanceWindow) int { return a.Started.Compare(b.Started) })
	s := Subject{
		PoolKey: w.PoolKey, Driver: in.Driver, Settings: in.Settings, Probed: in.Facts.Has(model.FactHolders),
		Instances: len(fresh), Expected: w.Expected, Surge: w.Surge, WaitBudget: w.WaitBudget, Permits: permitsOf(&in),
		Pooled: w.Pooled(), ServerIdle: w.SessionSettings().IdleSession.Or(0), Load: load, Given: given,
	}
	s.ServerIdleHidden = w.Database != nil && !w.SessionSettings().IdleSession.IsKnown()
	for _, b := range w.Budgets {
		s.Limits = append(s.Limits, limits[b])
	}
	if len(in.Gates) > 0 {
		s.GateWait = in.Gates[0].MaxWait
	}
	if sale, sells := saleOn(w.PoolKey, sales); sells {
		capacity := sale.Instances[0].QueueCapacity
		s.QueueCapacity = model.KnownIf(capacity > 0, capacity)
	}
	if w.Database != nil && !w.Pooled() {
		s.Database = w.Database.Name()
	}
	if i := slices.IndexFunc(findings, func(f model.Finding) bool { return f.Active() && distorts(f.Cause) }); i >= 0 {
		s.Distortion = findings[i].Cause
	}
	return s
}

func saleOn(pool model.PoolKey, sales []model.SaleWindow) (model.SaleWindow, bool) {
	for _, sale := range sales {
		if sale.Service == pool.Service && len(sale.Instances) > 0 && sale.Instances[0].Pool == pool.Pool {
			return sale, true
		}
	}
	return model.SaleWindow{}, false
}

func measureWithSale(w *model.PoolWindow, findings []model.Finding, sales []model.SaleWindow) Load {
	load := Measure(w, findings)
	if sale, sells := saleOn(w.PoolKey, sales); sells {
		load.Queue = measureQueue(sale)
	}
	return load
}

// limitsOf puts the snapshot's budgets in advice's terms.
func limitsOf(snapshot model.Snapshot) map[*model.Budget]Limit {
	silent := map[model.PoolKey]bool{}
	for i := range snapshot.Pools {
		if w := &snapshot.Pools[i]; len(w.Fresh()) == 0 {
			silent[w.PoolKey] = true
		}
	}
	limits := make(map[*model.Budget]Limit, len(snapshot.Budgets))
	for _, b := range snapshot.Budgets {
		limit := Limit{Name: b.Owner() + " at " + cmp.Or(b.Server, b.Name), Sessions: b.Allowed, Unwatched: b.Others}
		for _, claim := range b.Claims {
			if silent[claim.Pool] {
				limit.Reserved += claim.Total
			} else {
				limit.Reserved += claim.Instances * claim.Reserve
			}
		}
		limits[b] = limit
	}
	return limits
}
