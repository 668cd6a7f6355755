package reporttest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
)

// During a rush, RushRoute has RushLocked connections on each instance waiting for one row's lock.
const (
	RushRoute  = "POST /checkout"
	RushLocked = 187
)

// These are a probe's habits.
const (
	samplesAFrame = 5
	rowsAFrame    = 64
	routesAtOnce  = 256
	routeLifetime = 5 * time.Minute
	stackDepth    = 16
)

// handlers is how many functions serve the shop's routes.
const handlers = 20

var resources = [handlers]string{
	"checkout", "products", "cart", "search", "orders", "reviews", "account", "prices", "stock", "coupons",
	"addresses", "wishlist", "returns", "invoices", "shipping", "brands", "offers", "sessions", "ratings", "gifts",
}

var verbs = [...]string{"SELECT * FROM %s WHERE id = $1", "SELECT count(*) FROM %s WHERE owner = $1", "INSERT INTO %s_log VALUES ($1, $2)"}

func (s Shop) path(route int) frame.Path {
	resource := resources[route%handlers]
	p := frame.Path{Route: "GET /" + resource, Stack: frame.Stack{
		{Function: "example.com/shop/store.begin", File: "/src/shop/store/store.go", Line: 17},
		{Function: "example.com/shop." + s.Pool, File: "/src/shop/cart.go", Line: 41},
	}}
	switch {
	case route == 0:
		p.Route = RushRoute
	case route >= handlers:
		p.Route += fmt.Sprint("/", 7919*route)
	}
	for depth := len(p.Stack); depth < stackDepth; depth++ {
		p.Stack = append(p.Stack, frame.Site{
			Function: fmt.Sprintf("example.com/shop/%s.(*Handler).step%d", resource, depth),
			File:     fmt.Sprintf("/src/shop/%s/step%d.go", resource, depth), Line: 20 + 13*depth + route%handlers,
		})
	}
	return p
}

// profiler makes one instance's profiles, and gathers their names.
type profiler struct {
	Shop
	names frame.Names
	paths map[int]frame.ID
	// statements are by resource and verb.
	statements [handlers][len(verbs)]frame.ID
}

func (s Shop) profiler() *profiler {
	return &profiler{Shop: s, names: frame.Names{Paths: map[frame.ID]frame.Path{}, Statements: map[frame.ID]string{}}, paths: map[int]frame.ID{}}
}

func (p *profiler) pathID(route int) frame.ID {
	if p.paths[route] == 0 {
		path := p.path(route)
		p.paths[route] = path.ID()
		p.names.Paths[path.ID()] = path
	}
	return p.paths[route]
}

func (p *profiler) statementID(text string) frame.ID {
	p.names.Statements[frame.IDOf(text)] = text
	return frame.IDOf(text)
}

func (p *profiler) statementOn(resource, verb int) frame.ID {
	id := &p.statements[resource][verb]
	if *id == 0 {
		*id = p.statementID(fmt.Sprintf(verbs[verb], resources[resource]))
	}
	return *id
}

// route draws one of the routes that are in use at a time. The first are the busiest.
func (p *profiler) route(random *rand.Rand, at time.Time) int {
	if p.Routes <= routesAtOnce {
		return int(float64(p.Routes) * math.Pow(random.Float64(), 1.5))
	}
	return (int(at.UnixNano()/int64(routeLifetime/routesAtOnce)) + random.IntN(routesAtOnce)) % p.Routes
}

// profile samples the frame's holders at random, as noisily as a probe does.
func (p *profiler) profile(f frame.PoolFrame, instance int) frame.Profile {
	random := rand.New(rand.NewPCG(uint64(f.End.UnixNano()), ^uint64(instance)))
	doing := []frame.Activity{frame.DoingRunning, frame.DoingRunning, frame.DoingRunning, frame.DoingNetwork, frame.DoingIdleInTransaction}
	var b frame.ProfileBuilder
	held := f.Active.Mean
	if p.Rush.Holds(f.End) {
		b.AddRow(frame.RowKey{Path: p.pathID(0), Statement: p.statementID(p.statement()), Doing: frame.DoingLock}, RushLocked)
		b.AddPath(frame.PathUse{Path: p.pathID(0), Waiting: 0.9 * f.Waiters.Mean}, 1)
		b.AddPath(frame.PathUse{Path: p.pathID(1), Waiting: 0.1 * f.Waiters.Mean}, 1)
		held -= RushLocked
	}
	samples := int(held * samplesAFrame)
	for range samples {
		route := p.route(random, f.End)
		statement := p.statementOn(route%handlers, random.IntN(2+route%2))
		b.AddRow(frame.RowKey{Path: p.pathID(route), Statement: statement, Doing: doing[random.IntN(len(doing))]}, held/float32(samples))
		callers, hold := 1+random.Int64N(4), time.Duration(random.ExpFloat64()*float64(15*time.Millisecond))
		b.AddPath(frame.PathUse{Path: p.pathID(route), Attempts: callers, Released: callers, Hold: time.Duration(callers) * hold, Longest: hold}, 1)
	}
	roundTrip := time.Duration(200+random.IntN(100)) * time.Microsecond
	return frame.Profile{Period: f.Period, Rows: b.Rows(rowsAFrame), Paths: b.Paths(rowsAFrame), RoundTrip: roundTrip}
}
