// Package route carries a route's name from the application to the probes.
package route

import (
	"context"

	"github.com/poolwatch/poolwatch/internal/frame"
)

type key struct{}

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
