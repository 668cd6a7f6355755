package config

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/textfile"
)

// Expectations are the facts about a pool that no probe can see, and advice needs.
type Expectations struct {
	// PeakRate is the callers a second that the whole service expects.
	PeakRate float64 `yaml:"peak_rate"`
	// Instances is the most that run, MinInstances the fewest, and SurgePercent how many more during a rollout.
	Instances    int     `yaml:"instances"`
	MinInstances int     `yaml:"min_instances"`
	SurgePercent float64 `yaml:"surge_percent"`

	IdleCutoff    Duration `yaml:"idle_cutoff"`
	CallerTimeout Duration `yaml:"caller_timeout"`
	QueueDelay    Duration `yaml:"queue_delay"`
	// Permits is the size of a semaphore in front of the busy route.
	Permits int `yaml:"permits"`

	// KneeFile holds the output of poolwatch knee --json.
	KneeFile string `yaml:"knee_file"`
	knee     *report.Knee
}

// Far beyond any real service; they keep the arithmetic finite.
const (
	mostPeakRate  = 1e8
	mostInstances = 100_000
	mostSurge     = 1000
)

// Check finds what cannot be meant, and reads the knee file.
func (e *Expectations) Check() (err error) {
	switch {
	case !(e.PeakRate >= 0 && e.PeakRate <= mostPeakRate):
		return errors.New("the peak rate must be from 0 to 100,000,000 callers a second")
	case min(e.Instances, e.MinInstances) < 0 || max(e.Instances, e.MinInstances) > mostInstances:
		return errors.New("the instances must be from 0 to 100,000")
	case e.Instances > 0 && e.MinInstances > e.Instances:
		return fmt.Errorf("the fewest instances, %d, are more than the most, %d", e.MinInstances, e.Instances)
	case !(e.SurgePercent >= 0 && e.SurgePercent <= mostSurge):
		return errors.New("the surge must be from 0 to 1,000 percent")
	case e.Permits < 0:
		return fmt.Errorf("permits is %d; it cannot be negative", e.Permits)
	case min(e.IdleCutoff, e.CallerTimeout, e.QueueDelay) < 0:
		return errors.New("the idle cut-off, the caller's timeout and the queue's delay cannot be negative")
	case e.KneeFile != "":
		e.knee, err = readKnee(e.KneeFile)
	}
	return err
}

func readKnee(path string) (*report.Knee, error) {
	text, err := textfile.ReadFile(path, maxFileMiB)
	if err != nil {
		return nil, err
	}
	var sweep report.Sweep
	switch err := json.Unmarshal([]byte(text), &sweep); {
	case err != nil || sweep.Version == 0:
		return nil, fmt.Errorf("%s is not the output of poolwatch knee --json", path)
	case sweep.Version > report.SweepVersion:
		return nil, fmt.Errorf("%s is from a newer poolwatch; upgrade this one", path)
	case sweep.Knee.Or(0) < 1:
		return nil, fmt.Errorf("%s: that sweep found no knee; run it again with a higher --max", path)
	}
	return &report.Knee{Concurrency: sweep.Knee.Or(0), Measured: true, Curve: sweep.Curve}, nil
}
