package frame

import (
	"cmp"
	"time"
)

// GateStatus is a gate's settings now.
type GateStatus struct {
	Name string `json:"name"`
	// Pool is the pool that the gate protects, if it named one.
	Pool string `json:"pool,omitempty"`
	// Permits is the limit in force. Own is the service's own setting, which a control
	// overrides, and which is only the ceiling if the gate is Adaptive. A feed may leave it out.
	Permits  int           `json:"permits"`
	Own      int           `json:"own,omitempty"`
	Adaptive bool          `json:"adaptive,omitempty"`
	MaxWait  time.Duration `json:"maxWait"`
	MaxQueue int           `json:"maxQueue"`
	// Paths are those of the pool's profile that were seen to hold its permits, MaxProfilePaths at most.
	Paths []ID `json:"paths,omitempty"`
}

// Setting returns the permits that the service's own code gives the gate.
func (s GateStatus) Setting() int { return cmp.Or(s.Own, s.Permits) }

// GateFrame is what happened at one gate during one period.
type GateFrame struct {
	Period
	Permits int32 `json:"permits,omitempty"`
	InUse   Gauge `json:"inUse,omitzero"`
	Waiters Gauge `json:"waiters,omitzero"`

	// Attempts counts callers as they arrive. Each ends as one of the next four.
	Attempts  int64 `json:"attempts,omitempty"`
	Admitted  int64 `json:"admitted,omitempty"`
	QueueFull int64 `json:"queueFull,omitempty"`
	TimedOut  int64 `json:"timedOut,omitempty"`
	Cancelled int64 `json:"cancelled,omitempty"`

	Wait Sketch `json:"wait,omitzero"`
	Hold Sketch `json:"hold,omitzero"`
}

// Rejected counts the callers that the gate turned away.
func (f GateFrame) Rejected() int64 { return f.QueueFull + f.TimedOut }

// MergeGateFrames returns one frame that stands for all of frames.
func MergeGateFrames(axis Axis, frames []GateFrame) GateFrame {
	if len(frames) == 1 {
		return frames[0]
	}
	var sum GateFrame
	for i := range frames {
		next := &frames[i]
		m := sum.join(axis, next.Period)
		m.level(&sum.Permits, next.Permits)
		m.gauge(&sum.InUse, next.InUse)
		m.gauge(&sum.Waiters, next.Waiters)
		sum.Attempts += next.Attempts
		sum.Admitted += next.Admitted
		sum.QueueFull += next.QueueFull
		sum.TimedOut += next.TimedOut
		sum.Cancelled += next.Cancelled
	}
	sum.Wait = mergeSketch(frames, func(f *GateFrame) Sketch { return f.Wait })
	sum.Hold = mergeSketch(frames, func(f *GateFrame) Sketch { return f.Hold })
	return sum
}

func (f *GateFrame) levels(p Period) GateFrame {
	return GateFrame{Period: p, Permits: f.Permits, InUse: f.InUse, Waiters: f.Waiters}
}

// GatedShare of a pool is for gated callers; the rest is the back office's.
const GatedShare = 0.8
