// Package httpapi is the sale's HTTP side: it reads requests, applies the rate
// limits and the eligibility check, and writes what the sellers reply.
package httpapi

import (
	"math"
	"net/http"
	"sync/atomic"

	"golang.org/x/time/rate"

	"github.com/poolwatch/poolwatch/seckill/internal/engine"
	"github.com/poolwatch/poolwatch/seckill/internal/limit"
)

const submitPath = "/seckill/submit"

// Options configure a Handler. A rate that is not positive means no limit.
type Options struct {
	Eligible           func(r *http.Request, product, user string) (bool, error)
	UserHeader         string
	BuyerRate, MaxRate float64
	MaxStreams         int
}

// Handler answers the routes under /seckill/.
type Handler struct {
	Options
	engine *engine.Engine
	routes *http.ServeMux

	eachBuyer *limit.Buyers // nil for no limit
	overall   *rate.Limiter // nil for no limit

	streams chan struct{} // holds a token for each open stream
	closing atomic.Bool

	featured atomic.Pointer[featuredProduct]
}

// New returns the handler for an Engine.
func New(e *engine.Engine, opts Options) *Handler {
	h := &Handler{
		Options: opts, engine: e, routes: http.NewServeMux(),
		streams: make(chan struct{}, opts.MaxStreams),
	}
	if opts.BuyerRate > 0 {
		h.eachBuyer = limit.NewBuyers(opts.BuyerRate, int(math.Ceil(2*opts.BuyerRate)))
	}
	if opts.MaxRate > 0 {
		h.overall = rate.NewLimiter(rate.Limit(opts.MaxRate), int(math.Ceil(opts.MaxRate)))
	}
	h.routes.HandleFunc("POST "+submitPath, h.serveSubmit)
	h.routes.HandleFunc("GET /seckill/queue-status", h.forBuyer(h.serveStatus))
	h.routes.HandleFunc("GET /seckill/events", h.forBuyer(h.serveEvents))
	h.routes.HandleFunc("GET /seckill/products", h.serveProducts)
	h.routes.HandleFunc("GET /seckill/product", h.serveProduct)
	addPage(h.routes)
	h.routes.Handle("GET /{$}", http.RedirectHandler("/seckill/", http.StatusFound))
	return h
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// Nearly every request is a submission, and skips the router.
	if r.Method == http.MethodPost && r.URL.Path == submitPath {
		h.serveSubmit(w, r)
		return
	}
	h.routes.ServeHTTP(w, r)
}

// EndStreams ends the event streams, now and from now on, so that a server can stop.
func (h *Handler) EndStreams() { h.closing.Store(true) }
