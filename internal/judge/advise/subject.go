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
	// SizedByUser is frame.PoolerFront's own.
	SizedByUser bool
	// Probed is set under a probe, which may add settings.
	Probed bool
	// Instances is how many report. Fewest and Expected are the fewest and the most that run, and Surge is the share on top during a rollout.
	Instances, Fewest, Expected int
	Surge                       float64
	WaitBudget                  time.Duration
	Gates                       []Gate
	// Warmed is the control that keeps connections open, if one does.
	Warmed *report.Temporary
	// ClosesIdle is set while it keeps closing idle connections and opening new ones.
	ClosesIdle bool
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

	// asked is the load of a what-if.
	asked asked
}

// Gate is one that a subject has.
type Gate struct {
	Name string
	// Permits is the service's own setting, whatever Control is in force. For an Adaptive gate it is the ceiling.
	Permits  frame.Maybe[int]
	Control  *report.Temporary
	Adaptive bool
	MaxWait  time.Duration
	// Unseen is set for a limit that only the settings tell of, such as a semaphore. It has no name.
	Unseen bool
}

// running is the instances that share the load.
func (s *Subject) running() int { return max(1, s.Instances, s.Fewest) }

// mostInstances is the most instances that hold connections at once.
func (s *Subject) mostInstances() int {
	return budget.MostInstances(max(s.Instances, 1), s.Expected, s.Surge)
}

// SubjectOf describes a pool that has a fresh instance.
func SubjectOf(w *report.PoolWindow, sales []report.SaleWindow, findings []report.Finding, load Load) Subject {
	fresh := w.Fresh()
	// During a rollout the newest instance has the settings that the rest will get.
	in := slices.MaxFunc(fresh, func(a, b report.InstanceWindow) int { return a.Started.Compare(b.Started) })
	s := Subject{
		PoolKey: w.PoolKey, Driver: driver.Of(in.Driver), Settings: in.Settings, Probed: in.Facts.Has(frame.FactHolders),
		Instances: len(fresh), Fewest: w.Given.MinInstances, Expected: w.Expected, Surge: w.Surge, WaitBudget: w.WaitBudget,
		Warmed: controlOn(&in, frame.Control{Kind: frame.ControlWarm, PoolKey: w.PoolKey}), ClosesIdle: closesIdle(&in),
		Budgets: w.Budgets, Pooled: w.Pooled(), ServerIdle: w.SessionSettings().IdleSession.Or(0), Load: load, Given: w.Given,
	}
	s.SizedByUser = in.Front != nil && in.Front.SizedByUser
	s.ServerIdleHidden = w.Database != nil && !w.SessionSettings().IdleSession.IsKnown()
	for _, g := range in.Gates {
		control := controlOn(&in, frame.Control{Kind: frame.ControlPermits, Gate: g.Name})
		own := frame.KnownIf(g.Own > 0 || control == nil, g.Setting())
		s.Gates = append(s.Gates, Gate{Name: g.Name, Permits: own, Control: control, Adaptive: g.Adaptive, MaxWait: g.MaxWait})
	}
	if len(s.Gates) == 0 && w.Given.Permits > 0 {
		s.Gates = []Gate{{Permits: frame.Known(w.Given.Permits), Unseen: true}}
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

// controlOn returns the control that the instance obeys on a gate, or else on a pool.
func controlOn(in *report.InstanceWindow, like frame.Control) *report.Temporary {
	for _, ack := range in.Controls {
		c := ack.Control
		if c != nil && ack.Problem == "" && c.Kind == like.Kind && c.Gate == like.Gate && (like.Gate != "" || c.Pool == like.Pool) {
			return &report.Temporary{Value: c.Value, Until: c.Until}
		}
	}
	return nil
}

// churningFrames is more frames with a close than one idle timeout after one peak gives.
const churningFrames = 3

func closesIdle(in *report.InstanceWindow) bool {
	var closing, opening int
	for i := range in.Frames {
		closing += int(min(1, in.Frames[i].Closed[frame.CloseIdle]))
		if closing > 0 {
			opening += int(min(1, in.Frames[i].Opened.Sum()))
		}
	}
	return min(closing, opening) >= churningFrames
}

func saleOn(pool frame.PoolKey, sales []report.SaleWindow) (report.SaleWindow, bool) {
	for _, sale := range sales {
		if sale.Service == pool.Service && len(sale.Instances) > 0 && sale.Instances[0].Pool == pool.Pool {
			return sale, true
		}
	}
	return report.SaleWindow{}, false
}

func measureWithSale(w *report.PoolWindow, findings []report.Finding, sales []report.SaleWindow, routesFrom time.Time) Load {
	load := measure(w, findings, routesFrom)
	if sale, sells := saleOn(w.PoolKey, sales); sells {
		load.Queue = measureQueue(sale)
	}
	return load
}
