// Package route names what the sale takes connections for, in the pool's profile.
package route

import (
	"context"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/poolwatch"
)

// The sale's routes. The docs list them.
var (
	Submit  = named(frame.SaleSubmitRoute)
	Status  = named("seckill status")
	Writer  = named("seckill writer")
	Results = named("seckill results")
	Refresh = named("seckill refresh")
	Audit   = named("seckill audit")
	Rebuild = named("seckill rebuild")
	Upkeep  = named("seckill upkeep")
	Admin   = named("seckill admin")
	Setup   = named("seckill setup")
)

// Route is one of the sale's names.
type Route struct{ named context.Context }

func named(name string) Route { return Route{poolwatch.WithRoute(context.Background(), name)} }

// Or returns a context with the route that ctx has, or else this one. So the
// outermost name counts, and that of an application around the sale wins.
func (r Route) Or(ctx context.Context) context.Context { return &fallback{ctx, r.named} }

// fallback is a context that looks in a second one for the values that it lacks.
type fallback struct {
	context.Context
	second context.Context
}

func (c *fallback) Value(key any) any {
	if value := c.Context.Value(key); value != nil {
		return value
	}
	return c.second.Value(key)
}
