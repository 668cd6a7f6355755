package desk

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

// bell wakes every goroutine that listens. The zero bell is ready.
type bell struct{ ringing atomic.Pointer[chan struct{}] }

// listen returns a channel that the next ring closes.
func (b *bell) listen() <-chan struct{} {
	for {
		if c := b.ringing.Load(); c != nil {
			return *c
		}
		b.ringing.CompareAndSwap(nil, new(make(chan struct{})))
	}
}

func (b *bell) ring() {
	if c := b.ringing.Swap(nil); c != nil {
		close(*c)
	}
}
