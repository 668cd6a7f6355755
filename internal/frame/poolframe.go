package frame

import (
	"slices"
	"strings"
	"time"
)

// PoolFrame is what happened in one pool during one period. The pool's Facts
// say which fields its source fills.
type PoolFrame struct {
	Period
	// Lag is how late the frame was cut: a long one means that the process was paused or starved.
	Lag time.Duration `json:"lag,omitempty"`
	// Limit is the pool's maximum during the frame; 0 if it has none or none is known.
	Limit int32 `json:"limit,omitempty"`

	// Total is Idle plus Active; Opening comes on top.
	Total   Gauge `json:"total,omitzero"`
	Idle    Gauge `json:"idle,omitzero"`
	Active  Gauge `json:"active,omitzero"`
	Opening Gauge `json:"opening,omitzero"`
	Waiters Gauge `json:"waiters,omitzero"`
	// Full is the time during which nothing was idle and the pool could not grow.
	Full         time.Duration `json:"full,omitempty"`
	OldestHolder time.Duration `json:"oldestHolder,omitempty"`

	// Attempts counts callers as they arrive. Each ends as Acquired, as one of
	// Timeouts (its context ended) or as Refused (its dial failed).
	Attempts int64 `json:"attempts,omitempty"`
	Acquired int64 `json:"acquired,omitempty"`
	Timeouts int64 `json:"timeouts,omitempty"`
	Refused  int64 `json:"refused,omitempty"`
	Released int64 `json:"released,omitempty"`
	// TimeoutsBehindGate is the part of Timeouts whose callers held a permit.
	TimeoutsBehindGate int64 `json:"timeoutsBehindGate,omitempty"`

	Opened      OpenCounts  `json:"opened,omitzero"`
	Closed      CloseCounts `json:"closed,omitzero"`
	DialsFailed int64       `json:"dialsFailed,omitempty"`
	// Errors counts the codes of failed dials and of the server's errors.
	Errors ErrorCounts `json:"errors,omitempty"`

	// Wait has every wait that ended, whether with a connection or without.
	Wait Sketch `json:"wait,omitzero"`
	// DialWait has the part spent on a dial, for each wait that had one;
	// QueueWait has the rest of every wait.
	QueueWait Sketch `json:"queueWait,omitzero"`
	DialWait  Sketch `json:"dialWait,omitzero"`
	// Waiting has the ages of the waits still going on at the period's end.
	Waiting Sketch `json:"waiting,omitzero"`
	Hold    Sketch `json:"hold,omitzero"`
	Dial    Sketch `json:"dial,omitzero"`

	// Harm is no part of the feed or of a file: whoever reads those assesses the frames.
	Harm Harm `json:"-"`
}

// MergePoolFrames returns one frame that stands for all of frames.
func MergePoolFrames(axis Axis, frames []PoolFrame) PoolFrame {
	if len(frames) == 1 {
		return frames[0]
	}
	var sum PoolFrame
	for i := range frames {
		sum.add(axis, &frames[i])
	}
	if axis == AcrossInstances {
		sum.Waiting = mergeSketch(frames, func(f *PoolFrame) Sketch { return f.Waiting })
	}
	sum.Wait = mergeSketch(frames, func(f *PoolFrame) Sketch { return f.Wait })
	sum.QueueWait = mergeSketch(frames, func(f *PoolFrame) Sketch { return f.QueueWait })
	sum.DialWait = mergeSketch(frames, func(f *PoolFrame) Sketch { return f.DialWait })
	sum.Hold = mergeSketch(frames, func(f *PoolFrame) Sketch { return f.Hold })
	sum.Dial = mergeSketch(frames, func(f *PoolFrame) Sketch { return f.Dial })
	return sum
}

