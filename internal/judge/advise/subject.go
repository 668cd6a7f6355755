package advise

import (
	"time"

	"github.com/poolwatch/poolwatch/internal/driver"
	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/judge/budget"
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

// fleet is the most instances that hold connections at once.
func (s *Subject) fleet() int {
	return budget.MostInstances(max(s.Instances, 1), s.Expected, s.Surge)
}
