package report

import (
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
)

func TestAViewThatCannotSeeIsATargetWithAProblem(t *testing.T) {
	now := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	seen := func(ago time.Duration) []DatabaseSample {
		return []DatabaseSample{{Period: frame.Period{End: now.Add(-ago)}}}
	}
	for _, c := range []struct {
		name          string
		view          Database
		problem, down bool
	}{
		{"in sight", Database{Samples: seen(time.Second)}, false, false},
		{"back after an outage", Database{Samples: seen(0), Failed: now.Add(-time.Second)}, false, false},
		{"not connected yet", Database{}, true, false},
		{"a refused login", Database{Problem: "refused", Failed: now}, true, true},
		{"one failed look", Database{Samples: seen(time.Second), Problem: "reset", Failed: now}, true, false},
		{"stopped", Database{Samples: seen(3 * time.Second), Problem: "refused", Failed: now}, true, true},
		{"a look that is overdue", Database{Samples: seen(6 * time.Second)}, true, false},
		{"a look that hangs", Database{Samples: seen(11 * time.Second)}, true, true},
		{"blind to other roles", Database{Samples: seen(0), Restricted: true}, true, false},
	} {
		target := Snapshot{Now: now, Databases: []Database{c.view}}.Sources()[0]
		sample, _ := c.view.Latest()
		if (target.Problem != "") != c.problem || target.Down != c.down {
			t.Errorf("%s: problem %q, down %v", c.name, target.Problem, target.Down)
		}
		if target.Kind != TargetDatabase || target.Interval <= 0 || !target.LastSeen.Equal(sample.End) {
			t.Errorf("%s: %+v", c.name, target)
		}
	}
}
