package diagnose

import (
	"slices"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/budget"
	"github.com/poolwatch/poolwatch/internal/model"
)

// stuck is a scraped pool of 20 that stays at 5 while callers wait. Its sessions are the role
// shop's, the role analyst has 2, and the role that is named has used its limit up.
func stuck(ownRole, fullRole string) *story {
	s := newStory(1, 20, 20*time.Millisecond, model.FrameLength)
	in, db := &s.window.Instances[0], model.Database{Limits: model.ServerLimits{MaxConnections: 100}}
	in.Facts, in.Endpoint.Role = model.AllFacts&^model.FactDialFailures&^model.FactHolders, ownRole
	counts := map[string]int{"shop": 5, "analyst": 2}
	db.Limits.Named = []model.NamedLimit{{Role: fullRole, Limit: counts[fullRole], Sessions: counts[fullRole]}}
	for range 10 * time.Second / s.step {
		s.window.Now = s.window.Now.Add(s.step)
		f := s.frame(rush)
		f.Total, f.Active, f.Full = model.Steady(5), model.Steady(5), 0
		sample := model.DatabaseSample{Period: f.Period}
		for role, n := range counts {
			sample.Sessions = append(sample.Sessions, slices.Repeat([]model.Session{{Role: role, State: model.SessionRunning}}, n)...)
			sample.Counts[model.SessionRunning] += int64(n)
		}
		in.Frames, db.Samples = append(in.Frames, f), append(db.Samples, sample)
		snapshot := model.Snapshot{Now: s.window.Now, Pools: []model.PoolWindow{s.window}, Databases: []model.Database{db}}
		budget.OfFleet(&snapshot, nil)
		s.judge(snapshot.Pools...)
	}
	return s
}

func TestOnlyAPoolsOwnLimitIsItsServerLimit(t *testing.T) {
	for _, own := range []string{"shop", ""} {
		for _, full := range []string{"shop", "analyst"} {
			if s := stuck(own, full); slices.Contains(s.named, model.CauseServerLimit) != (full == "shop") {
				t.Errorf("role %q, with %s at its limit: %v", own, full, s.named)
			}
		}
	}
}