func (f *PoolFrame) add(axis Axis, next *PoolFrame) {
	m := f.join(axis, next.Period)
	m.level(&f.Limit, next.Limit)
	m.gauge(&f.Total, next.Total)
	m.gauge(&f.Idle, next.Idle)
	m.gauge(&f.Active, next.Active)
	m.gauge(&f.Opening, next.Opening)
	m.gauge(&f.Waiters, next.Waiters)
	m.spell(&f.Full, next.Full)
	f.Lag = max(f.Lag, next.Lag)
	f.OldestHolder = max(f.OldestHolder, next.OldestHolder)
	f.Attempts += next.Attempts
	f.Acquired += next.Acquired
	f.Timeouts += next.Timeouts
	f.Refused += next.Refused
	f.Released += next.Released
	f.TimeoutsBehindGate += next.TimeoutsBehindGate
	f.Opened.Add(next.Opened)
	f.Closed.Add(next.Closed)
	f.DialsFailed += next.DialsFailed
	for _, e := range next.Errors {
		f.Errors = f.Errors.With(e.Code, e.Count)
	}
	f.Waiting = next.Waiting
	f.Harm.add(axis, next.Harm)
}

func (f *PoolFrame) levels(p Period) PoolFrame {
	return PoolFrame{
		Period: p, Limit: f.Limit, Total: f.Total, Idle: f.Idle, Active: f.Active, Opening: f.Opening, Waiters: f.Waiters,
		Harm: Harm{Budget: f.Harm.Budget},
	}
}

// WaitQuantile is a quantile of wait that counts the waits still going on, so
// that a stall in which no wait ends does not read as no wait.
func (f PoolFrame) WaitQuantile(q float64) time.Duration {
	return MergeSketches(f.Wait, f.Waiting).Quantile(q)
}

// PoolTotals are a pool's counters since it started.
type PoolTotals struct {
	Attempts    int64       `json:"attempts,omitempty"`
	Timeouts    int64       `json:"timeouts,omitempty"`
	DialsFailed int64       `json:"dialsFailed,omitempty"`
	Opened      OpenCounts  `json:"opened,omitzero"`
	Closed      CloseCounts `json:"closed,omitzero"`
}

// Add counts one more frame.
func (t *PoolTotals) Add(f PoolFrame) {
	t.Attempts += f.Attempts
	t.Timeouts += f.Timeouts
	t.DialsFailed += f.DialsFailed
	t.Opened.Add(f.Opened)
	t.Closed.Add(f.Closed)
}

// ErrorCode is a SQLSTATE, or one of the codes below for failures that have none.
type ErrorCode string

// The codes that poolwatch reasons about.
const (
	CodeTooManyConnections ErrorCode = "53300"
	CodeIdleSessionTimeout ErrorCode = "57P05"
	CodeTerminated         ErrorCode = "57P01"
	CodeReadOnly           ErrorCode = "25006"
	CodeLoginRefused       ErrorCode = "28000"
	CodeNetwork            ErrorCode = "network" // refused, reset or not resolved
	CodeDialTimeout        ErrorCode = "timeout"
	CodeOther              ErrorCode = "other"
)

// LoginClass begins the SQLSTATE of a wrong password, role or host.
const LoginClass = "28"

// RefusesLogin reports whether the code is of LoginClass.
func (c ErrorCode) RefusesLogin() bool { return strings.HasPrefix(string(c), LoginClass) }

// EndsSession reports whether the server closes the connection after this error.
func (c ErrorCode) EndsSession() bool {
	const idleInTransactionTimeout, mysqlKilled = "25P03", "70100"
	return strings.HasPrefix(string(c), "57P") || strings.HasPrefix(string(c), "08") || c == idleInTransactionTimeout || c == mysqlKilled
}

// MaxErrorCodes bounds a frame's codes; further ones count as CodeOther.
const MaxErrorCodes = 8

// ErrorCount is how often one code was seen.
type ErrorCount struct {
	Code  ErrorCode `json:"code"`
	Count int64     `json:"n"`
}

// ErrorCounts counts errors by code.
type ErrorCounts []ErrorCount

// With adds n to code's count, in place, and returns the counts as append does.
func (e ErrorCounts) With(code ErrorCode, n int64) ErrorCounts {
	if i := slices.IndexFunc(e, func(c ErrorCount) bool { return c.Code == code }); i >= 0 {
		e[i].Count += n
		return e
	}
	if len(e) >= MaxErrorCodes && code != CodeOther {
		return e.With(CodeOther, n)
	}
	return append(e, ErrorCount{Code: code, Count: n})
}

// Of returns code's count.
func (e ErrorCounts) Of(code ErrorCode) int64 {
	for _, c := range e {
		if c.Code == code {
			return c.Count
		}
	}
	return 0
}
