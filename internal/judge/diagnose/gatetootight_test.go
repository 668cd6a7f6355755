package diagnose

import (
	"slices"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/judge/budget"
	"github.com/poolwatch/poolwatch/internal/report"
)

// A gate of two permits refuses half its callers, while the other routes keep ten sessions busy.
func TestAGateWhoseOwnCallersQueueForARowIsNotTooTight(t *testing.T) {
	for _, second := range []report.SessionState{report.SessionRunning, report.SessionLocked} {
		s := newStory(1, 30, 20*time.Millisecond, frame.FrameLength)
		in, db := &s.window.Instances[0], report.Database{}
		in.Facts, in.Endpoint.Role = frame.AllFacts&^frame.FactHolders, "shop"
		in.Gates = []frame.GateFeed{{GateStatus: frame.GateStatus{Name: "checkout", Permits: 2}}}
		for range 10 * time.Second / s.step {
			s.window.Now = s.window.Now.Add(s.step)
			f := s.frame(usualLoad)
			sample := report.DatabaseSample{Period: f.Period}
			for _, state := range append(slices.Repeat([]report.SessionState{report.SessionRunning}, 11), second) {
				sample.Sessions = append(sample.Sessions, report.Session{Role: "shop", State: state})
				sample.Counts[state]++
			}
			in.Frames, db.Samples = append(in.Frames, f), append(db.Samples, sample)
			in.Gates[0].Frames = append(in.Gates[0].Frames, frame.GateFrame{Period: f.Period, Permits: 2, Attempts: 30, Admitted: 15, TimedOut: 15})
			snapshot := report.Snapshot{Now: s.window.Now, Pools: []report.PoolWindow{s.window}, Databases: []report.Database{db}}
			budget.OfFleet(&snapshot)
			s.judge(snapshot.Pools...)
		}
		if slices.Contains(s.named, GateTooTight) != (second == report.SessionRunning) {
			t.Errorf("with its second session %v: %v", second, s.named)
		}
	}
}
