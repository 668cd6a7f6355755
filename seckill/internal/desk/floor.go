// Package desk sells. A Desk serves one product in whichever mode its stock row
// has, and a Floor keeps a Desk for every product that is on sale or asked about.
package desk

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

	"github.com/poolwatch/poolwatch/poolwatch"
	"github.com/poolwatch/poolwatch/seckill/internal/books"
	"github.com/poolwatch/poolwatch/seckill/internal/gather"
	"github.com/poolwatch/poolwatch/seckill/internal/meter"
	"github.com/poolwatch/poolwatch/seckill/internal/pause"
	"github.com/poolwatch/poolwatch/seckill/internal/queue"
	"github.com/poolwatch/poolwatch/seckill/internal/store"
)

const (
	// refreshEvery is how often the stock rows are read: twice within store.Quiet.
	refreshEvery = 200 * time.Millisecond
	// keepEnded is how long a Desk outlives its sale and its last buyer.
	keepEnded = time.Minute
	// stopGrace is how long writers may go on emptying the queues after a stop.
	stopGrace = 5 * time.Second
	// warnEvery keeps an outage from flooding the log.
	warnEvery = 5 * time.Second
)

// Options configure a Floor.
type Options struct {
	// Without Redis in its Ledger, an instance refuses the products that have a queue.
	Ledger  books.Ledger
	Watcher *poolwatch.Watcher
	Log     *slog.Logger

	PoolName      string
	CommitWait    time.Duration
	QueueCapacity int
	Permits       int
	NoGate        bool
	// Ungated is set if no gate keeps the orders within the pool.
	Ungated bool
	// FallBack sells from PostgreSQL while Redis is down.
	FallBack bool
	// Sync drains the queues, and then sells from PostgreSQL.
	Sync bool
}

// Floor is one instance's sale.
type Floor struct {
	Options
	Meter      *meter.Meter
	Gate       *poolwatch.Gate // nil for none
	writerName string
	ended      atomic.Bool

	// life ends when Run does. Shared calls run on it, so that a buyer who hangs
	// up cancels nobody's batch.
	life    context.Context
	endLife context.CancelFunc

	// desks is replaced whole, and only by refresh, which runs one at a time.
	desks     atomic.Pointer[deskSet]
	rowsRead  atomic.Pointer[time.Time] // nil after a read that failed
	newDesks  signal
	rows      *gather.Gatherer[string, *Desk]
	standings *gather.Gatherer[store.Buyer, store.Standing]
	latest    *gather.Gatherer[string, store.LatestOrder]
	listings  *gather.Gatherer[queue.Listing, struct{}]
	finder    *gather.Gatherer[string, whereabouts]
	changes   atomic.Int64 // rises with any change of a Desk's route, or of the Desks
	reporter  reporter
	warnings  sync.Map // message to *rate.Sometimes
}

type deskSet struct {
	byID map[string]*Desk
	all  []*Desk // oldest sale first
}

// NewFloor reads the stock rows, and joins the Watcher. Nothing runs until Run.
func NewFloor(ctx context.Context, opts Options) (*Floor, error) {
	f := &Floor{Options: opts, Meter: new(meter.Meter), writerName: rand.Text(), newDesks: newSignal()}
	f.life, f.endLife = context.WithCancel(context.WithoutCancel(ctx))
	f.desks.Store(&deskSet{})
	f.rows = gather.New(f.life, f.refresh)
	f.standings = gather.New(f.life, f.Ledger.Store.Standings)
	f.latest = gather.New(f.life, f.Ledger.Store.LatestOrders)
	f.listings = gather.New(f.life, func(ctx context.Context, listings []queue.Listing) ([]struct{}, error) {
		return make([]struct{}, len(listings)), f.Ledger.Directory().Add(ctx, listings)
	})
	f.finder = gather.New(f.life, (&finder{floor: f}).find)
	f.reporter.unsent = map[store.Queue]store.Progress{}
	f.reporter.losses.Store(new(losses))
	if err := f.prepare(ctx); err != nil {
		f.end()
		return nil, err
	}
	return f, nil
}

