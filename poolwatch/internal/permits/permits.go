// Package permits remembers which goroutines hold a permit for a pool, so that
// the pool's probe can tell the paths and timeouts behind a gate from those beside it.
//
// Nothing else links the two calls: a gate returns no context, and contexts
// such as Background are shared with callers that hold no permit.
package permits

import (
	"bytes"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/poolwatch/poolwatch/internal/frame"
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

	mu   sync.Mutex
	held map[Entry]held
}

// held is one goroutine's permits, and the paths of the gate that it last entered.
type held struct {
	permits int
	gate    *Paths
}

// Paths are those that were seen behind one gate. The zero value has none.
type Paths struct{ ids atomic.Pointer[[]frame.ID] }

// IDs returns them. The caller must not change the list.
func (p *Paths) IDs() []frame.ID {
	if ids := p.ids.Load(); ids != nil {
		return *ids
	}
	return nil
}

// add drops the oldest to make room.
func (p *Paths) add(id frame.ID) {
	if ids := p.IDs(); !slices.Contains(ids, id) {
		p.ids.Store(new(append(slices.Clone(ids[max(0, len(ids)+1-frame.MaxProfilePaths):]), id)))
	}
}

// New returns an empty Holders.
func New() *Holders { return &Holders{held: map[Entry]held{}} }

// NextFrame renews the allowance. While the pool is strained there is no limit.
func (h *Holders) NextFrame(strained bool) {
	h.entered.Store(0)
	h.strained.Store(strained)
}

// Enter records that the calling goroutine took a permit of the gate that has those paths.
func (h *Holders) Enter(gate *Paths) Entry {
	entered := h.entered.Add(1)
	if entered > calmEntries && !h.strained.Load() {
		return 0
	}
	e := goroutine()
	if e != 0 {
		h.mu.Lock()
		h.held[e] = held{h.held[e].permits + 1, gate}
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
	if was := h.held[e]; was.permits > 1 {
		h.held[e] = held{was.permits - 1, was.gate}
	} else {
		delete(h.held, e)
	}
}

// Holds reports whether the calling goroutine took a permit that is still out.
func (h *Holders) Holds() bool { return h.gateOfCaller() != nil }

// Note records the calling goroutine's path with its gate, if it is behind one.
func (h *Holders) Note(path frame.ID) {
	if gate := h.gateOfCaller(); gate != nil && path != 0 {
		h.mu.Lock()
		defer h.mu.Unlock()
		gate.add(path)
	}
}

func (h *Holders) gateOfCaller() *Paths {
	h.mu.Lock()
	empty := len(h.held) == 0
	h.mu.Unlock()
	if empty {
		return nil
	}
	e := goroutine()
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.held[e].gate
}

// goroutine reads the number in a trace's first line, "goroutine 7 [running]:".
func goroutine() Entry {
	var buf [32]byte
	line := bytes.TrimPrefix(buf[:runtime.Stack(buf[:], false)], []byte("goroutine "))
	digits, _, _ := bytes.Cut(line, []byte(" "))
	id, _ := strconv.ParseUint(string(digits), 10, 64) // 0 if the line is not as expected
	return Entry(id)
}
