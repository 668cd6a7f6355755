package diagnose

import (
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
)

// fillsLate is a pool whose first dials leave a queue for a second, in a process whose timers fire late.
func fillsLate(started time.Time) *story {
	s := newStory(1, 20, 20*time.Millisecond, frame.FrameLength)
	in := &s.window.Instances[0]
	in.Started = started
	for i := range 5 {
		s.window.Now = s.window.Now.Add(s.step)
		f := s.frame(rush)
		f.Lag = 70 * time.Millisecond
		if i == 0 {
			f.Opened[frame.OpenDemand] = int64(s.size)
		}
		in.Frames = append(in.Frames, f)
		s.judge(s.window)
	}
	s.run(6*time.Second, usualLoad)
	return s
}

func TestAFirstFillIsNoFindingOnABusyMachineEither(t *testing.T) {
	fillsLate(epoch).requireNamed(t)
	fillsLate(epoch.Add(-time.Hour)).requireNamed(t, ApplicationPaused)
}
