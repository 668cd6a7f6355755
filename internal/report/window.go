package report

import (
	"cmp"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
)

// Snapshot is the recent past of everything that the dashboard follows.
type Snapshot struct {
	Now time.Time `json:"now"`
	// Pools are ordered by service, then name; Sales by service.
	Pools     []PoolWindow `json:"pools,omitempty"`
	Sales     []SaleWindow `json:"sales,omitempty"`
	Databases []Database   `json:"databases,omitempty"`
	Targets   []Target     `json:"targets,omitempty"`
	// Budgets are those of the databases and of the poolers, each once.
	Budgets []*Budget `json:"-"`
	// Absent names the pools whose instances the settings count, and that no source has.
	Absent []string `json:"-"`
}

// Pool finds one service's pool.
func (s Snapshot) Pool(key frame.PoolKey) (PoolWindow, bool) {
	for _, w := range s.Pools {
		if w.PoolKey == key {
			return w, true
		}
	}
	return PoolWindow{}, false
}

// Sale finds one service's sale.
func (s Snapshot) Sale(service string) (SaleWindow, bool) {
	for _, w := range s.Sales {
		if w.Service == service {
			return w, true
		}
	}
	return SaleWindow{}, false
}

// DefaultQueueDelay is how long a buyer may wait in the sale's queue, unless set.
const DefaultQueueDelay = 30 * time.Second

// Given is what the operator says of a pool, which no probe can see. Zero is unknown.
type Given struct {
	// PeakRate is the callers a second that the whole service expects.
	PeakRate float64
	// MinInstances is the fewest instances that run.
	MinInstances int
	// IdleCutoff is when a NAT or balancer drops a silent connection.
	IdleCutoff    time.Duration
	CallerTimeout time.Duration
	// Permits is each instance's limit in front of its busy route, where that is no gate that a probe reports.
	Permits int
	// QueueDelay is how long a buyer may wait in the sale's queue.
	QueueDelay time.Duration
	// Knee is a sweep's result for the pool's database.
	Knee *Knee
	// Database is the Alias of its server. Pooler is "database/user", "service/database/user" or "none".
	Database, Pooler string
}

// PoolWindow is the recent past of one service's pool, on all its instances.
type PoolWindow struct {
	frame.PoolKey
	Now time.Time `json:"now"`
	// WaitBudget is the longest wait that does no harm.
	WaitBudget time.Duration `json:"waitBudget"`
	// Expected is the most instances that the operator says run, or 0; Surge is the share on top during a rollout.
	Expected int     `json:"expected,omitempty"`
	Surge    float64 `json:"surge,omitempty"`
	Given    Given   `json:"-"`
	// Revision stays the same from one snapshot to the next while the instances do. It is 0 if that is not known.
	Revision uint64 `json:"-"`
	// Instances are ordered by name; there is at least one. Snapshots share them, so clone them before a change.
	Instances []InstanceWindow `json:"instances"`
	// Departed are those that have left a healthy service. They count only in the past that they served.
	Departed []InstanceWindow `json:"-"`
	// Deploys are those of the last hour, oldest first.
	Deploys []Deploy `json:"deploys,omitempty"`
	// Database is the view of the pool's server, one of the snapshot's; nil without one.
	Database *Database `json:"-"`
	// Pooler is the PgBouncer pool that it connects through, one of the snapshot's; nil without one.
	Pooler *PoolWindow `json:"-"`
	Path   Path        `json:"path,omitzero"`
	// Budgets are those of the snapshot that its connections count against.
	Budgets []*Budget `json:"-"`
}

// InstanceWindow is the recent past of one pool in one process.
type InstanceWindow struct {
	Presence
	frame.PoolFeed
	// Gates are those that name this pool.
	Gates []frame.GateFeed `json:"gates,omitempty"`
	// Faultless is set if it is known that none of its frames has a fault, so that nobody needs to search them for one.
	Faultless bool `json:"-"`
}

// Presence says who reports, how finely, and whether it still does.
type Presence struct {
	Instance string        `json:"instance"`
	Labels   []frame.Label `json:"labels,omitempty"`
	Target   string        `json:"target,omitempty"`
	// Resolution is the usual length of its frames.
	Resolution time.Duration `json:"resolution"`
	// Started is when the process began, if the source tells.
	Started  time.Time `json:"started,omitzero"`
	LastSeen time.Time `json:"lastSeen"`
	Stale    bool      `json:"stale,omitempty"`
	// Behind is set if it is Stale only because its feed's backlog is still being read.
	Behind bool `json:"-"`
	// Left is set in a stored window, on an instance that belongs among the departed.
	Left bool `json:"left,omitempty"`

	TakesControls bool               `json:"takesControls,omitempty"`
	Controls      []frame.ControlAck `json:"controls,omitempty"`
}

// Who returns p itself, for code that takes a pool's instances and a sale's.
func (p Presence) Who() Presence { return p }

// Coarsened reports whether it has a probe whose frames are merged. Its older profiles are then thinned too.
func (w *InstanceWindow) Coarsened() bool {
	return w.Facts.Has(frame.FactProfile) && w.Resolution >= frame.CoarseFrame
}

