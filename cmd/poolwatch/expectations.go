package main

import (
	"time"

	"github.com/poolwatch/poolwatch/internal/server/config"
)

// expectationFlags tell advice what no probe can see. They apply to every pool.
type expectationFlags struct {
	PeakRate      float64       `help:"Callers a second that a service expects at its peak." placeholder:"N"`
	Instances     int           `help:"The most instances that a service runs." placeholder:"N"`
	MinInstances  int           `help:"The fewest instances that a service runs." placeholder:"N"`
	SurgePercent  float64       `help:"How many more run during a rollout." placeholder:"PERCENT"`
	IdleCutoff    time.Duration `help:"When a NAT or balancer drops an idle connection." placeholder:"D"`
	CallerTimeout time.Duration `help:"How long a caller waits for a whole request." placeholder:"D"`
	QueueDelay    time.Duration `help:"How long a buyer may wait in the sale's queue (default 30s)." placeholder:"D"`
	KneeFile      string        `help:"The output of poolwatch knee --json." placeholder:"FILE"`
}

func (f expectationFlags) expectations() config.Expectations {
	return config.Expectations{
		PeakRate: f.PeakRate, Instances: f.Instances, MinInstances: f.MinInstances, SurgePercent: f.SurgePercent, KneeFile: f.KneeFile,
		IdleCutoff: config.Duration(f.IdleCutoff), CallerTimeout: config.Duration(f.CallerTimeout), QueueDelay: config.Duration(f.QueueDelay),
	}
}
