package poolwatch

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/frame/metrics"
	"github.com/poolwatch/poolwatch/poolwatch/internal/permits"
)

// maxNameBytes keeps a name fit for a label and a page.
const maxNameBytes = 200

var errClosed = errors.New("the Watcher is closed")

// Options configures a Watcher. The zero value works.
type Options struct {
	// Service is the name that all instances of the program share. The default
	// is the executable's name.
	Service string
	// Instance tells this process from the service's others. The default is the
	// host name. Either name is shortened if it is longer than 256 bytes.
	Instance string
	// Version lets the dashboard mark a deploy, and compare routes before and after it.
	// The default is the tag or the revision that the program was built at.
	Version string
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

	// mu guards what follows. No probe may call the Watcher, since some are called under it.
	mu      sync.Mutex
	members members
	// cuts counts those that are stored in every member's journal.
	cuts ticks

	controls controls
}

// members has lists that are replaced and never changed, so a copy can be read without a lock.
type members struct {
	pools []poolMember
	gates []gateMember
	sales []saleMember // at most one
}

// New starts a Watcher. Close stops it.
func New(opts Options) *Watcher {
	host, _ := os.Hostname()
	opts.Instance = frame.FitName(cmp.Or(opts.Instance, host, "localhost"))
	opts.Service = frame.FitName(cmp.Or(opts.Service, filepath.Base(os.Args[0])))
	opts.Version = frame.FitName(cmp.Or(opts.Version, buildVersion()))
	opts.WaitBudget = cmp.Or(max(0, opts.WaitBudget), frame.DefaultWaitBudget)
	w := &Watcher{opts: opts, started: time.Now(), run: rand.Text()[:10]}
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

// What a pool's probe may do beyond frame.PoolProbe.
type (
	// A runner has background work, which lasts as long as the Watcher.
	runner interface{ Run(ctx context.Context) }
	// A gatedProbe can tell which of its callers hold a permit.
	gatedProbe interface{ UseHolders(l *permits.Holders) }
	// A warmer keeps n connections open; 0 returns to the pool's own minimum.
	warmer interface{ Warm(n int) }
)

// AddPool is how pgxwatch, sqlwatch and rediswatch join a pool to the Watcher.
// Services call those packages instead. A probe with a method Closed() bool
// leaves once that reports true.
func (w *Watcher) AddPool(probe frame.PoolProbe) error {
	name := probe.Status().Name
	running, stop := context.WithCancel(w.ctx)
	pool := poolMember{name: name, probe: probe, stop: stop, series: &series[frame.PoolFrame, metrics.PoolTally]{merge: frame.MergePoolFrames}}
	w.mu.Lock()
	defer w.mu.Unlock()
	pool.holders = w.members.holdersOf(name)
	if err := join(w.ctx, &w.members.pools, pool); err != nil {
		stop()
		return fmt.Errorf("poolwatch: pool %q: %w", frame.FitName(name), err)
	}
	if gated, ok := probe.(gatedProbe); ok {
		gated.UseHolders(pool.holders)
	}
	if r, ok := probe.(runner); ok {
		w.workers.Go(func() { r.Run(running) })
	}
	return nil
}

// AddSale is how seckill joins its sale to the Watcher, which takes one at a time.
func (w *Watcher) AddSale(probe frame.SaleProbe) error {
	sale := saleMember{name: "sale", probe: probe, series: &series[frame.SaleFrame, metrics.SaleTally]{merge: frame.MergeSaleFrames}}
	w.mu.Lock()
	defer w.mu.Unlock()
	err := join(w.ctx, &w.members.sales, sale)
	if errors.Is(err, errNameTaken) {
		return errors.New("the Watcher already has a Sale, whose Run has not returned; one Sale serves all products")
	}
	return err
}

// NewGate returns a gate that the Watcher records under name, until the gate is closed.
func (w *Watcher) NewGate(name string, opts GateOptions) (*Gate, error) {
	gate, err := newGate(name, opts)
	w.mu.Lock()
	defer w.mu.Unlock()
	if err == nil {
		if opts.Pool != "" {
			gate.holders = w.members.holdersOf(opts.Pool)
		}
		recorded := &series[frame.GateFrame, metrics.GateTally]{merge: frame.MergeGateFrames}
		err = join(w.ctx, &w.members.gates, gateMember{name: name, probe: gateProbe{gate}, holders: gate.holders, series: recorded})
	}
	if err != nil {
		return nil, fmt.Errorf("poolwatch: gate %q: %w", frame.FitName(name), err)
	}
	return gate, nil
}

func fitsName(name string) bool { return len(name) <= maxNameBytes && utf8.ValidString(name) }

// holdersOf serves a pool and its gates, whichever comes first.
func (m members) holdersOf(pool string) *permits.Holders {
	if i := indexOf(m.pools, pool); i >= 0 {
		return m.pools[i].holders
	}
	for _, gate := range m.gates {
		if gate.holders != nil && gate.probe.Status().Pool == pool {
			return gate.holders
		}
	}
	return permits.New()
}

func (w *Watcher) current() (members, ticks) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.members, w.cuts
}
