package diagnose

import (
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/model"
)

// climbing is a database/sql pool, which tells no holds. After calm, the connections in use
// rise by one in each step, to ten. sessions is how many the server has of those, all idle.
func climbing(calm, step time.Duration, timeouts model.ServerTimeouts, sessions func(inUse int32) int32) *story {
	s := newStory(1, 20, 0, model.FrameLength)
	in, db := &s.window.Instances[0], &model.Database{Timeouts: timeouts}
	in.Driver, in.Facts, s.window.Database = model.DriverSQL, model.FactConnections|model.FactWait, db
	for age := s.step; age <= calm+10*step; age += s.step {
		s.window.Now = epoch.Add(age)
		period, inUse := model.Period{End: s.window.Now, Span: s.step}, int32(max(0, age-calm)/step)
		in.Frames = append(in.Frames, model.PoolFrame{Period: period, Limit: s.size, Total: model.Steady(inUse), Active: model.Steady(inUse)})
		sample := model.DatabaseSample{Period: period}
		for pid := range sessions(inUse) {
			sample.Sessions = append(sample.Sessions, model.Session{PID: uint32(pid + 1), State: model.SessionIdle})
			sample.Counts[model.SessionIdle]++
		}
		db.Samples = append(db.Samples, sample)
		s.judge(s.window)
	}
	return s
}

func oneEach(inUse int32) int32 { return inUse }

var noTimeouts model.ServerTimeouts

func TestARisingFloorOfIdleSessionsIsALeak(t *testing.T) {
	climbing(10*time.Second, time.Second, noTimeouts, oneEach).requireNamed(t, model.CauseLeak)
}

func TestALeakIsFoundAmongOtherInstancesSessions(t *testing.T) {
	climbing(10*time.Second, time.Second, noTimeouts, func(inUse int32) int32 { return 11 + inUse }).requireNamed(t, model.CauseLeak)
}

func TestALeakIsFoundThoughTheServerEndsItsSessions(t *testing.T) {
	for _, timeouts := range []model.ServerTimeouts{{IdleSession: 2 * time.Second}, {IdleInTransaction: 2 * time.Second}} {
		climbing(10*time.Second, time.Second, timeouts, func(inUse int32) int32 { return min(inUse, 2) }).requireNamed(t, model.CauseLeak)
	}
}

func TestAStallInAPoolsFirstSecondsIsNoLeak(t *testing.T) {
	climbing(0, model.FrameLength, noTimeouts, oneEach).requireNamed(t)
}

func TestDialsThatHangAreNoLeak(t *testing.T) {
	for _, timeouts := range []model.ServerTimeouts{noTimeouts, {IdleSession: 8 * time.Hour}} {
		for _, others := range []int32{1, 4, 11} {
			climbing(10*time.Second, time.Second, timeouts, func(int32) int32 { return others }).requireNamed(t)
		}
	}
}
