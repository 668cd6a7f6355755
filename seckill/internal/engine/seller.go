package engine

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/seckill/internal/store"
)

// changeTimeout is how long a request waits for a rebuild or a change of mode
// before it is answered UNAVAILABLE. It covers store.Quiet and a small rebuild.
const changeTimeout = time.Second

// errRerouted means that the sale changed under a request, which did nothing.
var errRerouted = errors.New("the sale's mode or epoch changed")

// seller sells one product.
type seller struct {
	engine *Engine
	id     string

	row       atomic.Pointer[store.Product]
	current   atomic.Pointer[epochQueue] // nil unless Redis has good keys
	redisDown atomic.Bool
	stray     atomic.Bool // the queue is in a Redis or a broker that this instance does not have
	changed   broadcast   // notified when any of those four changes

	// exhausted is set when a request learns before the next row that nothing is left.
	exhausted atomic.Bool
	asked     atomic.Pointer[time.Time] // roughly when the last buyer came
	// These record which events have been sent. opened belongs to Engine.refresh.
	opened  bool
	soldOut atomic.Bool

	followed    time.Time
	lastRead    atomic.Pointer[reading] // the last, of any epoch
	audited     atomic.Pointer[frame.Books]
	auditFailed atomic.Bool
	auditDue    time.Time // belongs to auditInTurn

	wakeReconciler, wakeWriter, wakeListener, wakeSweeper signal

	started bool // belongs to Engine.Run
	removed context.Context
	remove  context.CancelFunc
}

func newSeller(e *Engine, row store.Product) *seller {
	s := &seller{
		engine: e, id: row.ID, followed: time.Now(),
		wakeReconciler: newSignal(), wakeWriter: newSignal(), wakeListener: newSignal(), wakeSweeper: newSignal(),
	}
	s.removed, s.remove = context.WithCancel(context.Background())
	if row.Ended && row.Mode == frame.ModeSync {
		s.asked.Store(new(time.Now())) // only a buyer brings a finished sale here
	}
	s.soldOut.Store(row.Remaining == 0)
	return s
}

func (s *seller) start(ctx context.Context, running *sync.WaitGroup) {
	ctx, stop := context.WithCancel(ctx)
	context.AfterFunc(s.removed, stop)
	running.Go(func() { s.reconcile(ctx) })
	if s.engine.Redis != nil {
		running.Go(func() { s.write(ctx) })
		running.Go(func() { s.listen(ctx) })
	}
	if s.engine.Link != nil {
		running.Go(func() { s.sweep(ctx) })
	}
}

func (s *seller) setRow(row store.Product) {
	before := s.row.Swap(&row)
	s.exhausted.Store(row.Remaining == 0)
	if row.OnSaleAt(time.Now()) && !s.opened {
		s.opened = true
		s.engine.Meter.Event(frame.EventSaleOpened, s.id)
	}
	if row.Mode == frame.ModeSync {
		s.announceStock(row.Remaining)
	}
	if before != nil && reroutes(*before, row) {
		s.noteChange()
		s.wakeReconciler.send()
	}
}

func reroutes(before, after store.Product) bool {
	sameQueue := before.Epoch == after.Epoch && before.Source == after.Source && before.Broker == after.Broker
	return !sameQueue || before.Mode != after.Mode || before.Leased != after.Leased || before.Quiet != after.Quiet
}

func (s *seller) noteChange() {
	s.engine.changes.Add(1)
	s.changed.notify()
}

func (s *seller) announceStock(left int64) {
	was := s.soldOut.Swap(left == 0)
	if left == 0 && !was {
		s.engine.Meter.Event(frame.EventSoldOut, s.id)
	}
}

// noteAsked writes at most once a tick, so that requests share no hot word.
func (s *seller) noteAsked(now time.Time) {
	if last := s.asked.Load(); last == nil || now.Sub(*last) > busyTick {
		s.asked.Store(new(now))
		if last == nil || now.Sub(*last) > idleAfter {
			s.wakeReconciler.send()
		}
	}
}

func (s *seller) askedWithin(span time.Duration) bool {
	last := s.asked.Load()
	return last != nil && time.Since(*last) < span
}

// route says who answers now: a queue, or PostgreSQL if that is nil. While the
// sale changes hands, nobody does.
func (s *seller) route() (q *epochQueue, open bool) {
	row := s.row.Load()
	if row.Mode == frame.ModeSync {
		ours := s.engine.wantsSync() && !row.HasQueue()
		return nil, !row.Quiet && (ours || row.Leased || row.Ended)
	}
	q = s.current.Load()
	return q, q.serves(row) && !s.redisDown.Load()
}

// serve answers by the current route, and again by the next if that one changes.
func (s *seller) serve(ctx context.Context, now time.Time, answer func(*epochQueue) (Reply, error)) Reply {
	s.noteAsked(now)
	for deadline := now.Add(changeTimeout); ; {
		q, open := s.route()
		if open {
			reply, err := answer(q)
			if !errors.Is(err, errRerouted) {
				return s.engine.orUnavailable(ctx, s.id, reply, err)
			}
		}
		if !s.awaitRoute(ctx, deadline) {
			return Unavailable
		}
	}
}

func (s *seller) awaitRoute(ctx context.Context, deadline time.Time) bool {
	for time.Now().Before(deadline) {
		changed := s.changed.next()
		if _, open := s.route(); open {
			return true
		}
		noOtherRoute := s.redisDown.Load() && !s.engine.FallBack
		if noOtherRoute || s.stray.Load() {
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

func (e *Engine) orUnavailable(ctx context.Context, product string, reply Reply, err error) Reply {
	if err == nil {
		return reply
	}
	if ctx.Err() == nil {
		e.Warn("cannot answer buyers", product, err)
	}
	return Unavailable
}
