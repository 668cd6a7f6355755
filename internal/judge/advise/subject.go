package advise

import (
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/driver"
	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/judge/budget"
	"github.com/poolwatch/poolwatch/internal/judge/diagnose"
	"github.com/poolwatch/poolwatch/internal/report"
)

// Subject is one service's pool, with everything that advice on it draws on.
type Subject struct {
	frame.PoolKey
	Driver   *driver.Driver
	Settings frame.Settings
	// Probed is set under a probe, which may add settings.
	Probed bool
	// Instances is how many report, Expected the most that run, and Surge the share on top during a rollout.
	Instances, Expected int
	Surge               float64
	WaitBudget          time.Duration
	// Permits and GateWait are those of its gate, if it uses one.
	Permits  frame.Maybe[int]
	GateWait time.Duration
	// QueueCapacity is set for the pool of a queued sale.
	QueueCapacity frame.Maybe[int]

	// Database names the server, for those who share its knee; Budgets are the limits that it is under.
	Database string
	Budgets  []*report.Budget
	Pooled   bool
	// ServerIdle is when the server ends an idle session, unless ServerIdleHidden says that the monitor cannot read that.
	ServerIdle       time.Duration
	ServerIdleHidden bool

	Load Load
	// Distortion is an active cause under which holds say nothing of demand.
	Distortion report.Cause
	Given      report.Given
}

// mostInstances is the most instances that hold connections at once.
func (s *Subject) mostInstances() int {
	return budget.MostInstances(max(s.Instances, 1), s.Expected, s.Surge)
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
	if i := slices.IndexFunc(findings, func(f report.Finding) bool { return f.Active() && diagnose.Of(f.Cause).HidesDemand }); i >= 0 {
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
