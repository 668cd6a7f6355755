package frame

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
