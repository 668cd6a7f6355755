// Package route carries a route's name from the application to the probes.
package route

import (
	"context"
	"sync/atomic"

	"github.com/poolwatch/poolwatch/internal/frame"
)

type (
	key        struct{}
	requestKey struct{}
)

// With returns a context that has the name. An empty one changes nothing.
func With(ctx context.Context, name string) context.Context {
	if name == "" {
		return ctx
	}
	return context.WithValue(ctx, key{}, frame.FitName(name))
}

// Of returns the context's name, if it has one.
func Of(ctx context.Context) string {
	name, _ := ctx.Value(key{}).(string)
	return name
}

// Serve marks the context as that of a request, whose handler is at work until done is called.
func Serve(ctx context.Context) (_ context.Context, done func()) {
	served := new(atomic.Bool)
	return context.WithValue(ctx, requestKey{}, served), func() { served.Store(true) }
}

// serving reports whether the context is that of a request whose handler is known to be at work.
// The context itself cannot tell, since it also ends when the client hangs up.
func serving(ctx context.Context) bool {
	served, known := ctx.Value(requestKey{}).(*atomic.Bool)
	return known && !served.Load()
}
