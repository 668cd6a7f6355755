// Package front is the sale's HTTP side: it reads requests, applies the rate
// limits and the eligibility check, and writes what the desks reply.
package front

import (
	"math"
	"net/http"
	"sync/atomic"

	"golang.org/x/time/rate"

	"github.com/poolwatch/poolwatch/seckill/internal/desk"
	"github.com/poolwatch/poolwatch/seckill/internal/limit"
)

const submitPath = "/seckill/submit"

// Options configure a Door. A rate that is not positive means no limit.
type Options struct {
	Eligible           func(r *http.Request, product, user string) (bool, error)
	UserHeader         string
	BuyerRate, MaxRate float64
	MaxStreams         int
}

// Door is the sale's handler.
type Door struct {
	Options
	floor  *desk.Floor
	routes *http.ServeMux

	eachBuyer *limit.Buyers // nil for no limit
	overall   *rate.Limiter // nil for no limit

	streams chan struct{} // holds a token for each open stream
	closing atomic.Bool
}

// New returns the handler for a floor.
func New(floor *desk.Floor, opts Options) *Door {
	d := &Door{
		Options: opts, floor: floor, routes: http.NewServeMux(),
		streams: make(chan struct{}, opts.MaxStreams),
	}
	if opts.BuyerRate > 0 {
		d.eachBuyer = limit.NewBuyers(opts.BuyerRate, int(math.Ceil(2*opts.BuyerRate)))
	}
	if opts.MaxRate > 0 {
		d.overall = rate.NewLimiter(rate.Limit(opts.MaxRate), int(math.Ceil(opts.MaxRate)))
	}
	d.routes.HandleFunc("POST "+submitPath, d.serveSubmit)
	d.routes.HandleFunc("GET /seckill/queue-status", d.forBuyer(d.serveStatus))
	d.routes.HandleFunc("GET /seckill/events", d.forBuyer(d.serveEvents))
	d.routes.HandleFunc("GET /seckill/products", d.serveProducts)
	d.routes.Handle("GET /seckill/{$}", pageFile("index.html"))
	d.routes.Handle("GET /seckill/buyer.js", pageFile("buyer.js"))
	d.routes.Handle("GET /seckill/buyer.css", pageFile("buyer.css"))
	d.routes.Handle("GET /{$}", http.RedirectHandler("/seckill/", http.StatusFound))
	return d
}

func (d *Door) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// Nearly every request is a submission, and skips the router.
	if r.Method == http.MethodPost && r.URL.Path == submitPath {
		d.serveSubmit(w, r)
		return
	}
	d.routes.ServeHTTP(w, r)
}

// EndStreams ends the event streams, now and from now on, so that a server can stop.
func (d *Door) EndStreams() { d.closing.Store(true) }
