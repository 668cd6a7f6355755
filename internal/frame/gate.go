package frame

import "time"

// GateStatus is a gate's settings now.
type GateStatus struct {
	Name string `json:"name"`
	// Pool is the pool that the gate protects, if it named one.
	Pool     string        `json:"pool,omitempty"`
	Permits  int           `json:"permits"`
	MaxWait  time.Duration `json:"maxWait"`
	MaxQueue int           `json:"maxQueue"`
}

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

// GatedShare of a pool is for gated callers; the rest is the back office's.
const GatedShare = 0.8
