package route

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
)

const (
	// requestLimit is the furthest deadline that is taken for a request's, and not for the whole program's.
	requestLimit = 2 * time.Minute
	// lingerAge is longer than a request goes on after the statement whose connection it forgets.
	lingerAge = 400 * time.Millisecond
)

// Request is the context of a caller who holds a connection.
type Request struct {
	context.Context
	// lingered is set once it has left its connection alone for lingerAge, with its context alive.
	lingered bool
}

// NoteQuiet takes how long it has left its connection alone.
func (r *Request) NoteQuiet(quiet time.Duration) {
	if !r.lingered && quiet >= lingerAge {
		defer outliveContext()
		r.lingered = r.Err() == nil
	}
}

// Describe says in a holder's call whether its request is under way or over, if the context tells.
func (r *Request) Describe(held *frame.Call) {
	if held.Age < frame.FrameLength {
		return
	}
	defer outliveContext()
	held.Live = serving(r) || r.Err() == nil && endsWithRequest(r)
	// A deadline, or a client that loses patience, also ends the context of a caller who is only slow.
	held.Orphaned = !held.Live && errors.Is(r.Err(), context.Canceled) && !r.lingered
}

// outliveContext stops the panic of a context that its framework has recycled while a leaked connection still refers to it.
func outliveContext() { _ = recover() }

// endsWithRequest reports whether the context is one that ends when its request does.
func endsWithRequest(ctx context.Context) bool {
	if deadline, has := ctx.Deadline(); has && time.Until(deadline) < requestLimit {
		return true
	}
	return ctx.Done() != nil && ctx.Value(http.ServerContextKey) != nil
}
