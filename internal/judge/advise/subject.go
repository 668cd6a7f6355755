package advise

import (
	"fmt"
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

	// Database names the server, for those who share its knee; Limits are what they share of its sessions.
	Database string
	Limits   []Limit
	Pooled   bool
	// ServerIdle is when the server ends an idle session, unless ServerIdleHidden says that the monitor cannot read that.
	ServerIdle       time.Duration
	ServerIdleHidden bool

	Load Load
	// Distortion is an active cause under which holds say nothing of demand.
	Distortion report.Cause
	Given      report.Given
}

// Limit is a number of sessions that some pools share.
type Limit struct {
	// Name says whose limit it is; pools that share it give the same.
	Name string
	// Sessions is the limit, and Unwatched what other clients take of it.
	Sessions, Unwatched int
	// Reserved is what pools may open beyond the maxima that are advised on: poolers' reserves, and pools that do not report.
	Reserved int
}

func (l Limit) say() string {
	text := fmt.Sprintf("%s allows %d", l.Name, l.Sessions)
	if l.Unwatched > 0 {
		text += fmt.Sprintf(", of which other clients take %d", l.Unwatched)
	}
	if l.Reserved > 0 {
		text += fmt.Sprintf(", less %d for poolers' reserves and pools that do not report", l.Reserved)
	}
	return text
}

// fleet is the most instances that hold connections at once.
func (s *Subject) fleet() int {
	return budget.MostInstances(max(s.Instances, 1), s.Expected, s.Surge)
}
