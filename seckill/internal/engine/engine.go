// Package engine sells. A seller serves one product in whichever mode its stock row
// has, and an Engine keeps a seller for every product that is on sale or asked about.
package engine

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/pause"
	"github.com/poolwatch/poolwatch/poolwatch"
	"github.com/poolwatch/poolwatch/seckill/broker"
	"github.com/poolwatch/poolwatch/seckill/internal/batcher"
	"github.com/poolwatch/poolwatch/seckill/internal/inventory"
	"github.com/poolwatch/poolwatch/seckill/internal/link"
	"github.com/poolwatch/poolwatch/seckill/internal/meter"
	"github.com/poolwatch/poolwatch/seckill/internal/queue"
	"github.com/poolwatch/poolwatch/seckill/internal/store"
)

const (
	// refreshEvery is how often the stock rows are read: twice within store.Quiet.
	refreshEvery = 200 * time.Millisecond
	// keepEnded is how long a seller outlives its sale and its last buyer.
	keepEnded = time.Minute
	// stopGrace is how long writers may go on emptying the queues after a stop.
	stopGrace = 5 * time.Second
	// warnEvery keeps an outage from flooding the log.
	warnEvery = 5 * time.Second
)

// Options configure an Engine.
type Options struct {
	// Without Redis, an instance refuses the products that have a queue.
	inventory.Manager
	Broker  broker.Broker // nil for none
	Watcher *poolwatch.Watcher
	Log     *slog.Logger

	PoolName      string
	CommitWait    time.Duration
	QueueCapacity int
	Permits       int
	Adaptive      bool
	NoGate        bool
	// Ungated is set if no gate keeps the orders within the pool.
	Ungated bool
	// FallBack sells from PostgreSQL while Redis is down.
	FallBack bool
	// Sync drains the queues, and then sells from PostgreSQL.
	Sync bool
}

// Engine is one instance's sale.
type Engine struct {
	Options
	Meter      *meter.Meter
	Gate       *poolwatch.Gate // nil for none
	writerName string
	ended      atomic.Bool

	// lifetime ends when Run does. Shared calls run on it, so that a buyer who hangs
	// up cancels nobody's batch.
	lifetime    context.Context
	endLifetime context.CancelFunc

	// sellers is replaced whole, and only by refresh, which runs one at a time.
	sellers     atomic.Pointer[sellerSet]
	rowsRead    atomic.Pointer[time.Time] // nil after a read that failed
	newSellers  signal
	rows        *batcher.Batcher[string, *seller]
	buyerStates *batcher.Batcher[store.Buyer, store.BuyerState]
	latest      *batcher.Batcher[string, store.LatestOrder]
	listings    *batcher.Batcher[queue.Listing, struct{}]
	finder      *batcher.Batcher[string, location]
	changes     atomic.Int64 // rises with any change of a seller's route, or of the sellers
	reporter    reporter
	final       atomic.Pointer[[]frame.Books]
	sellerLeft  signal
	warnings    sync.Map // message to *rate.Sometimes

	wakeResults    signal
	resultsWaiting atomic.Pointer[store.Waiting]
}

type sellerSet struct {
	byID map[string]*seller
	all  []*seller // oldest sale first
}

// New reads the stock rows, and joins the Watcher. Nothing runs until Run.
func New(ctx context.Context, opts Options) (*Engine, error) {
	e := &Engine{Options: opts, Meter: new(meter.Meter), writerName: rand.Text(), newSellers: newSignal(), sellerLeft: newSignal()}
	e.lifetime, e.endLifetime = context.WithCancel(context.WithoutCancel(ctx))
	e.sellers.Store(&sellerSet{})
	e.wakeResults = newSignal()
	e.resultsWaiting.Store(new(store.Waiting))
	if opts.Broker != nil {
		e.Link = &link.Link{Broker: opts.Broker, Store: e.Store, Changed: e.linkChanged}
	}
	e.final.Store(new([]frame.Books))
	e.rows = batcher.New(e.lifetime, e.refresh)
	e.buyerStates = batcher.New(e.lifetime, e.Store.BuyerStates)
	e.latest = batcher.New(e.lifetime, e.Store.LatestOrders)
	e.listings = batcher.New(e.lifetime, func(ctx context.Context, listings []queue.Listing) ([]struct{}, error) {
		return make([]struct{}, len(listings)), e.Directory().Add(ctx, listings)
	})
	e.finder = batcher.New(e.lifetime, (&finder{engine: e}).find)
	e.reporter.unsent = map[store.Queue]store.Progress{}
	e.reporter.losses.Store(new(losses))
	if err := e.prepare(ctx); err != nil {
		e.end()
		return nil, err
	}
	return e, nil
}

