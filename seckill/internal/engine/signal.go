package engine

import (
	"context"
	"sync/atomic"
)

// signal wakes one goroutine. Sends that it has not yet seen count as one.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) send() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// wait reports false once ctx has ended.
func (s signal) wait(ctx context.Context) bool {
	select {
	case <-s:
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}

// broadcast wakes every goroutine that waits. The zero broadcast is ready.
type broadcast struct{ waiting atomic.Pointer[chan struct{}] }

// next returns a channel that the next notify closes.
func (b *broadcast) next() <-chan struct{} {
	for {
		if c := b.waiting.Load(); c != nil {
			return *c
		}
		b.waiting.CompareAndSwap(nil, new(make(chan struct{})))
	}
}

func (b *broadcast) notify() {
	if c := b.waiting.Swap(nil); c != nil {
		close(*c)
	}
}
