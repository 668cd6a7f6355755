package diagnose

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

func TestHoldsThatDriftUpAreNeverTheUsual(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		step := rapid.SampledFrom([]time.Duration{frame.FrameLength, time.Second, 15 * time.Second}).Draw(t, "step")
		s := newStory(1, 20, 20*time.Millisecond, step)
		const steps = 40
		s.run(time.Duration(rapid.IntRange(20, 80).Draw(t, "calm"))*step, load{use: 0.1, slowdown: 1})
		for i := range steps {
			s.run(2*step, load{use: 0.1, slowdown: 1 + 9*float64(i)/steps})
		}
		s.run(20*step, load{use: 0.1, slowdown: 12})
		// Without the view nothing can say why they are slower, but it is not that more have come.
		s.requireNamed(t, report.CauseUnexplained)
		if usual := s.tracker.baselines[orders].summary().pool.hold; usual > scale(s.hold, 1.25) {
			t.Fatalf("the usual hold has gone from %s to %s", s.hold, usual)
		}
	})
}

func TestAnIncidentOfHoursIsNeverTheUsual(t *testing.T) {
	s := newStory(1, 20, 20*time.Millisecond, 15*time.Second)
	s.run(10*time.Minute, usualLoad)
	s.run(5*time.Hour, rush)
	s.requireNamed(t, Overload)
	if len(s.findings) != 1 || !s.findings[0].Active() {
		t.Errorf("got %+v", s.findings)
	}
}

func TestABaselineStaysSmallAndFollowsALastingChange(t *testing.T) {
	s := newStory(2, 20, 20*time.Millisecond, time.Minute)
	s.run(24*time.Hour, load{use: 0.1, slowdown: 1})
	s.run(BaselineSpan, load{use: 0.1, slowdown: 4})
	b := s.tracker.baselines[orders]
	if usual := b.summary().pool; len(b.buckets) > maxBuckets || usual.hold < 3*s.hold || usual.arrivals < 190 || usual.arrivals > 210 {
		t.Errorf("%d buckets give %+v, want 200 callers a second who hold for 80 ms", len(b.buckets), usual)
	}
}

func TestHistoryGivesADashboardThatStartsInAnIncidentItsBaseline(t *testing.T) {
	before := newStory(1, 20, 20*time.Millisecond, time.Minute)
	before.run(2*time.Minute, usualLoad)
	for _, c := range []struct {
		past []frame.PoolFrame
		want report.Cause
	}{{before.window.Instances[0].Frames, Overload}, {nil, report.CauseUnexplained}} {
		s := newStory(1, 20, 20*time.Millisecond, frame.FrameLength)
		s.window.Now = before.window.Now.Add(time.Hour)
		s.tracker.Recall(orders, report.Timeline{Pool: c.past})
		s.run(4*time.Second, rush)
		s.requireNamed(t, c.want)
	}
}
