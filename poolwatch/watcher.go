package poolwatch

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/frame/metrics"
	"github.com/poolwatch/poolwatch/poolwatch/internal/ledger"
)

const (
	// maxMembers bounds a Watcher's pools, and its gates. It is far above real
	// use, and stops a service that makes one for each request.
	maxMembers = 256
	// maxNameBytes keeps a name fit for a label and a page.
	maxNameBytes = 200
)

var errClosed = errors.New("the Watcher is closed")

// Options configures a Watcher. The zero value works.
type Options struct {
	// Service is the name that all instances of the program share. The default
	// is the executable's name.
	Service string
	// Instance tells this process from the service's others. The default is the
	// host name. Either name is shortened if it is longer than 256 bytes.
	Instance string
	// FeedToken, if set, is the bearer token that readers of the feed must send.
	FeedToken string
	// ControlToken, if set, lets a dashboard that sends it as a bearer token
	// resize gates and warm pools for a while. Without it controls are off.
	ControlToken string
	// WaitBudget is the longest wait for a connection that the Prometheus
	// metrics count as harmless. The default is 100 ms.
	WaitBudget time.Duration
}

// Watcher records the pools, gates and sale of one process. It is a
// prometheus.Collector, and is safe for concurrent use.
type Watcher struct {
	opts    Options
	started time.Time
	// run tells this Watcher's cursors from those of one before a restart.
	run string

	ctx     context.Context
	cancel  context.CancelFunc
	workers sync.WaitGroup

	// mu guards what follows, and is never held while a probe is called.
	mu      sync.Mutex
	members members
	ledgers map[string]*ledger.Ledger
	// tick counts the cuts that are stored in every member's journal.
	tick uint64

	controls controls
}

// members only grows, so a copy of it can be read without a lock.
type members struct {
	pools []*watchedPool
	gates []*watchedGate
	sale  *watchedSale
}

// New starts a Watcher. Close stops it.
func New(opts Options) *Watcher {
	host, _ := os.Hostname()
	opts.Instance = frame.FitName(cmp.Or(opts.Instance, host, "localhost"))
	opts.Service = frame.FitName(cmp.Or(opts.Service, filepath.Base(os.Args[0])))
	if opts.WaitBudget <= 0 {
		opts.WaitBudget = frame.DefaultWaitBudget
	}
	w := &Watcher{opts: opts, started: time.Now(), run: rand.Text()[:10], ledgers: map[string]*ledger.Ledger{}}
	w.ctx, w.cancel = context.WithCancel(context.Background())
	w.workers.Go(w.cutFrames)
	return w
}

// Close stops the Watcher's goroutines, waits for them, and undoes any
// controls. Pools and gates go on working, unwatched. A second Close does nothing.
func (w *Watcher) Close() {
	w.mu.Lock()
	w.cancel()
	w.mu.Unlock()
	w.workers.Wait()
	_ = w.setControls(nil, "") // Only a tag can be refused.
}

// What a pool's probe may do beyond model.PoolProbe.
type (
	// A runner has background work, which lasts as long as the Watcher.
	runner interface{ Run(ctx context.Context) }
	// A gatedProbe can tell which of its callers hold a permit.
	gatedProbe interface{ UseLedger(l *ledger.Ledger) }
	// A warmer keeps n connections open; 0 returns to the pool's own minimum.
	warmer interface{ Warm(n int) }
)

// AddPool is how pgxwatch, sqlwatch and rediswatch join a pool to the Watcher.
// Services call those packages instead.
func (w *Watcher) AddPool(probe frame.PoolProbe) error {
	pool := &watchedPool{name: probe.Status().Name, probe: probe, tally: new(metrics.PoolTally), waitBudget: w.opts.WaitBudget}
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.checkNewMember(pool.name, w.members.pool(pool.name) != nil, len(w.members.pools)); err != nil {
		return fmt.Errorf("poolwatch: pool %q: %w", frame.FitName(pool.name), err)
	}
	pool.ledger = w.ledgerOf(pool.name)
	w.members.pools = append(w.members.pools, pool)
	if gated, ok := probe.(gatedProbe); ok {
		gated.UseLedger(pool.ledger)
	}
	if r, ok := probe.(runner); ok {
		w.workers.Go(func() { r.Run(w.ctx) })
	}
	return nil
}

// AddSale is how seckill joins its sale to the Watcher, which takes one.
func (w *Watcher) AddSale(probe frame.SaleProbe) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.ctx.Err() != nil:
		return fmt.Errorf("poolwatch: sale: %w", errClosed)
	case w.members.sale != nil:
		return errors.New("poolwatch: the Watcher already has a sale; one sale serves all products")
	}
	w.members.sale = &watchedSale{probe: probe}
	return nil
}

// NewGate returns a gate that the Watcher records under name.
func (w *Watcher) NewGate(name string, opts GateOptions) (*Gate, error) {
	gate, err := newGate(name, opts)
	w.mu.Lock()
	defer w.mu.Unlock()
	if err = cmp.Or(err, w.checkNewMember(name, w.members.gate(name) != nil, len(w.members.gates))); err != nil {
		return nil, fmt.Errorf("poolwatch: gate %q: %w", frame.FitName(name), err)
	}
	if len(opts.Pool) > maxNameBytes || !utf8.ValidString(opts.Pool) {
		return nil, fmt.Errorf("poolwatch: gate %q: its pool's name must be %d bytes of UTF-8 at most", name, maxNameBytes)
	}
	if opts.Pool != "" {
		gate.ledger = w.ledgerOf(opts.Pool)
	}
	w.members.gates = append(w.members.gates, &watchedGate{gate: gate})
	return gate, nil
}

func (w *Watcher) checkNewMember(name string, taken bool, others int) error {
	switch {
	case w.ctx.Err() != nil:
		return errClosed
	case name == "" || len(name) > maxNameBytes || !utf8.ValidString(name):
		return fmt.Errorf("a name must be 1 to %d bytes of UTF-8", maxNameBytes)
	case taken:
		return errors.New("the name is already in use; give each its own")
	case others >= maxMembers:
		return fmt.Errorf("the Watcher already has %d, which is the limit; make them once, at start", maxMembers)
	}
	return nil
}

// ledgerOf serves a pool and its gates, whichever comes first.
func (w *Watcher) ledgerOf(pool string) *ledger.Ledger {
	if w.ledgers[pool] == nil {
		w.ledgers[pool] = ledger.New()
	}
	return w.ledgers[pool]
}

func (w *Watcher) current() (members, uint64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.members, w.tick
}

func (m members) pool(name string) *watchedPool {
	if i := slices.IndexFunc(m.pools, func(p *watchedPool) bool { return p.name == name }); i >= 0 {
		return m.pools[i]
	}
	return nil
}

func (m members) gate(name string) *watchedGate {
	if i := slices.IndexFunc(m.gates, func(g *watchedGate) bool { return g.gate.name == name }); i >= 0 {
		return m.gates[i]
	}
	return nil
}
