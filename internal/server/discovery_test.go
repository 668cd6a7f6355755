package server

import (
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/report"
)

func TestAnUnlistedPodIsLetGoAtItsFirstFailureUnlessItWasInTrouble(t *testing.T) {
	now := time.Now()
	for name, c := range map[string]struct {
		calm    bool
		silent  time.Duration
		problem string
		read    bool
	}{
		"draining":            {calm: true, silent: time.Second, read: true},
		"ended":               {calm: true, silent: time.Second, problem: "connection refused"},
		"gone without a word": {calm: true, silent: 2500 * time.Millisecond},
		"exhausted and slow":  {silent: 6 * time.Second, problem: "it did not answer within 5 s", read: true},
		"exhausted and gone":  {silent: 9 * time.Second, problem: "connection refused"},
	} {
		fleet := report.Snapshot{
			Now:     now,
			Targets: []report.Target{{Name: name, Interval: time.Second, LastSeen: now.Add(-c.silent), Problem: c.problem}},
			Pools:   []report.PoolWindow{{Instances: []report.InstanceWindow{{Presence: report.Presence{Target: name}, Faultless: c.calm}}}},
		}
		if got := worthReading(fleet)[name]; got != c.read {
			t.Errorf("%s: still read is %t", name, got)
		}
	}
}
