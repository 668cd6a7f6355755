package engine

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/seckill/internal/batcher"
	"github.com/poolwatch/poolwatch/seckill/internal/meter"
	"github.com/poolwatch/poolwatch/seckill/internal/queue"
	"github.com/poolwatch/poolwatch/seckill/internal/store"
)

// epochQueue sells a product in queue mode, for one epoch.
type epochQueue struct {
	seller *seller
	epoch  int64
	keys   *queue.Keys
	broker string // its id, or empty for none

	reservations, holdings *batcher.Batcher[string, queue.Holding]

	soldOut   atomic.Pointer[holderSet]
	drain     drainRate
	waiters   waiters
	listed    listing
	crowded   time.Time // when it was last listed as that; belongs to reserve
	confirmed confirmations
}

func newEpochQueue(s *seller, row *store.Product) *epochQueue {
	e := s.engine
	q := &epochQueue{seller: s, epoch: row.Epoch, keys: e.Keys(*row), broker: row.Broker, waiters: waiters{byTicket: map[int64]*waiter{}}}
	q.holdings = batcher.New(e.lifetime, func(ctx context.Context, users []string) ([]queue.Holding, error) {
		holdings, err := q.keys.Holdings(ctx, users)
		return holdings, q.check(err)
	})
	q.reservations = batcher.New(e.lifetime, q.reserve)
	return q
}

func (q *epochQueue) id() store.Queue { return store.Queue{Product: q.seller.id, Epoch: q.epoch} }

// serves reports whether q, which may be nil, is the queue that the row speaks of.
func (q *epochQueue) serves(row *store.Product) bool {
	return q != nil && q.epoch == row.Epoch && q.broker == row.Broker
}

func (q *epochQueue) reserve(ctx context.Context, users []string) ([]queue.Holding, error) {
	e := q.seller.engine
	holdings, ticket, left, err := q.keys.Reserve(ctx, e.QueueCapacity, users)
	if e.CommitWait <= 0 {
		q.listHolders(ctx, users, holdings) // every one is about to be told
	}
	if slices.ContainsFunc(holdings, func(h queue.Holding) bool { return h.Kind == queue.Reserved }) {
		q.seller.wakeWriter.send()
		if q.broker == "" {
			q.noteProgress(ticket, left)
		}
	}
	return holdings, q.check(err)
}

func (q *epochQueue) noteProgress(ticket, left int64) {
	s := q.seller
	progress := store.Progress{Ticket: ticket, Taken: s.row.Load().Stock - left, Seen: time.Now()}
	s.engine.reporter.note(q.id(), progress)
}

// check takes the queue out of use if err says that its keys are stale.
func (q *epochQueue) check(err error) error {
	if !errors.Is(err, queue.ErrStale) {
		return err
	}
	wasCurrent := q.seller.current.CompareAndSwap(q, nil)
	if wasCurrent {
		q.seller.noteChange()
		q.seller.wakeReconciler.send()
	}
	return errRerouted
}

func (q *epochQueue) submit(ctx context.Context, user string, now time.Time) (Reply, error) {
	m := q.seller.engine.Meter
	if row := q.seller.row.Load(); row.Ended || !row.EndsAt.IsZero() && !now.Before(row.EndsAt) {
		reply, err := q.status(ctx, user, now)
		m.Leave(frame.StageSoldOut, outcome(false, err), now)
		if !reply.Holds {
			reply = ended
		}
		return reply, err
	}
	if q.soldOut.Load().excludes(user, now) {
		m.Leave(frame.StageSoldOut, meter.Dropped, now)
		return SoldOut, nil
	}
	now = m.Leave(frame.StageSoldOut, meter.Passed, now)
	if !q.takesBuyers() {
		reply, err := q.status(ctx, user, now)
		if !reply.Holds {
			m.Leave(frame.StageBroker, meter.Failed, now)
			reply = Unavailable
		}
		return reply, err
	}

	// The unit is reserved even if the buyer hangs up, and the funnel should say so.
	holding, err := q.reservations.Await(user)
	m.Leave(frame.StageReserve, outcome(holding.Kind == queue.Reserved, err), now)
	if holding.Kind == queue.Full {
		m.QueueFull()
	}
	if wait := q.seller.engine.CommitWait; wait > 0 && holding.Ticket != 0 {
		if settled, ok := q.await(ctx, user, holding.Ticket, wait); ok {
			holding = settled
		}
		if holding.Waits() {
			// Once the buyer is told, any instance must find the unit without being given the product.
			_, _ = q.seller.engine.listings.Do(ctx, queue.Listing{User: user, Product: q.seller.id})
		}
	}
	return q.replyOnceConfirmed(ctx, holding, err)
}

func (q *epochQueue) status(ctx context.Context, user string, now time.Time) (Reply, error) {
	if q.soldOut.Load().excludes(user, now) {
		return none, nil
	}
	holding, err := q.holdings.Do(ctx, user)
	return q.replyOnceConfirmed(ctx, holding, err)
}

func (q *epochQueue) replyOnceConfirmed(ctx context.Context, h queue.Holding, err error) (Reply, error) {
	if err == nil {
		err = q.awaitBroker(ctx, h)
	}
	return q.reply(h), err
}

func (q *epochQueue) reply(h queue.Holding) Reply {
	product := q.seller.id
	switch h.Kind {
	case queue.Queued, queue.Reserved:
		return Reply{Answer: frame.AnswerQueuing, Product: product, Holds: true, Position: h.Position, Wait: q.drain.estimate(h.Position), ticket: h.Ticket}
	case queue.Ordered:
		return completed(product, h.OrderID)
	case queue.Dead:
		return Reply{Answer: frame.AnswerFailed, Product: product, Holds: true, Message: failedAndHeld}
	case queue.Refunded:
		return Reply{Answer: frame.AnswerFailed, Product: product, Message: failedAndReleased}
	case queue.SoldOut:
		return SoldOut
	case queue.Full:
		return queueFull
	case queue.Paused:
		return draining
	case queue.Ended:
		return ended
	default:
		return none
	}
}
