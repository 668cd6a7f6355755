package diagnose

import (
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

// climbing is a database/sql pool, which tells no holds. After calm, the connections in use
// rise by one in each step, to ten. sessions is how many the server has of those, all idle.
func climbing(calm, step time.Duration, timeouts report.ServerTimeouts, sessions func(inUse int32) int32) *story {
	s := newStory(1, 20, 0, frame.FrameLength)
	in, db := &s.window.Instances[0], &report.Database{Timeouts: timeouts}
	in.Driver, in.Facts, s.window.Database = frame.DriverSQL, frame.FactConnections|frame.FactWait, db
	for age := s.step; age <= calm+10*step; age += s.step {
		s.window.Now = epoch.Add(age)
		period, inUse := frame.Period{End: s.window.Now, Span: s.step}, int32(max(0, age-calm)/step)
		in.Frames = append(in.Frames, frame.PoolFrame{Period: period, Limit: s.size, Total: frame.Steady(inUse), Active: frame.Steady(inUse)})
		sample := report.DatabaseSample{Period: period}
		for pid := range sessions(inUse) {
			sample.Sessions = append(sample.Sessions, report.Session{PID: uint32(pid + 1), State: report.SessionIdle})
			sample.Counts[report.SessionIdle]++
		}
		db.Samples = append(db.Samples, sample)
		s.judge(s.window)
	}
	return s
}

func oneEach(inUse int32) int32 { return inUse }

var noTimeouts report.ServerTimeouts

func TestARisingFloorOfIdleSessionsIsALeak(t *testing.T) {
	climbing(10*time.Second, time.Second, noTimeouts, oneEach).requireNamed(t, Leak)
}

func TestALeakIsFoundAmongOtherInstancesSessions(t *testing.T) {
	climbing(10*time.Second, time.Second, noTimeouts, func(inUse int32) int32 { return 11 + inUse }).requireNamed(t, Leak)
}

func TestALeakIsFoundThoughTheServerEndsItsSessions(t *testing.T) {
	for _, timeouts := range []report.ServerTimeouts{{IdleSession: 2 * time.Second}, {IdleInTransaction: 2 * time.Second}} {
		climbing(10*time.Second, time.Second, timeouts, func(inUse int32) int32 { return min(inUse, 2) }).requireNamed(t, Leak)
	}
}

func TestAStallInAPoolsFirstSecondsIsNoLeak(t *testing.T) {
	climbing(0, frame.FrameLength, noTimeouts, oneEach).requireNamed(t)
}

func TestDialsThatHangAreNoLeak(t *testing.T) {
	for _, timeouts := range []report.ServerTimeouts{noTimeouts, {IdleSession: 8 * time.Hour}} {
		for _, others := range []int32{1, 4, 11} {
			climbing(10*time.Second, time.Second, timeouts, func(int32) int32 { return others }).requireNamed(t)
		}
	}
}
