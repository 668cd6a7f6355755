package report

import (
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
)

// Incident is one episode of harm on one service's pool or, if it has a name, a
// range that an operator chose to keep.
type Incident struct {
	ID string `json:"id"`
	frame.PoolKey
	Name string `json:"name,omitempty"`
	// Cause and Summary are those of its root finding.
	Cause   Cause     `json:"cause,omitempty"`
	Summary string    `json:"summary,omitempty"`
	Since   time.Time `json:"since"`
	// Until is unknown while the harm goes on.
	Until  frame.Maybe[time.Time] `json:"until"`
	Impact Impact                 `json:"toll"`
	// Evidence is set on the one that the pool's advice is drawn from.
	Evidence bool `json:"-"`
}

// Impact is what an episode cost a pool's callers.
type Impact struct {
	Callers int64 `json:"callers"`
	// Harmed counts those who waited past the budget, gave up or were refused.
	Harmed   int64 `json:"harmed"`
	Timeouts int64 `json:"timeouts"`
	// Rejected counts those whom a gate turned away.
	Rejected    int64         `json:"rejected"`
	PeakWaiters int32         `json:"peakWaiters"`
	LongestWait time.Duration `json:"longestWait"`
	// LongestQueue is how long a queue stood, where the source cannot tell its callers apart.
	LongestQueue time.Duration `json:"longestQueue,omitempty"`
}

// KnowsLongestWait is false if a queue outlasted every wait that was timed. One caller may have stood in it throughout, or none.
func (t Impact) KnowsLongestWait() bool { return t.Counted() && t.LongestWait >= t.LongestQueue }

// Counted is false for a queue in which no wait was seen to end. Its zeros then do not mean that nobody was harmed.
func (t Impact) Counted() bool { return t.Callers > 0 || t.PeakWaiters == 0 }

// Seen returns the impact with the callers who were still in the queue when the counting stopped, who are at least its peak.
func (t Impact) Seen() Impact {
	if t.Counted() {
		t.Callers = max(t.Callers, int64(t.PeakWaiters))
	}
	return t
}

// ImpactOf counts a whole range.
func ImpactOf(timeline Timeline) (t Impact) {
	t.Add(timeline)
	return t.WithQueue(timeline)
}

// WithQueue adds those who still wait at the timeline's end. Without them a stall would read as few harmed among many waiting.
func (t Impact) WithQueue(timeline Timeline) Impact {
	if n := len(timeline.Pool); n > 0 && timeline.Facts.Has(frame.FactWaiterAges) {
		t.Callers += timeline.Pool[n-1].Harm.Waiting
		t.Harmed += timeline.Pool[n-1].Harm.Overdue
	}
	return t
}

// Add counts the timeline's frames. Waits count once they have ended, so that none counts twice.
func (t *Impact) Add(timeline Timeline) {
	for _, f := range timeline.Pool {
		t.PeakWaiters = max(t.PeakWaiters, f.Waiters.Max)
		if !timeline.Facts.Has(frame.FactWaiterAges) {
			t.LongestQueue, f.Waiting = max(t.LongestQueue, f.Waiting.Max), frame.Sketch{}
		}
		t.LongestWait = max(t.LongestWait, f.LongestWait())
		t.Callers += f.Harm.Ended
		t.Harmed += f.Harm.Late
		t.Timeouts += f.Timeouts
	}
	for _, f := range timeline.Gate {
		t.Rejected += f.Rejected()
	}
}

// Recording is an incident with everything that was known about it.
type Recording struct {
	Incident Incident `json:"incident"`
	// Range is what the report's frames cover.
	Range Range `json:"range"`
	// Report has one pool. Its time, holders, sessions and findings are those of the worst
	// moment; its frames run on past that, and its advice is drawn from them alone.
	Report Report `json:"report"`
}

// AtWorst returns the report as it stood at the worst moment, without the frames that followed.
func (r Recording) AtWorst() *Report {
	report := r.Report
	report.Snapshot = report.Within(Range{To: report.Now})
	for i, w := range r.Report.Pools {
		for j, in := range w.Instances {
			// A gate that came later, perhaps as the cure, was not there to set.
			cameLater := func(kept frame.GateFeed) bool {
				return len(kept.Frames) == 0 && slices.ContainsFunc(in.Gates, func(g frame.GateFeed) bool { return g.Name == kept.Name && len(g.Frames) > 0 })
			}
			then := &report.Pools[i].Instances[j]
			then.Gates = slices.DeleteFunc(then.Gates, cameLater)
		}
	}
	return &report
}

// Within returns the snapshot with only the frames, samples and events of r, and no departed instances.
func (s Snapshot) Within(r Range) Snapshot {
	s.Databases = slices.Clone(s.Databases)
	for i := range s.Databases {
		s.Databases[i].Samples = frame.Between(s.Databases[i].Samples, r.From, r.To)
	}
	s.Pools = slices.Clone(s.Pools)
	for i := range s.Pools {
		w := &s.Pools[i]
		w.Instances, w.Departed = slices.Clone(w.Instances), nil
		for j := range w.Instances {
			w.Instances[j].keep(r)
		}
		for j := range s.Databases {
			if w.Database != nil && w.Database.Name() == s.Databases[j].Name() {
				w.Database = &s.Databases[j]
			}
		}
	}
	s.Sales = slices.Clone(s.Sales)
	for i := range s.Sales {
		w := &s.Sales[i]
		w.Instances, w.Departed = slices.Clone(w.Instances), nil
		for j := range w.Instances {
			in := &w.Instances[j]
			in.Frames, in.Events = frame.Between(in.Frames, r.From, r.To), eventsWithin(in.Events, r)
		}
	}
	return s
}

func (w *InstanceWindow) keep(r Range) {
	w.Frames, w.Events = frame.Between(w.Frames, r.From, r.To), eventsWithin(w.Events, r)
	w.Profiles = frame.Between(w.Profiles, r.From, r.To)
	w.Gates = slices.Clone(w.Gates)
	for i := range w.Gates {
		gate := &w.Gates[i]
		gate.Frames, gate.Events = frame.Between(gate.Frames, r.From, r.To), eventsWithin(gate.Events, r)
	}
}

func eventsWithin(events []frame.Event, r Range) []frame.Event {
	var kept []frame.Event
	for _, event := range events {
		if r.Holds(event.At) {
			kept = append(kept, event)
		}
	}
	return kept
}
