package diagnose

import (
	"flag"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

func TestMain(m *testing.M) {
	// A failure must come back on the next run; -rapid.seed=0 explores afresh.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

func (s *story) requireNamed(t rapid.TB, want ...report.Cause) {
	t.Helper()
	if !slices.Equal(s.named, want) {
		t.Fatalf("named %v, want %v\n%+v", s.named, want, s.findings)
	}
}

// anyPool has had twelve calm seconds, at a size and pace of its own.
func anyPool(t *rapid.T) *story {
	size := rapid.Int32Range(4, 200).Draw(t, "size")
	hold := time.Duration(rapid.IntRange(1, 50).Draw(t, "hold")) * time.Millisecond
	s := newStory(rapid.IntRange(1, 3).Draw(t, "instances"), size, hold, frame.FrameLength)
	s.run(12*time.Second, usualLoad)
	return s
}

func TestUseAloneIsNeverAFinding(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := anyPool(t)
		for range 5 {
			s.run(2*time.Second, load{use: rapid.Float64Range(0, 1).Draw(t, "use"), slowdown: 1})
		}
		s.requireNamed(t)
	})
}

func TestMoreCallersAreAnOverloadAtAnySizeAndPace(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := anyPool(t)
		s.run(2*time.Second, load{use: rapid.Float64Range(1.3, 20).Draw(t, "use"), slowdown: 1})
		s.requireNamed(t, Overload)
	})
}

func TestLongerHoldsWithNoViewAreUnexplainedAndSayWhatWouldDecide(t *testing.T) {
	s := shop(1)
	s.run(5*time.Second, slowed)
	s.requireNamed(t, report.CauseUnexplained)
	f := s.findings[0]
	if !slices.Contains(f.Candidates, SlowQuery) || slices.Contains(f.Candidates, Overload) || !strings.Contains(f.Do, "--database") {
		t.Errorf("got %+v", f)
	}
}

func TestInstancesWithTheSameTroubleMakeOneFinding(t *testing.T) {
	s := shop(18)
	s.run(2*time.Second, rush)
	if len(s.findings) != 1 || len(s.findings[0].Instances) != 18 {
		t.Errorf("got %+v", s.findings)
	}
}

func TestOneOddInstanceIsNamed(t *testing.T) {
	s := shop(18)
	s.run(2*time.Second, usualLoad, rush, usualLoad)
	if len(s.findings) != 1 || !strings.HasPrefix(s.findings[0].Summary, "on shop-2 alone") {
		t.Errorf("got %+v", s.findings)
	}
}

func TestTheRootCauseComesFirst(t *testing.T) {
	s := shop(2)
	s.run(2*time.Second, rush, usualLoad)
	s.run(2*time.Second, rush, load{use: 0.4, refused: frame.CodeTooManyConnections})
	if len(s.findings) != 2 || s.findings[0].Cause != ServerLimit || s.findings[1].Cause != Overload {
		t.Errorf("got %+v", s.findings)
	}
}

func TestSlowDialsAreNoFindingOnlyJustAfterTheStart(t *testing.T) {
	for age, want := range map[time.Duration][]report.Cause{0: nil, time.Minute: {report.CauseUnexplained}} {
		s := newStory(1, 20, 20*time.Millisecond, frame.FrameLength)
		s.window.Instances[0].Started = epoch.Add(-age)
		s.run(2500*time.Millisecond, load{use: 0.4, slowdown: 1, dialling: true})
		s.run(10*time.Second, usualLoad)
		s.requireNamed(t, want...)
	}
}

func TestAHiccupIsNoFinding(t *testing.T) {
	s := shop(1)
	s.run(2*frame.FrameLength, slowed)
	s.run(10*time.Second, usualLoad)
	s.requireNamed(t)
}

func TestAFindingBeginsAndEndsOnceWithItsHarmAndIsListedForAnHour(t *testing.T) {
	s := shop(1)
	began := s.window.Now
	s.run(3*time.Second, rush)
	s.run(2*frame.FrameLength, usualLoad)
	s.run(3*time.Second, rush)
	ended := s.window.Now
	s.run(10*time.Second, usualLoad)
	if len(s.findings) != 1 || !s.findings[0].Since.Equal(began) || !s.findings[0].Until.Or(began).Equal(ended) {
		t.Fatalf("harm from %s to %s gave %+v", began, ended, s.findings)
	}
	for after, want := range []int{1, 0} {
		s.window.Now = ended.Add(KeptFor + time.Duration(after))
		s.judge()
		if len(s.findings) != want {
			t.Errorf("%d ns past the hour there are %d findings", after, len(s.findings))
		}
	}
}

func TestARollingRestartIsNoFinding(t *testing.T) {
	s := shop(3)
	for i := range s.window.Instances {
		// It drains, and comes back with no past, dialling for its first callers.
		in := &s.window.Instances[i]
		last := &in.Frames[len(in.Frames)-1]
		last.Total.Last, last.Total.Min, last.Closed[frame.ClosePoolClosed] = 0, 0, int64(s.size)
		s.judge(s.window)
		s.run(frame.FrameLength, usualLoad)
		first := &in.Frames[len(in.Frames)-1]
		in.Started, in.Totals = first.Start(), frame.PoolTotals{}
		first.Total.Min, first.Opened[frame.OpenDemand], first.Dial = 0, int64(s.size), sketchOf(150*time.Millisecond, int64(s.size))
		first.Wait = frame.MergeSketches(first.Wait, first.Dial)
		s.run(4*time.Second, usualLoad)
	}
	s.run(5*time.Second, usualLoad)
	s.requireNamed(t)
}

func TestAStaleInstanceIsNotDiagnosed(t *testing.T) {
	s := shop(2)
	s.window.Instances[0].Stale = true
	s.run(5*time.Second, rush, usualLoad)
	s.requireNamed(t)
}