// Latest returns the newest frame, if there is one.
func (w InstanceWindow) Latest() (frame.PoolFrame, bool) {
	if len(w.Frames) == 0 {
		return frame.PoolFrame{}, false
	}
	return w.Frames[len(w.Frames)-1], true
}

// Recent returns the frames of the last d that the instance reported: at least
// one, however coarse its source, unless it has none.
func (w InstanceWindow) Recent(d time.Duration) []frame.PoolFrame { return lastOf(w.Frames, d) }

// RecentGate sums up the instance's gates over the last d that they reported.
func (w InstanceWindow) RecentGate(d time.Duration) frame.GateFrame {
	gates := make([]frame.GateFrame, len(w.Gates))
	for i, gate := range w.Gates {
		gates[i] = frame.MergeGateFrames(frame.OverTime, lastOf(gate.Frames, d))
	}
	return frame.MergeGateFrames(frame.AcrossInstances, gates)
}

func lastOf[F frame.Framed](frames []F, d time.Duration) []F {
	if len(frames) == 0 {
		return nil
	}
	return frame.After(frames, frames[len(frames)-1].When().End.Add(-d))
}

// Fresh returns the instances that still report. It may share the window's memory.
func (w PoolWindow) Fresh() []InstanceWindow {
	silent := func(in InstanceWindow) bool { return in.Stale || len(in.Frames) == 0 }
	for i := range w.Instances {
		if silent(w.Instances[i]) {
			return slices.DeleteFunc(slices.Clone(w.Instances), silent)
		}
	}
	return slices.Clip(w.Instances)
}

// Served returns the instances and the departed ones. It may share the window's memory.
func (w PoolWindow) Served() []InstanceWindow { return append(slices.Clip(w.Instances), w.Departed...) }

// Unchanged reports whether the instances are known to be as they were at a revision.
func (w PoolWindow) Unchanged(revision uint64) bool { return revision != 0 && w.Revision == revision }

// Faultless reports whether every instance is.
func (w PoolWindow) Faultless() bool {
	for i := range w.Instances {
		if !w.Instances[i].Faultless {
			return false
		}
	}
	return true
}

// Assess gives the frames of a window that was read from storage their harm.
func (w *PoolWindow) Assess() {
	for i := range w.Instances {
		w.Instances[i].Frames = frame.Assessed(w.Instances[i].Frames, cmp.Or(w.WaitBudget, frame.DefaultWaitBudget))
	}
}

// LastEnd is how far any instance has reported.
func (w PoolWindow) LastEnd() (end time.Time) {
	for _, in := range w.Instances {
		latest, _ := in.Latest()
		end = frame.Later(end, latest.End)
	}
	return end
}

// CompleteUntil is how far every fresh instance has reported. Beyond it, their sum would show a dip that is not there.
func (w PoolWindow) CompleteUntil() (end time.Time) {
	for _, in := range w.Fresh() {
		latest, _ := in.Latest()
		end = frame.Earlier(end, latest.End)
	}
	return end
}

// LastCompleteStep is the end of the last step that every fresh instance has a frame in, if there is one.
// Metrics pages are read a moment apart, so their frames of one step do not end together.
func (w PoolWindow) LastCompleteStep() time.Time {
	last, step := frame.Period{End: w.CompleteUntil()}, w.Step()
	if last.End.IsZero() {
		return last.End
	}
	return time.Unix(0, (last.Slot(step)+1)*int64(step))
}

// Step is the length of the coarsest instance's frames.
func (w PoolWindow) Step() time.Duration {
	step := frame.FrameLength
	for i := range w.Instances {
		step = max(step, w.Instances[i].Resolution)
	}
	return step
}

// GateNames returns those of all instances, in order.
func (w PoolWindow) GateNames() []string {
	var names []string
	for _, in := range w.Instances {
		for _, gate := range in.Gates {
			names = append(names, gate.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Driver returns the pool's kind.
func (w PoolWindow) Driver() frame.Driver { return w.Instances[0].Driver }

// Facts returns what every instance can tell.
func (w PoolWindow) Facts() frame.Facts {
	facts := frame.AllFacts
	for i := range w.Instances {
		facts &= w.Instances[i].Facts
	}
	return facts
}

// Summary sums up the last d of the instances that still report.
func (w PoolWindow) Summary(d time.Duration) frame.PoolFrame {
	var frames []frame.PoolFrame
	for _, instance := range w.Fresh() {
		// A reading that came a little early must not add a frame to one instance, or the sum's rates would fall.
		early := min(d, instance.Resolution) / 4
		frames = append(frames, frame.MergePoolFrames(frame.OverTime, instance.Recent(d-early)))
	}
	return frame.MergePoolFrames(frame.AcrossInstances, frames)
}

// GateSummary sums up the last d of the gates of the instances that still report.
func (w PoolWindow) GateSummary(d time.Duration) frame.GateFrame {
	var frames []frame.GateFrame
	for _, instance := range w.Fresh() {
		frames = append(frames, instance.RecentGate(d))
	}
	return frame.MergeGateFrames(frame.AcrossInstances, frames)
}
