// Package batcher turns concurrent requests into few calls to a server. While
// one call is out the next batch forms, so a lone request waits for nobody and
// a crowd shares its round trips.
package batcher

import (
	"context"
	"runtime"
	"sync"
)

// MaxBatch bounds a call, and with it how long a script holds Redis.
const MaxBatch = 512

// Batcher makes one call at a time, with requests in their order of arrival.
type Batcher[In, Out any] struct {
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

// New returns a Batcher whose call answers each request, in order. It runs on ctx.
func New[In, Out any](ctx context.Context, call func(context.Context, []In) ([]Out, error)) *Batcher[In, Out] {
	return &Batcher[In, Out]{call: func(in []In) ([]Out, error) { return call(ctx, in) }}
}

// Do returns the answer to in, from a call that begins after Do does. Ending ctx
// ends this caller's wait and nobody's call.
func (br *Batcher[In, Out]) Do(ctx context.Context, in In) (out Out, err error) {
	b, place := br.join(in)
	select {
	case <-b.done:
	case <-ctx.Done():
		return out, ctx.Err()
	}
	return b.answer(place)
}

// Await is Do for a caller that stays until its call ends, which costs less than watching a context.
func (br *Batcher[In, Out]) Await(in In) (Out, error) {
	b, place := br.join(in)
	<-b.done
	return b.answer(place)
}

func (b *batch[In, Out]) answer(place int) (out Out, err error) {
	if b.err != nil {
		return out, b.err
	}
	return b.out[place], nil
}

func (br *Batcher[In, Out]) join(in In) (b *batch[In, Out], place int) {
	br.mu.Lock()
	defer br.mu.Unlock()
	if n := len(br.waiting); n == 0 || len(br.waiting[n-1].in) == MaxBatch {
		br.waiting = append(br.waiting, &batch[In, Out]{done: make(chan struct{})})
	}
	b = br.waiting[len(br.waiting)-1]
	b.in = append(b.in, in)
	if !br.calling {
		br.calling = true
		go br.drain()
	}
	return b, len(b.in) - 1
}

func (br *Batcher[In, Out]) drain() {
	for b := br.next(); b != nil; b = br.next() {
		b.out, b.err = br.call(b.in)
		if b.err != nil {
			br.failBacklog(b.err)
		}
		close(b.done)
	}
}

func (br *Batcher[In, Out]) next() *batch[In, Out] {
	runtime.Gosched() // so that requests which are ready to run join, which halves the calls under a crowd
	br.mu.Lock()
	defer br.mu.Unlock()
	if len(br.waiting) == 0 {
		br.waiting, br.calling = nil, false
		return nil
	}
	b := br.waiting[0]
	br.waiting = br.waiting[1:]
	return b
}

// failBacklog fails all but the newest batch, so that a backlog does not sit
// through one timeout after another.
func (br *Batcher[In, Out]) failBacklog(err error) {
	br.mu.Lock()
	defer br.mu.Unlock()
	for ; len(br.waiting) > 1; br.waiting = br.waiting[1:] {
		br.waiting[0].err = err
		close(br.waiting[0].done)
	}
}
