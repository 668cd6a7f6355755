package diagnose

import (
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

// cutShort goes on with a rush whose callers reach a connection only as their deadline comes.
// The server runs what little they send.
func (s *story) cutShort(d time.Duration) {
	in, db := &s.window.Instances[0], &report.Database{}
	s.window.Database = db
	for end := s.window.Now.Add(d); s.window.Now.Before(end); {
		s.window.Now = s.window.Now.Add(s.step)
		f := s.frame(rush)
		f.Active, f.Hold = frame.Steady(2), sketchOf(s.hold/10, f.Released)
		f.Closed[frame.CloseCancelled], f.Opened[frame.OpenDemand], f.QueueWait = f.Released, f.Released, f.Wait
		sample := report.DatabaseSample{Period: f.Period, Sessions: []report.Session{{PID: 1, State: report.SessionRunning}}}
		sample.Counts[report.SessionRunning]++
		in.Frames, db.Samples = append(in.Frames, f), append(db.Samples, sample)
		s.judge(s.window)
	}
}

func TestAQueueThatDeadlinesKeepUpIsAnOverloadUnlessAStallMadeIt(t *testing.T) {
	for name, c := range map[string]struct {
		slowdown float64
		overload bool
	}{"a server at its capacity": {2, true}, "a stall": {1000, false}} {
		t.Run(name, func(t *testing.T) {
			s := shop(1)
			s.run(time.Second, load{use: rush.use, slowdown: c.slowdown})
			s.cutShort(6 * time.Second)
			want := report.CauseUnexplained
			if c.overload {
				want = Overload
			}
			if len(s.findings) != 1 || s.findings[0].Cause != want {
				t.Errorf("want %s alone, got %+v", want, s.findings)
			}
		})
	}
}

// runSeen is run for a pool with counts alone, whose sessions the server shows running, in looks that take so long.
func (s *story) runSeen(d time.Duration, l load, took time.Duration) {
	in, db := &s.window.Instances[0], s.window.Database
	in.Facts &^= frame.FactProfile
	for end := s.window.Now.Add(d); s.window.Now.Before(end); {
		s.window.Now = s.window.Now.Add(s.step)
		f := s.frame(l)
		sample := report.DatabaseSample{Period: f.Period, Took: took, Sessions: []report.Session{{PID: 1, State: report.SessionRunning}}}
		sample.Counts[report.SessionRunning]++
		running := frame.ProfileRow{RowKey: frame.RowKey{Doing: frame.DoingRunning}, Connections: f.Active.Mean}
		in.Frames, db.Samples = append(in.Frames, f), append(db.Samples, sample)
		in.Profiles = append(in.Profiles, frame.Profile{Period: f.Period, Rows: []frame.ProfileRow{running}})
		s.judge(s.window)
	}
}

func TestOurOwnFloodIsAnOverloadThoughItLeavesTheServerNoTimeToAnswer(t *testing.T) {
	for times, want := range map[float64]report.Cause{10: Overload, 2: ServerBusy} {
		s := newStory(1, 20, 20*time.Millisecond, frame.FrameLength)
		s.window.Database = &report.Database{}
		s.runSeen(12*time.Second, usualLoad, time.Millisecond)
		s.runSeen(4*time.Second, load{use: times * usualLoad.use, slowdown: 20}, time.Second)
		if len(s.named) != 1 || s.named[0] != want {
			t.Errorf("at %v times the callers: %v, want %s", times, s.named, want)
		}
	}
}
