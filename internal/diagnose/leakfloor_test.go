package diagnose

import (
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/model"
)

// climbing is a database/sql pool, which tells no holds. After calm, the connections in use
// rise by one in each step, to ten. sessions is how many the server has of those, all idle.
func climbing(calm, step time.Duration, sessions func(inUse int32) int32) *story {
	s := newStory(1, 20, 0, model.FrameLength)
	in, db := &s.window.Instances[0], &model.Database{}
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

func TestARisingFloorOfIdleSessionsIsALeak(t *testing.T) {
	climbing(10*time.Second, time.Second, oneEach).requireNamed(t, model.CauseLeak)
}

func TestAStallInAPoolsFirstSecondsIsNoLeak(t *testing.T) {
	climbing(0, model.FrameLength, oneEach).requireNamed(t)
}

func TestDialsThatHangAreNoLeak(t *testing.T) {
	climbing(10*time.Second, time.Second, func(int32) int32 { return 1 }).requireNamed(t)
}
