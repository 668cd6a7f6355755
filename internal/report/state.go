package report

import (
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
)

// State is a pool's health in a word.
type State string

// The states.
const (
	StateOK        State = "ok"
	StateStrained  State = "strained"  // callers are harmed though it is not full, or dials fail
	StateExhausted State = "exhausted" // it is full and callers are harmed
	StateStale     State = "stale"     // its source has gone silent
	StateUnknown   State = "unknown"   // its source cannot tell whether callers are harmed
)

// Rank orders states from fine (0) to worst.
func (s State) Rank() int {
	switch s {
	case StateExhausted:
		return 4
	case StateStrained:
		return 3
	case StateStale:
		return 2
	case StateUnknown:
		return 1
	default:
		return 0
	}
}

// StateOf judges frames of one pool, whose source gives facts, by the worst of them.
func StateOf(frames []frame.PoolFrame, facts frame.Facts, budget time.Duration) State {
	if len(frames) == 0 || !facts.Has(frame.FactConnections) {
		return StateUnknown
	}
	sum := frame.MergePoolFrames(frame.OverTime, frames)
	hurts, wasFull := sum.Harm(budget).Hurts(), false
	for i := range frames {
		if f := &frames[i]; f.IsFull() {
			wasFull = true
			if hurts && f.Harm(budget).Hurts() {
				return StateExhausted
			}
		}
	}
	switch {
	case hurts || sum.DialsFailed > 0:
		return StateStrained
	case wasFull && !facts.Has(frame.FactWaiterAges) && sum.Wait.Count == 0:
		// No wait ended, and this source cannot see those that go on: it may be a stall.
		return StateUnknown
	case sum.Waiters.Last > 0 && !facts.CountsWaits() && !facts.Has(frame.FactWaiterAges):
		// There is a queue that has not stood for long, and this source cannot time it.
		return StateUnknown
	default:
		return StateOK
	}
}

// State judges the instance's last second.
func (w InstanceWindow) State(budget time.Duration) State {
	if w.Stale {
		return StateStale
	}
	return StateOf(w.Recent(stateSpan), w.Facts, budget)
}

// State returns the worst state of the pool's instances.
func (w PoolWindow) State() State {
	worst := StateOK
	for _, instance := range w.Instances {
		if state := instance.State(w.WaitBudget); state.Rank() > worst.Rank() {
			worst = state
		}
	}
	return worst
}

// stateSpan is how far back a pool's state looks, so that it does not flicker.
const stateSpan = time.Second
