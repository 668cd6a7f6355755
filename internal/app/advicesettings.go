package app

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/poolwatch/poolwatch/internal/judge/advise"
	"github.com/poolwatch/poolwatch/internal/report"
)

// Expectations are the facts about a pool that no probe can see, and advice needs.
type Expectations struct {
	// PeakRate is the callers a second that the whole service expects.
	PeakRate float64 `yaml:"peak_rate"`
	// Instances is the most that run, and SurgePercent how many more during a rollout.
	Instances    int     `yaml:"instances"`
	SurgePercent float64 `yaml:"surge_percent"`

	IdleCutoff    Duration `yaml:"idle_cutoff"`
	CallerTimeout Duration `yaml:"caller_timeout"`
	QueueDelay    Duration `yaml:"queue_delay"`

	// KneeFile holds the output of poolwatch knee --json.
	KneeFile string `yaml:"knee_file"`
	knee     *report.Knee
}

// over lays e over the entries before it.
func (e Expectations) over(earlier Expectations) Expectations {
	return Expectations{
		PeakRate: cmp.Or(e.PeakRate, earlier.PeakRate), Instances: cmp.Or(e.Instances, earlier.Instances),
		SurgePercent: cmp.Or(e.SurgePercent, earlier.SurgePercent), IdleCutoff: cmp.Or(e.IdleCutoff, earlier.IdleCutoff),
		CallerTimeout: cmp.Or(e.CallerTimeout, earlier.CallerTimeout), QueueDelay: cmp.Or(e.QueueDelay, earlier.QueueDelay),
		knee: cmp.Or(e.knee, earlier.knee),
	}
}

func (e Expectations) given() advise.Given {
	return advise.Given{
		PeakRate: e.PeakRate, Knee: e.knee,
		IdleCutoff: time.Duration(e.IdleCutoff), CallerTimeout: time.Duration(e.CallerTimeout), QueueDelay: time.Duration(e.QueueDelay),
	}
}

// Far beyond any real service; they keep the arithmetic finite.
const (
	mostPeakRate  = 1e8
	mostInstances = 100_000
	mostSurge     = 1000
)

// check also reads the knee file.
func (e *Expectations) check() (err error) {
	switch {
	case !(e.PeakRate >= 0 && e.PeakRate <= mostPeakRate):
		return errors.New("the peak rate must be from 0 to 100,000,000 callers a second")
	case e.Instances < 0 || e.Instances > mostInstances:
		return errors.New("the instances must be from 0 to 100,000")
	case !(e.SurgePercent >= 0 && e.SurgePercent <= mostSurge):
		return errors.New("the surge must be from 0 to 1,000 percent")
	case min(e.IdleCutoff, e.CallerTimeout, e.QueueDelay) < 0:
		return errors.New("the idle cut-off, the caller's timeout and the queue's delay cannot be negative")
	case e.KneeFile != "":
		e.knee, err = readKnee(e.KneeFile)
	}
	return err
}

func readKnee(path string) (*report.Knee, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	var sweep report.Sweep
	switch err := json.Unmarshal(text, &sweep); {
	case err != nil || sweep.Version == 0:
		return nil, fmt.Errorf("%s is not the output of poolwatch knee --json", path)
	case sweep.Version > report.SweepVersion:
		return nil, fmt.Errorf("%s is from a newer poolwatch; upgrade this one", path)
	case sweep.Knee.Or(0) < 1:
		return nil, fmt.Errorf("%s: that sweep found no knee; run it again with a higher --max", path)
	}
	return &report.Knee{Concurrency: sweep.Knee.Or(0), Measured: true, Curve: sweep.Curve}, nil
}
