package diagnose

import (
	"fmt"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

// The drills prove each cause on real servers. These tests use made-up frames
// for what drills cannot reach cheaply: fleets, hours, restarts and coarse sources.

var (
	epoch  = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	orders = frame.PoolKey{Service: "shop", Pool: "orders"}
)

// load is what one instance's callers do during a frame.
type load struct {
	// use is their demand as a share of the pool, at the usual hold; slowdown multiplies that hold.
	use, slowdown float64
	// refused fails every dial with this code.
	refused frame.ErrorCode
	// dialling keeps every caller waiting while dials come through one at a time.
	dialling bool
}

var (
	usualLoad = load{use: 0.4, slowdown: 1}
	rush      = load{use: 2, slowdown: 1}
	slowed    = load{use: 0.4, slowdown: 6}
)

// story is a service whose instances' frames follow from their load, as if callers were a fluid.
type story struct {
	size    int32
	hold    time.Duration
	step    time.Duration
	window  report.PoolWindow
	tracker Tracker
	// findings is the tracker's last answer, and named every cause that it ever gave.
	findings []report.Finding
	named    []report.Cause
}

func newStory(instances int, size int32, hold, step time.Duration) *story {
	s := &story{size: size, hold: hold, step: step}
	s.window = report.PoolWindow{PoolKey: orders, Now: epoch, WaitBudget: frame.DefaultWaitBudget}
	for i := range instances {
		in := report.InstanceWindow{Presence: report.Presence{Instance: fmt.Sprint("shop-", i+1), Resolution: step}}
		in.Driver, in.Facts = frame.DriverPgx, frame.AllFacts
		s.window.Instances = append(s.window.Instances, in)
	}
	return s
}

// run lets d pass. The first instances get the loads given, and the rest the last of them.
func (s *story) run(d time.Duration, loads ...load) {
	for end := s.window.Now.Add(d); s.window.Now.Before(end); {
		s.window.Now = s.window.Now.Add(s.step)
		for i := range s.window.Instances {
			in := &s.window.Instances[i]
			in.Frames = append(in.Recent(2*time.Minute), s.frame(loads[min(i, len(loads)-1)]))
		}
		s.judge(s.window)
	}
}

func (s *story) judge(pools ...report.PoolWindow) {
	for i := range pools {
		pools[i].Assess()
	}
	s.findings = s.tracker.Update(report.Snapshot{Now: s.window.Now, Pools: pools})
	for _, f := range s.findings {
		if !slices.Contains(s.named, f.Cause) {
			s.named = append(s.named, f.Cause)
		}
	}
}

func (s *story) frame(l load) frame.PoolFrame {
	f := frame.PoolFrame{Period: frame.Period{End: s.window.Now, Span: s.step}, Limit: s.size, Total: frame.Steady(s.size)}
	hold, demand := scale(s.hold, l.slowdown), l.use*l.slowdown
	f.Attempts = int64(l.use * float64(s.size) * s.step.Seconds() / s.hold.Seconds())
	if l.refused != "" {
		f.Total, f.Refused, f.DialsFailed, f.Errors = frame.Gauge{}, f.Attempts, f.Attempts, frame.ErrorCounts{{Code: l.refused, Count: f.Attempts}}
		return f
	}
	if l.dialling {
		f.Total, f.Opening, f.Opened[frame.OpenDemand] = frame.Steady(2), frame.Steady(s.size-2), 1
		f.Waiters, f.Waiting = frame.Steady(s.size), sketchOf(s.step, int64(s.size))
		return f
	}
	active, wait := min(1, demand)*float64(s.size), time.Microsecond
	f.Active = frame.Gauge{Last: int32(active), Min: int32(active), Max: int32(active), Mean: float32(active)}
	f.Acquired = int64(float64(f.Attempts) / max(1, demand))
	if demand > 1 {
		f.Full, f.Waiters, wait = s.step, frame.Steady(5*s.size), time.Second
	}
	f.Released, f.Timeouts = f.Acquired, f.Attempts-f.Acquired
	f.Wait, f.Hold = sketchOf(wait, f.Attempts), sketchOf(hold, f.Released)
	return f
}

func sketchOf(d time.Duration, n int64) frame.Sketch {
	var h frame.Histogram
	h.AddN(d, n)
	return h.Sketch()
}

func shop(instances int) *story {
	s := newStory(instances, 20, 20*time.Millisecond, frame.FrameLength)
	s.run(12*time.Second, usualLoad)
	return s
}
