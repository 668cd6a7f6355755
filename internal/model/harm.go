package model

import "time"

const (
	// DefaultWaitBudget is the longest wait that does no harm, unless set.
	DefaultWaitBudget = 100 * time.Millisecond
	// HarmShare is the share of callers that must be harmed for it to count.
	HarmShare = 0.01
	// fullShare is how much of a frame a pool must spend full to be called so.
	// Under exhaustion each hand-over leaves a connection idle for an instant.
	fullShare = 0.25
	// fullSpell is enough however long the frame is: a burst fills only a fifth of a 15 s scrape.
	fullSpell = 2 * time.Second
	// stateSpan is how far back a pool's state looks, so that it does not flicker.
	stateSpan = time.Second
)

// Harm is how a pool's callers fared.
type Harm struct {
	// Callers counts those whose wait ended, and those still waiting at the end.
	Callers int64
	// Harmed counts those who waited past the budget, gave up or were refused.
	Harmed int64
}

// Share returns the harmed callers' share of all.
func (h Harm) Share() float64 {
	if h.Callers == 0 {
		return 0
	}
	return float64(h.Harmed) / float64(h.Callers)
}

// Hurts reports whether more than HarmShare of the callers were harmed.
func (h Harm) Hurts() bool { return h.Share() > HarmShare }

// Harm counts the frame's harmed callers. A caller who gave up after a long
// wait is in both Wait and Timeouts, so the larger of the two counts stands.
func (f PoolFrame) Harm(budget time.Duration) Harm {
	harmed := max(f.Wait.Above(budget), likelyAbove(f.Wait, budget), f.Timeouts+f.Refused) + f.Waiting.Above(budget)
	callers := max(f.Wait.Count, f.Acquired+f.Timeouts+f.Refused) + f.Waiting.Count
	return Harm{Callers: callers, Harmed: harmed}
}

// likelyAbove counts the long waits where only their sum and maximum are known.
// A queue's waits have a long tail: once their mean is a quarter of the budget,
// more than HarmShare are past it. So the others are taken to have that mean at most.
func likelyAbove(waits Sketch, budget time.Duration) int64 {
	if len(waits.Bins) > 0 || waits.Max <= budget {
		return 0
	}
	return waits.fewestAbove(budget / 4)
}

// IsFull reports whether the pool spent much of the frame with nothing to give.
func (f PoolFrame) IsFull() bool {
	return f.Span > 0 && float64(f.Full) >= min(fullShare*float64(f.Span), float64(fullSpell))
}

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
func StateOf(frames []PoolFrame, facts Facts, budget time.Duration) State {
	if len(frames) == 0 || !facts.Has(FactConnections) {
		return StateUnknown
	}
	sum := MergePoolFrames(OverTime, frames)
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
	case wasFull && !facts.Has(FactWaiterAges) && sum.Wait.Count == 0:
		// No wait ended, and this source cannot see those that go on: it may be a stall.
		return StateUnknown
	case sum.Waiters.Last > 0 && !facts.CountsWaits() && !facts.Has(FactWaiterAges):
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
