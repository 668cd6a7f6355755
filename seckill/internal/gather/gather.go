// Package gather turns concurrent requests into few calls to a server. While
// one call is out the next batch forms, so a lone request waits for nobody and
// a crowd shares its round trips.
package gather

import (
	"context"
	"sync"
)

// MaxBatch bounds a call, and with it how long a script holds Redis.
const MaxBatch = 512

// Gatherer makes one call at a time, with requests in their order of arrival.
type Gatherer[In, Out any] struct {
	call func([]In) ([]Out, error)

	mu      sync.Mutex
	waiting []*batch[In, Out]
	calling bool
}

type batch[In, Out any] struct {
	in   []In
	out  []Out
	err  error
	done chan struct{}
}

// New returns a Gatherer whose call answers each request, in order. It runs on ctx.
func New[In, Out any](ctx context.Context, call func(context.Context, []In) ([]Out, error)) *Gatherer[In, Out] {
	return &Gatherer[In, Out]{call: func(in []In) ([]Out, error) { return call(ctx, in) }}
}

// Do returns the answer to in, from a call that begins after Do does. Ending ctx
// ends this caller's wait and nobody's call.
func (g *Gatherer[In, Out]) Do(ctx context.Context, in In) (out Out, err error) {
	b, place := g.join(in)
	select {
	case <-b.done:
	case <-ctx.Done():
		return out, ctx.Err()
	}
	if b.err != nil {
		return out, b.err
	}
	return b.out[place], nil
}

func (g *Gatherer[In, Out]) join(in In) (b *batch[In, Out], place int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if n := len(g.waiting); n == 0 || len(g.waiting[n-1].in) == MaxBatch {
		g.waiting = append(g.waiting, &batch[In, Out]{done: make(chan struct{})})
	}
	b = g.waiting[len(g.waiting)-1]
	b.in = append(b.in, in)
	if !g.calling {
		g.calling = true
		go g.drain()
	}
	return b, len(b.in) - 1
}

func (g *Gatherer[In, Out]) drain() {
	for b := g.next(); b != nil; b = g.next() {
		b.out, b.err = g.call(b.in)
		if b.err != nil {
			g.failBacklog(b.err)
		}
		close(b.done)
	}
}

func (g *Gatherer[In, Out]) next() *batch[In, Out] {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.waiting) == 0 {
		g.waiting, g.calling = nil, false
		return nil
	}
	b := g.waiting[0]
	g.waiting = g.waiting[1:]
	return b
}

// failBacklog fails all but the newest batch, so that a backlog does not sit
// through one timeout after another.
func (g *Gatherer[In, Out]) failBacklog(err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for ; len(g.waiting) > 1; g.waiting = g.waiting[1:] {
		g.waiting[0].err = err
		close(g.waiting[0].done)
	}
}
