package diagnose

import (
	"slices"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/judge/budget"
	"github.com/poolwatch/poolwatch/internal/report"
)

// stuck is a scraped pool of 20 that stays at 5 while callers wait. Its sessions are the role
// shop's, the role analyst has 2, and the role that is named has used its limit up.
func stuck(ownRole, fullRole string) *story {
	s := newStory(1, 20, 20*time.Millisecond, frame.FrameLength)
	in, db := &s.window.Instances[0], report.Database{Limits: report.ServerLimits{MaxConnections: 100}}
	in.Facts, in.Endpoint.Role = frame.AllFacts&^frame.FactDialFailures&^frame.FactHolders, ownRole
	counts := map[string]int{"shop": 5, "analyst": 2}
	db.Limits.Named = []report.NamedLimit{{Role: fullRole, Limit: counts[fullRole], Sessions: counts[fullRole]}}
	for range 10 * time.Second / s.step {
		s.window.Now = s.window.Now.Add(s.step)
		f := s.frame(rush)
		f.Total, f.Active, f.Full = frame.Steady(5), frame.Steady(5), 0
		sample := report.DatabaseSample{Period: f.Period}
		for role, n := range counts {
			sample.Sessions = append(sample.Sessions, slices.Repeat([]report.Session{{Role: role, State: report.SessionRunning}}, n)...)
			sample.Counts[report.SessionRunning] += int64(n)
		}
		in.Frames, db.Samples = append(in.Frames, f), append(db.Samples, sample)
		snapshot := report.Snapshot{Now: s.window.Now, Pools: []report.PoolWindow{s.window}, Databases: []report.Database{db}}
		budget.OfFleet(&snapshot)
		s.judge(snapshot.Pools...)
	}
	return s
}

func TestOnlyAPoolsOwnLimitIsItsServerLimit(t *testing.T) {
	for _, own := range []string{"shop", ""} {
		for _, full := range []string{"shop", "analyst"} {
			if s := stuck(own, full); slices.Contains(s.named, ServerLimit) != (full == "shop") {
				t.Errorf("role %q, with %s at its limit: %v", own, full, s.named)
			}
		}
	}
}
