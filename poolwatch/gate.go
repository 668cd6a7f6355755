package poolwatch

import (
	"cmp"
	"container/list"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/poolwatch/internal/adaptive"
	"github.com/poolwatch/poolwatch/poolwatch/internal/meter"
	"github.com/poolwatch/poolwatch/poolwatch/internal/permits"
)

// ErrBusy is what a Gate's refusals match, by errors.Is.
var ErrBusy = errors.New("poolwatch: busy")

var (
	errQueueFull = fmt.Errorf("%w: the gate's queue is full", ErrBusy)
	errTimedOut  = fmt.Errorf("%w: no permit came within the gate's longest wait", ErrBusy)
)

const (
	defaultMaxQueue = 10_000
	// maxCount bounds permits and queues, so that a fleet's sums fit a gauge.
	maxCount = 10_000_000
	// A caller who leaves within unwinding of its deadline was ended by it, and got nothing done.
	unwinding = 50 * time.Millisecond
)

// GateOptions configures a Gate.
type GateOptions struct {
	// Pool names the pool that the gate protects, so that the dashboard judges
	// them together. It may be empty.
	Pool string
	// Permits is how many callers may be past the gate at once: at least 1.
	Permits int
	// Adaptive makes Permits a ceiling. Under overload the gate then finds the limit at which its callers get
	// the most done, and it opens up again as they thin out. It works best with clocks that agree within 20 ms.
	Adaptive bool
	// MaxWait is the longest that a caller waits. The default is 100 ms.
	MaxWait time.Duration
	// MaxQueue is how many callers may wait. The default is 10,000.
	MaxQueue int
}

// Gate limits how many callers go on to a pool at once. It admits them strictly
// in the order of arrival. It is safe for concurrent use.
type Gate struct {
	name    string
	opts    GateOptions
	holders *permits.Holders // nil if the gate names no pool
	paths   permits.Paths
	closed  atomic.Bool

	// mu guards what follows. Whenever it is free, the queue is empty or every
	// permit is out; so a caller who finds a free permit overtakes nobody.
	mu sync.Mutex
	// own is the owner's number of permits; override, unless 0, an operator's.
	own, override int
	inUse         int
	queue         list.List       // of *waiter, oldest first
	limit         *adaptive.Limit // nil unless the gate is adaptive
	record        gateRecord
}

// waiter is a queued caller. Whoever removes it from the queue, under the lock,
// decides its outcome.
type waiter struct {
	arrived meter.Instant
	// admitted is closed once the waiter owns a permit, beside so many others.
	admitted chan struct{}
	others   int
}

// Permit is the right to go on to the pool, until Release.
type Permit struct {
	gate  *Gate
	since meter.Instant
	// others were inside when it began. deadline is its caller's, or 0. Only an adaptive gate goes by them.
	others   int
	deadline meter.Instant
	entry    permits.Entry
	released atomic.Bool
}

func newGate(name string, opts GateOptions) (*Gate, error) {
	switch {
	case opts.MaxWait < 0:
		return nil, fmt.Errorf("MaxWait is %v; it cannot be negative", opts.MaxWait)
	case opts.MaxQueue < 0 || opts.MaxQueue > maxCount:
		return nil, fmt.Errorf("MaxQueue is %d; it must be from 0, for the default, to %d", opts.MaxQueue, maxCount)
	case !fitsName(opts.Pool):
		return nil, fmt.Errorf("its pool's name must be %d bytes of UTF-8 at most", maxNameBytes)
	}
	opts.MaxWait = cmp.Or(opts.MaxWait, frame.DefaultWaitBudget)
	opts.MaxQueue = cmp.Or(opts.MaxQueue, defaultMaxQueue)
	zero := meter.NewLevel(meter.Now())
	g := &Gate{name: name, opts: opts, own: opts.Permits, record: gateRecord{inUse: zero, waiters: zero}}
	if opts.Adaptive {
		g.limit = adaptive.New(opts.Permits)
	}
	return g, checkPermits(opts.Permits)
}

func checkPermits(n int) error {
	if n < 1 || n > maxCount {
		return fmt.Errorf("permits must be from 1 to %d, not %d", maxCount, n)
	}
	return nil
}

// Acquire waits for a permit. Its error matches ErrBusy if the queue is full or
// MaxWait passes, and is ctx's if that ends first. After an error the caller
// holds nothing.
func (g *Gate) Acquire(ctx context.Context) (*Permit, error) {
	arrived := meter.Now()
	place, others, err := g.arrive(arrived, ctx.Err())
	if place != nil {
		err = g.await(ctx, place)
		arrived, others = meter.Now(), waiterAt(place).others
	}
	if err != nil {
		return nil, err
	}
	permit := &Permit{gate: g, since: arrived, others: others}
	if g.limit != nil {
		if deadline, has := ctx.Deadline(); has {
			permit.deadline = arrived + meter.Instant(time.Until(deadline))
		}
	}
	if g.holders != nil {
		permit.entry = g.holders.Enter(&g.paths)
	}
	return permit, nil
}

