package diagnose

import (
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/model"
)

// cutShort goes on with a rush whose callers reach a connection only as their deadline comes.
// The server runs what little they send.
func (s *story) cutShort(d time.Duration) {
	in, db := &s.window.Instances[0], &model.Database{}
	s.window.Database = db
	for end := s.window.Now.Add(d); s.window.Now.Before(end); {
		s.window.Now = s.window.Now.Add(s.step)
		f := s.frame(rush)
		f.Active, f.Hold = model.Steady(2), sketchOf(s.hold/10, f.Released)
		f.Closed[model.CloseCancelled], f.Opened[model.OpenDemand], f.QueueWait = f.Released, f.Released, f.Wait
		sample := model.DatabaseSample{Period: f.Period, Sessions: []model.Session{{PID: 1, State: model.SessionRunning}}}
		sample.Counts[model.SessionRunning]++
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
			want := model.CauseUnexplained
			if c.overload {
				want = model.CauseOverload
			}
			if len(s.findings) != 1 || s.findings[0].Cause != want {
				t.Errorf("want %s alone, got %+v", want, s.findings)
			}
		})
	}
}