func (f *Floor) prepare(ctx context.Context) error {
	if !f.wantsSync() {
		if err := queue.CheckEviction(ctx, f.Ledger.Redis, f.Log); err != nil {
			return err
		}
	}
	if _, err := f.refresh(ctx, nil); err != nil {
		return fmt.Errorf("read the products: %w", err)
	}
	err := f.Watcher.AddSale(f)
	if err == nil && !f.NoGate {
		f.Gate, err = f.Watcher.NewGate("seckill", poolwatch.GateOptions{Pool: f.PoolName, Permits: f.Permits})
	}
	return err
}

// end makes room in the Watcher for the next sale.
func (f *Floor) end() {
	f.endLife()
	if f.Gate != nil {
		f.Gate.Close()
	}
	f.ended.Store(true)
}

// Closed tells the Watcher that Run has returned.
func (f *Floor) Closed() bool { return f.ended.Load() }

func (f *Floor) wantsSync() bool { return f.Sync || f.Ledger.Redis == nil }

// Run keeps every Desk going until ctx ends, and returns once the writers have
// finished what they hold.
func (f *Floor) Run(ctx context.Context) {
	defer f.end()
	var running sync.WaitGroup
	running.Go(func() { f.auditInTurn(ctx) })
	running.Go(func() { f.report(ctx) })
	running.Go(func() { f.indexBuyers(ctx) })
	if f.wantsSync() {
		running.Go(func() { f.holdIdleProducts(ctx) })
	} else {
		running.Go(func() { f.watchEviction(ctx) })
	}
	running.Go(func() {
		for pause.For(ctx, refreshEvery) {
			f.Reread(ctx)
		}
	})
	for ok := true; ok; ok = f.newDesks.wait(ctx) {
		for _, d := range f.desks.Load().all {
			if !d.started {
				d.started = true
				d.start(ctx, &running)
			}
		}
	}
	defer time.AfterFunc(stopGrace, f.endLife).Stop()
	running.Wait()
}

// find returns a product's Desk, or nil if there is no such product. Unknown
// products share their reads, so a flood of them takes one connection.
func (f *Floor) find(ctx context.Context, product string) (*Desk, error) {
	if d := f.desks.Load().byID[product]; d != nil {
		return d, nil
	}
	return f.rows.Do(ctx, product)
}

// Reread returns once every Desk has a stock row that was read after the call.
func (f *Floor) Reread(ctx context.Context) {
	if _, err := f.rows.Do(ctx, ""); err != nil && ctx.Err() == nil {
		f.Warn("cannot read the stock rows", "", err)
	}
}

// refresh gives every Desk its current row, and returns the Desks of wanted.
func (f *Floor) refresh(ctx context.Context, wanted []string) ([]*Desk, error) {
	ctx, cancel := context.WithTimeout(ctx, store.Patience)
	defer cancel()
	before, ids := f.desks.Load(), slices.Clone(wanted)
	for _, d := range before.all {
		if row := d.row.Load(); !row.Ended || row.HasQueue() || d.askedWithin(keepEnded) {
			ids = append(ids, d.id)
		}
	}
	rows, err := f.Ledger.Store.Live(ctx, ids)
	if err != nil {
		f.rowsRead.Store(nil)
		return nil, err
	}
	f.rowsRead.Store(new(time.Now()))

	after := &deskSet{byID: make(map[string]*Desk, len(rows))}
	for _, row := range rows {
		d := before.byID[row.ID]
		if d == nil {
			d = newDesk(f, row)
			defer f.newDesks.send()
			defer f.changes.Add(1)
		}
		d.setRow(row)
		after.byID[row.ID] = d
		after.all = append(after.all, d)
	}
	f.desks.Store(after)
	for _, d := range before.all {
		if after.byID[d.id] == nil {
			d.remove()
			f.changes.Add(1)
		}
	}

	desks := make([]*Desk, len(wanted))
	for i, id := range wanted {
		desks[i] = after.byID[id]
	}
	return desks, nil
}

// Warn logs a trouble, but not more than once in a while for each message.
func (f *Floor) Warn(message, product string, err error) {
	sometimes, _ := f.warnings.LoadOrStore(message, &rate.Sometimes{Interval: warnEvery})
	sometimes.(*rate.Sometimes).Do(func() { f.Log.Warn(message, "product", product, "error", err) })
}
