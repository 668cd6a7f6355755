package advise

import (
	"slices"

	"github.com/poolwatch/poolwatch/internal/driver"
	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

// This file reads subjects out of a snapshot.

func findingsOn(key frame.PoolKey, all []report.Finding) (findings []report.Finding) {
	for i := range all {
		if all[i].PoolKey == key {
			findings = append(findings, all[i])
		}
	}
	return findings
}

func subjectOf(w *report.PoolWindow, sales []report.SaleWindow, findings []report.Finding, load Load) Subject {
	fresh := w.Fresh()
	// During a rollout the newest instance has the settings that the rest will get.
	in := slices.MaxFunc(fresh, func(a, b report.InstanceWindow) int { return a.Started.Compare(b.Started) })
	s := Subject{
		PoolKey: w.PoolKey, Driver: driver.Of(in.Driver), Settings: in.Settings, Probed: in.Facts.Has(frame.FactHolders),
		Instances: len(fresh), Expected: w.Expected, Surge: w.Surge, WaitBudget: w.WaitBudget, Permits: permitsOf(&in),
		Budgets: w.Budgets, Pooled: w.Pooled(), ServerIdle: w.SessionSettings().IdleSession.Or(0), Load: load, Given: w.Given,
	}
	s.ServerIdleHidden = w.Database != nil && !w.SessionSettings().IdleSession.IsKnown()
	if len(in.Gates) > 0 {
		s.GateWait = in.Gates[0].MaxWait
	}
	if sale, sells := saleOn(w.PoolKey, sales); sells {
		capacity := sale.Instances[0].QueueCapacity
		s.QueueCapacity = frame.KnownIf(capacity > 0, capacity)
	}
	if w.Database != nil && !w.Pooled() {
		s.Database = w.Database.Name()
	}
	if i := slices.IndexFunc(findings, func(f report.Finding) bool { return f.Active() && distorts(f.Cause) }); i >= 0 {
		s.Distortion = findings[i].Cause
	}
	return s
}

func saleOn(pool frame.PoolKey, sales []report.SaleWindow) (report.SaleWindow, bool) {
	for _, sale := range sales {
		if sale.Service == pool.Service && len(sale.Instances) > 0 && sale.Instances[0].Pool == pool.Pool {
			return sale, true
		}
	}
	return report.SaleWindow{}, false
}

func measureWithSale(w *report.PoolWindow, findings []report.Finding, sales []report.SaleWindow) Load {
	load := Measure(w, findings)
	if sale, sells := saleOn(w.PoolKey, sales); sells {
		load.Queue = measureQueue(sale)
	}
	return load
}
