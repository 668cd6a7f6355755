package desk

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/seckill/internal/store"
)

// changePatience is how long a request waits for a rebuild or a change of mode
// before it is answered UNAVAILABLE. It covers store.Quiet and a small rebuild.
const changePatience = time.Second

// errRerouted means that the sale changed under a request, which did nothing.
var errRerouted = errors.New("the sale's mode or epoch changed")

// Desk sells one product.
type Desk struct {
	floor *Floor
	id    string

	row       atomic.Pointer[store.Product]
	lane      atomic.Pointer[lane] // nil unless Redis has good keys
	redisDown atomic.Bool
	stray     atomic.Bool // the queue is in a Redis that this instance does not have
	changed   bell        // rings when any of those four changes

	// exhausted is set when a request learns before the next row that nothing is left.
	exhausted atomic.Bool
	asked     atomic.Pointer[time.Time] // roughly when the last buyer came
	announced struct{ opened, soldOut atomic.Bool }

	followed    time.Time
	sighted     atomic.Pointer[sighting] // the last, of any epoch
	audited     atomic.Pointer[frame.Books]
	auditFailed atomic.Bool

	wakeKeeper, wakeWriter, wakeListener signal

	started bool // belongs to Floor.Run
	removed context.Context
	remove  context.CancelFunc
}

func newDesk(f *Floor, row store.Product) *Desk {
	d := &Desk{
		floor: f, id: row.ID, followed: time.Now(),
		wakeKeeper: newSignal(), wakeWriter: newSignal(), wakeListener: newSignal(),
	}
	d.removed, d.remove = context.WithCancel(context.Background())
	if row.Ended && row.Mode == frame.ModeSync {
		d.asked.Store(new(time.Now())) // only a buyer brings a finished sale here
	}
	d.announced.soldOut.Store(row.Remaining == 0)
	return d
}

func (d *Desk) start(ctx context.Context, running *sync.WaitGroup) {
	ctx, stop := context.WithCancel(ctx)
	context.AfterFunc(d.removed, stop)
	running.Go(func() { d.keep(ctx) })
	if d.floor.Ledger.Redis != nil {
		running.Go(func() { d.write(ctx) })
		running.Go(func() { d.listen(ctx) })
	}
}

func (d *Desk) setRow(row store.Product) {
	before := d.row.Swap(&row)
	d.exhausted.Store(row.Remaining == 0)
	if !row.Ended && !time.Now().Before(row.StartsAt) && !d.announced.opened.Swap(true) {
		d.floor.Meter.Event(frame.EventSaleOpened, d.id)
	}
	if row.Mode == frame.ModeSync {
		d.announceStock(row.Remaining)
	}
	if before != nil && reroutes(*before, row) {
		d.noteChange()
		d.wakeKeeper.send()
	}
}

func reroutes(before, after store.Product) bool {
	sameQueue := before.Epoch == after.Epoch && before.Source == after.Source
	return !sameQueue || before.Mode != after.Mode || before.Leased != after.Leased || before.Quiet != after.Quiet
}

func (d *Desk) noteChange() {
	d.floor.changes.Add(1)
	d.changed.ring()
}

func (d *Desk) announceStock(left int64) {
	if was := d.announced.soldOut.Swap(left == 0); left == 0 && !was {
		d.floor.Meter.Event(frame.EventSoldOut, d.id)
	}
}

// noteAsked writes at most once a tick, so that requests share no hot word.
func (d *Desk) noteAsked(now time.Time) {
	if last := d.asked.Load(); last == nil || now.Sub(*last) > busyTick {
		d.asked.Store(new(now))
		if last == nil || now.Sub(*last) > idleAfter {
			d.wakeKeeper.send()
		}
	}
}

func (d *Desk) askedWithin(span time.Duration) bool {
	last := d.asked.Load()
	return last != nil && time.Since(*last) < span
}

// route says who answers now: a lane, or PostgreSQL if the lane is nil. While
// the sale changes hands, nobody does.
func (d *Desk) route() (l *lane, open bool) {
	row := d.row.Load()
	if row.Mode == frame.ModeSync {
		ours := d.floor.wantsSync() && !row.HasQueue()
		return nil, !row.Quiet && (ours || row.Leased || row.Ended)
	}
	l = d.lane.Load()
	return l, l != nil && l.epoch == row.Epoch && !d.redisDown.Load()
}

// serve answers by the current route, and again by the next if that one changes.
func (d *Desk) serve(ctx context.Context, now time.Time, answer func(*lane) (Reply, error)) Reply {
	d.noteAsked(now)
	for deadline := now.Add(changePatience); ; {
		l, open := d.route()
		if open {
			reply, err := answer(l)
			if !errors.Is(err, errRerouted) {
				return d.floor.orUnavailable(ctx, d.id, reply, err)
			}
		}
		if !d.awaitRoute(ctx, deadline) {
			return Unavailable
		}
	}
}

func (d *Desk) awaitRoute(ctx context.Context, deadline time.Time) bool {
	for time.Now().Before(deadline) {
		changed := d.changed.listen()
		if _, open := d.route(); open {
			return true
		}
		if d.stray.Load() || d.redisDown.Load() && !d.floor.FallBack {
			return false
		}
		select {
		case <-changed:
		case <-time.After(time.Until(deadline)):
		case <-ctx.Done():
			return false
		}
	}
	return false
}

func (f *Floor) orUnavailable(ctx context.Context, product string, reply Reply, err error) Reply {
	if err == nil {
		return reply
	}
	if ctx.Err() == nil {
		f.Warn("cannot answer buyers", product, err)
	}
	return Unavailable
}
