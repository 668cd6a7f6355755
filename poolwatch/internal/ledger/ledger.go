// Package ledger remembers which goroutines hold a permit for a pool, so that
// the pool's probe can tell a timeout behind the gate from one beside it.
//
// Nothing else links the two calls: a gate returns no context, and contexts
// such as Background are shared with callers that hold no permit.
package ledger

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

// Ledger is one pool's record. It can miss a permit, and never invents one.
type Ledger struct {
	entered  atomic.Int64
	strained atomic.Bool

	mu      sync.Mutex
	holders map[Entry]int
}

// New returns an empty Ledger.
func New() *Ledger { return &Ledger{holders: map[Entry]int{}} }

// NextFrame renews the allowance. While the pool is strained there is no limit.
func (l *Ledger) NextFrame(strained bool) {
	l.entered.Store(0)
	l.strained.Store(strained)
}

// Enter records that the calling goroutine took a permit.
func (l *Ledger) Enter() Entry {
	if l.entered.Add(1) > calmEntries && !l.strained.Load() {
		return 0
	}
	e := goroutine()
	if e != 0 {
		l.mu.Lock()
		l.holders[e]++
		l.mu.Unlock()
	}
	return e
}

// Leave records that a permit was released, by whichever goroutine.
func (l *Ledger) Leave(e Entry) {
	if e == 0 {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.holders[e]--
	if l.holders[e] == 0 {
		delete(l.holders, e)
	}
}

// Holds reports whether the calling goroutine took a permit that is still out.
func (l *Ledger) Holds() bool {
	l.mu.Lock()
	empty := len(l.holders) == 0
	l.mu.Unlock()
	if empty {
		return false
	}
	e := goroutine()
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.holders[e] > 0
}

// goroutine reads the number in a trace's first line, "goroutine 7 [running]:".
func goroutine() Entry {
	var buf [32]byte
	line := bytes.TrimPrefix(buf[:runtime.Stack(buf[:], false)], []byte("goroutine "))
	digits, _, _ := bytes.Cut(line, []byte(" "))
	id, err := strconv.ParseUint(string(digits), 10, 64)
	if err != nil {
		return 0
	}
	return Entry(id)
}
