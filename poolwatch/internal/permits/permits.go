// Package permits remembers which goroutines hold a permit for a pool, so that
// the pool's probe can tell a timeout behind the gate from one beside it.
//
// Nothing else links the two calls: a gate returns no context, and contexts
// such as Background are shared with callers that hold no permit.
package permits

import (
	"bytes"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
)

// calmEntries is how many permits a frame records while the pool is well.
// Naming a goroutine takes microseconds; this keeps that near 1% of a core.
const calmEntries = 256

// Entry is one recorded permit. The zero Entry stands for one that was not.
type Entry uint64

// Holders is one pool's record. It can miss a permit, and never invents one.
type Holders struct {
	entered  atomic.Int64
	strained atomic.Bool

	mu     sync.Mutex
	counts map[Entry]int
}

// New returns an empty Holders.
func New() *Holders { return &Holders{counts: map[Entry]int{}} }

// NextFrame renews the allowance. While the pool is strained there is no limit.
func (h *Holders) NextFrame(strained bool) {
	h.entered.Store(0)
	h.strained.Store(strained)
}

// Enter records that the calling goroutine took a permit.
func (h *Holders) Enter() Entry {
	entered := h.entered.Add(1)
	if entered > calmEntries && !h.strained.Load() {
		return 0
	}
	e := goroutine()
	if e != 0 {
		h.mu.Lock()
		h.counts[e]++
		h.mu.Unlock()
	}
	return e
}

// Leave records that a permit was released, by whichever goroutine.
func (h *Holders) Leave(e Entry) {
	if e == 0 {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.counts[e]--
	if h.counts[e] == 0 {
		delete(h.counts, e)
	}
}

// Holds reports whether the calling goroutine took a permit that is still out.
func (h *Holders) Holds() bool {
	h.mu.Lock()
	empty := len(h.counts) == 0
	h.mu.Unlock()
	if empty {
		return false
	}
	e := goroutine()
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.counts[e] > 0
}

// goroutine reads the number in a trace's first line, "goroutine 7 [running]:".
func goroutine() Entry {
	var buf [32]byte
	line := bytes.TrimPrefix(buf[:runtime.Stack(buf[:], false)], []byte("goroutine "))
	digits, _, _ := bytes.Cut(line, []byte(" "))
	id, _ := strconv.ParseUint(string(digits), 10, 64) // 0 if the line is not as expected
	return Entry(id)
}