// arrive admits the caller beside so many others, refuses it, or returns its place in the queue.
func (g *Gate) arrive(now meter.Instant, ctxErr error) (place *list.Element, others int, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	defer g.observe(now)
	if g.adapt() {
		g.admitWaiters(now)
	}
	g.record.counts.Attempts++
	switch {
	case ctxErr != nil:
		g.record.counts.Cancelled++
		return nil, 0, ctxErr
	case g.inUse < g.permits():
		return nil, g.admit(0), nil
	case g.queue.Len() >= g.opts.MaxQueue:
		g.record.counts.QueueFull++
		return nil, 0, errQueueFull
	}
	return g.queue.PushBack(&waiter{arrived: now, admitted: make(chan struct{})}), 0, nil
}

// adapt lets the gate's own limit move with the time, if that is what the gate goes by. It must then admit its waiters.
func (g *Gate) adapt() bool {
	if g.adapting() {
		g.limit.Advance(time.Duration(time.Now().UnixNano()))
	}
	return g.adapting()
}

func (g *Gate) adapting() bool { return g.limit != nil && g.override == 0 }

func waiterAt(place *list.Element) *waiter { return place.Value.(*waiter) }

func (g *Gate) await(ctx context.Context, place *list.Element) error {
	select {
	case <-waiterAt(place).admitted:
		return nil
	case <-time.After(g.opts.MaxWait):
		return g.leave(place, errTimedOut, &g.record.counts.TimedOut)
	case <-ctx.Done():
		return g.leave(place, ctx.Err(), &g.record.counts.Cancelled)
	}
}

// leave takes a waiter out of the queue with err, unless it was admitted
// meanwhile: then it keeps the permit, which so is never lost.
func (g *Gate) leave(place *list.Element, err error, outcome *int64) error {
	now, w := meter.Now(), waiterAt(place)
	g.mu.Lock()
	defer g.mu.Unlock()
	select {
	case <-w.admitted:
		return nil
	default:
	}
	g.queue.Remove(place)
	*outcome++
	g.record.wait.Add(now.Since(w.arrived))
	g.observe(now)
	return err
}

// Release gives the permit back. It does nothing the second time, or on the nil
// Permit that comes with an error.
func (p *Permit) Release() {
	releasing := p != nil && p.gate != nil && !p.released.Swap(true)
	if !releasing {
		return
	}
	g, now := p.gate, meter.Now()
	if g.holders != nil {
		g.holders.Leave(p.entry)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.inUse--
	g.record.hold.Add(now.Since(p.since))
	if g.adapt() {
		timedOut := p.deadline != 0 && now >= p.deadline && now.Since(p.deadline) < unwinding
		g.limit.Released(now.Since(p.since), p.others, timedOut)
	}
	g.admitWaiters(now)
}

// SetPermits resizes the gate, or moves an adaptive one's ceiling. Growing admits waiters at once. Shrinking takes
// no permit away: nobody is admitted until enough have come back. While an
// operator's control is in force, n applies from when that ends.
func (g *Gate) SetPermits(n int) error {
	if err := checkPermits(n); err != nil {
		return fmt.Errorf("poolwatch: gate %q: %w", g.name, err)
	}
	g.resize(&g.own, n)
	return nil
}

// Close frees the gate's name, and takes it off the dashboard. The gate goes on working.
func (g *Gate) Close() { g.closed.Store(true) }

func (g *Gate) setOverride(n int) { g.resize(&g.override, n) }

func (g *Gate) resize(setting *int, n int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if *setting == n {
		return
	}
	before := g.permits()
	*setting = n
	if g.limit != nil {
		g.limit.Reset(g.own)
	}
	if g.permits() != before {
		g.record.resized(g.permits())
		g.admitWaiters(meter.Now())
	}
}

func (g *Gate) permits() int {
	if g.adapting() {
		return g.limit.Permits()
	}
	return cmp.Or(g.override, g.own)
}

func (g *Gate) admitWaiters(now meter.Instant) {
	for g.queue.Len() > 0 && g.inUse < g.permits() {
		first := g.queue.Front()
		g.queue.Remove(first)
		waiterAt(first).others = g.admit(now.Since(waiterAt(first).arrived))
		close(waiterAt(first).admitted)
	}
	g.observe(now)
}

func (g *Gate) admit(waited time.Duration) (others int) {
	g.inUse++
	g.record.counts.Admitted++
	g.record.wait.Add(waited)
	return g.inUse - 1
}