func (e *Engine) prepare(ctx context.Context) error {
	if !e.wantsSync() {
		if err := queue.CheckEviction(ctx, e.Redis, e.Log); err != nil {
			return err
		}
	}
	if _, err := e.refresh(ctx, nil); err != nil {
		return fmt.Errorf("read the products: %w", err)
	}
	err := e.Watcher.AddSale(e)
	if err == nil && !e.NoGate {
		e.Gate, err = e.Watcher.NewGate(frame.SaleGate, poolwatch.GateOptions{Pool: e.PoolName, Permits: e.Permits, Adaptive: e.Adaptive})
	}
	return err
}

// end makes room in the Watcher for the next sale.
func (e *Engine) end() {
	e.endLifetime()
	if e.Gate != nil {
		e.Gate.Close()
	}
	e.ended.Store(true)
}

// Closed tells the Watcher that Run has returned.
func (e *Engine) Closed() bool { return e.ended.Load() }

func (e *Engine) wantsSync() bool { return e.Sync || e.Redis == nil }

// Run keeps every seller going until ctx ends, and returns once the writers have
// finished what they hold.
func (e *Engine) Run(ctx context.Context) {
	defer e.end()
	var running sync.WaitGroup
	stopBroker := e.startBroker(ctx, &running)
	running.Go(func() { e.auditInTurn(ctx) })
	running.Go(func() { e.keepFinalBooks(ctx) })
	running.Go(func() { e.report(ctx) })
	running.Go(func() { e.indexBuyers(ctx) })
	if e.wantsSync() {
		running.Go(func() { e.holdIdleProducts(ctx) })
	} else {
		running.Go(func() { e.watchEviction(ctx) })
	}
	running.Go(func() {
		for pause.For(ctx, refreshEvery) {
			e.Reread(ctx)
		}
	})
	for ok := true; ok; ok = e.newSellers.wait(ctx) {
		for _, s := range e.sellers.Load().all {
			if !s.started {
				s.started = true
				s.start(ctx, &running)
			}
		}
	}
	defer time.AfterFunc(stopGrace, e.endLifetime).Stop()
	running.Wait()
	stopBroker()
}

// startBroker adds the consumer to running. The link and the results outlast that,
// so that whatever is relayed or written at a stop is published too.
func (e *Engine) startBroker(ctx context.Context, running *sync.WaitGroup) (stop func()) {
	if e.Link == nil {
		return func() {}
	}
	if e.Redis != nil {
		running.Go(func() { e.consume(ctx) })
	}
	stopLink, stopResults := e.untilStopped(e.Link.Run), e.untilStopped(e.publishResults)
	return func() { stopResults(); stopLink() }
}

func (e *Engine) untilStopped(run func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(e.lifetime)
	var running sync.WaitGroup
	running.Go(func() { run(ctx) })
	return func() { cancel(); running.Wait() }
}

// find returns a product's seller, or nil if there is no such product. Unknown
// products share their reads, so a flood of them takes one connection.
func (e *Engine) find(ctx context.Context, product string) (*seller, error) {
	if s := e.sellers.Load().byID[product]; s != nil {
		return s, nil
	}
	return e.rows.Do(ctx, product)
}

// Reread returns once every seller has a stock row that was read after the call.
func (e *Engine) Reread(ctx context.Context) {
	if _, err := e.rows.Do(ctx, ""); err != nil && ctx.Err() == nil {
		e.Warn("cannot read the stock rows", "", err)
	}
}

// refresh gives every seller its current row, and returns the sellers of wanted.
func (e *Engine) refresh(ctx context.Context, wanted []string) ([]*seller, error) {
	ctx, cancel := context.WithTimeout(ctx, store.Timeout)
	defer cancel()
	before, ids := e.sellers.Load(), slices.Clone(wanted)
	for _, s := range before.all {
		if row := s.row.Load(); !row.Ended || row.HasQueue() || s.askedWithin(keepEnded) {
			ids = append(ids, s.id)
		}
	}
	rows, err := e.Store.Live(ctx, ids)
	if err != nil {
		e.rowsRead.Store(nil)
		return nil, err
	}
	e.rowsRead.Store(new(time.Now()))

	after := &sellerSet{byID: make(map[string]*seller, len(rows))}
	for _, row := range rows {
		s := before.byID[row.ID]
		if s == nil {
			s = newSeller(e, row)
			defer e.newSellers.send()
			defer e.changes.Add(1)
		}
		s.setRow(row)
		after.byID[row.ID] = s
		after.all = append(after.all, s)
	}
	e.sellers.Store(after)
	for _, s := range before.all {
		if after.byID[s.id] == nil {
			s.remove()
			e.sellerLeft.send()
			e.changes.Add(1)
		}
	}

	sellers := make([]*seller, len(wanted))
	for i, id := range wanted {
		sellers[i] = after.byID[id]
	}
	return sellers, nil
}

// Warn logs a trouble, but not more than once in a while for each message.
func (e *Engine) Warn(message, product string, err error) {
	sometimes, _ := e.warnings.LoadOrStore(message, &rate.Sometimes{Interval: warnEvery})
	sometimes.(*rate.Sometimes).Do(func() { e.Log.Warn(message, "product", product, "error", err) })
}
