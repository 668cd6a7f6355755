package alerts

import (
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/report"
)

// After a restart, harm that goes on shows again only after some readings of its source.
const (
	readingsToJudge  = 4
	leastTimeToJudge = 5 * time.Second
)

// source is where the news of an alert's subject comes from.
type source struct {
	Targets []string `json:"targets,omitempty"`
	// Resolution is that of the coarsest.
	Resolution time.Duration `json:"resolution,omitempty"`
}

// sourceOf returns that of the instances which are harmed, or of all if the trouble names none.
func sourceOf[I interface{ Who() report.Presence }](instances []I, harmed []string) (s source) {
	for _, instance := range instances {
		if in := instance.Who(); len(harmed) == 0 || slices.Contains(harmed, in.Instance) {
			s.Resolution = max(s.Resolution, in.Resolution)
			if !slices.Contains(s.Targets, in.Target) {
				s.Targets = append(s.Targets, in.Target)
			}
		}
	}
	return s
}

// awaitRestored keeps each alert of an earlier run firing until its source has
// been read for long enough to judge it. Resolved sooner, it would page again.
func (e *Evaluator) awaitRestored(sources []report.Target) {
	unanswered := map[string]report.Target{}
	for _, t := range sources {
		if t.LastSeen.IsZero() {
			unanswered[t.Name] = t
		}
	}
	for _, ep := range e.episodes {
		if !ep.alert.Restored {
			continue
		}
		waits := ep.judgedBy.IsZero()
		for _, name := range ep.source.Targets {
			t, silent := unanswered[name]
			waits, ep.heard = waits || silent, ep.heard && !t.Down
		}
		if waits {
			ep.judgedBy = e.now.Add(max(leastTimeToJudge, readingsToJudge*ep.source.Resolution))
		}
	}
}
