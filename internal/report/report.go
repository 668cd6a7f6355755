package report

import (
	"slices"

	"github.com/poolwatch/poolwatch/internal/frame"
)

// Report is one evaluation's result: what is known, whether it hurts, why, and what to set.
type Report struct {
	Snapshot
	// Findings has the active ones, root cause first, then those of the last hour.
	Findings []Finding `json:"findings,omitempty"`
	Advice   []Advice  `json:"advice,omitempty"`
	// Alerts has the firing, the pending and the recently resolved, in that order.
	Alerts   []Alert         `json:"alerts,omitempty"`
	Verdicts Verdicts        `json:"-"`
	Controls []ControlStatus `json:"-"`
	// Warnings are the dashboard's own troubles, for the top of every page.
	Warnings []string `json:"-"`
}

// ByPool groups findings, advice or alerts by their pool, in their order. It may share the items' memory.
func ByPool[T interface{ Key() frame.PoolKey }](items []T) map[frame.PoolKey][]T {
	groups := make(map[frame.PoolKey][]T, len(items))
	for i := range items {
		key := items[i].Key()
		if group := groups[key]; group != nil {
			groups[key] = append(group, items[i])
		} else {
			groups[key] = items[i : i+1 : i+1]
		}
	}
	return groups
}

// AdviceOn returns the advice on one pool, which may be empty. The report may be nil.
func (r *Report) AdviceOn(pool frame.PoolKey) Advice {
	if r != nil {
		if i := slices.IndexFunc(r.Advice, func(a Advice) bool { return a.PoolKey == pool }); i >= 0 {
			return r.Advice[i]
		}
	}
	return Advice{PoolKey: pool}
}

// ControlStatus is a control with how far it has reached.
type ControlStatus struct {
	frame.Control
	// Undoing is set once it has been undone. Instances then has those that still hold it.
	Undoing   bool
	Instances []ControlReach
}

// ControlReach says whether one instance took a control, and if not, why.
type ControlReach struct {
	Instance string
	Taken    bool
	Problem  string
}

// Drill is a workload that brings one cause about, or one way to run the sale.
type Drill struct {
	Name string
	// About says what it does, in a sentence.
	About string
}

// DrillRun is the drill that is running, or the last one that did.
type DrillRun struct {
	Drill
	// Pool is where to watch it.
	Pool frame.PoolKey
	// Phase says what is happening now; Progress runs from 0 to 1.
	Phase    string
	Progress float64
	// Span is when it ran. Its To is zero until it is over.
	Span Range
	// Automatic is set while the demo picks the runs itself.
	Automatic bool
	Problem   string
}
