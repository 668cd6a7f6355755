package desk

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/seckill/internal/gather"
	"github.com/poolwatch/poolwatch/seckill/internal/meter"
	"github.com/poolwatch/poolwatch/seckill/internal/queue"
	"github.com/poolwatch/poolwatch/seckill/internal/store"
)

// lane sells a product in queue mode, for one epoch.
type lane struct {
	desk  *Desk
	epoch int64
	line  *queue.Line

	reservations, holdings *gather.Gatherer[string, queue.Holding]

	soldOut atomic.Pointer[holderSet]
	drain   drainRate
	waiters waiters
	listed  listing
}

func newLane(d *Desk, row *store.Product) *lane {
	f := d.floor
	l := &lane{desk: d, epoch: row.Epoch, line: f.Ledger.Line(*row), waiters: waiters{byTicket: map[int64]*waiter{}}}
	l.holdings = gather.New(f.life, func(ctx context.Context, users []string) ([]queue.Holding, error) {
		holdings, err := l.line.Holdings(ctx, users)
		return holdings, l.check(err)
	})
	l.reservations = gather.New(f.life, l.reserve)
	return l
}

func (l *lane) reserve(ctx context.Context, users []string) ([]queue.Holding, error) {
	f := l.desk.floor
	holdings, ticket, left, err := l.line.Reserve(ctx, f.QueueCapacity, users)
	if f.CommitWait <= 0 {
		// Every holder is about to be told, so one call lists them all.
		listings := make([]queue.Listing, 0, len(holdings))
		for i, h := range holdings {
			if h.Waits() {
				listings = append(listings, queue.Listing{User: users[i], Product: l.desk.id})
			}
		}
		_ = f.Ledger.Directory().Add(ctx, listings) // if it fails, the finder makes up for it
	}
	if slices.ContainsFunc(holdings, func(h queue.Holding) bool { return h.Kind == queue.Reserved }) {
		l.desk.wakeWriter.send()
		l.noteProgress(ticket, left)
	}
	return holdings, l.check(err)
}

func (l *lane) noteProgress(ticket, left int64) {
	d := l.desk
	progress := store.Progress{Ticket: ticket, Taken: d.row.Load().Stock - left, Seen: time.Now()}
	d.floor.reporter.note(store.Queue{Product: d.id, Epoch: l.epoch}, progress)
}

// check closes the lane if err says that its keys are stale.
func (l *lane) check(err error) error {
	if !errors.Is(err, queue.ErrStale) {
		return err
	}
	if l.desk.lane.CompareAndSwap(l, nil) {
		l.desk.noteChange()
		l.desk.wakeKeeper.send()
	}
	return errRerouted
}

func (l *lane) submit(ctx context.Context, user string, now time.Time) (Reply, error) {
	m := l.desk.floor.Meter
	if row := l.desk.row.Load(); row.Ended || !row.EndsAt.IsZero() && !now.Before(row.EndsAt) {
		reply, err := l.status(ctx, user, now)
		m.Leave(frame.StageSoldOut, outcome(false, err), now)
		if !reply.Holds {
			reply = ended
		}
		return reply, err
	}
	if l.soldOut.Load().excludes(user, now) {
		m.Leave(frame.StageSoldOut, meter.Dropped, now)
		return SoldOut, nil
	}
	now = m.Leave(frame.StageSoldOut, meter.Passed, now)

	holding, err := l.reservations.Do(ctx, user)
	m.Leave(frame.StageReserve, outcome(holding.Kind == queue.Reserved, err), now)
	if holding.Kind == queue.Full {
		m.QueueFull()
	}
	if wait := l.desk.floor.CommitWait; wait > 0 && holding.Ticket != 0 {
		if settled, ok := l.await(ctx, user, holding.Ticket, wait); ok {
			holding = settled
		}
		if holding.Waits() {
			// Once the buyer is told, any instance must find the unit without being given the product.
			_, _ = l.desk.floor.listings.Do(ctx, queue.Listing{User: user, Product: l.desk.id})
		}
	}
	return l.reply(holding), err
}

func (l *lane) status(ctx context.Context, user string, now time.Time) (Reply, error) {
	if l.soldOut.Load().excludes(user, now) {
		return none, nil
	}
	holding, err := l.holdings.Do(ctx, user)
	return l.reply(holding), err
}

func (l *lane) reply(h queue.Holding) Reply {
	product := l.desk.id
	switch h.Kind {
	case queue.Queued, queue.Reserved:
		return Reply{Answer: frame.AnswerQueuing, Product: product, Holds: true, Position: h.Position, Wait: l.drain.estimate(h.Position), ticket: h.Ticket}
	case queue.Ordered:
		return completed(product, h.OrderID)
	case queue.Dead:
		return Reply{Answer: frame.AnswerFailed, Product: product, Holds: true, Message: h.Reason + "; the unit is held until an operator has looked"}
	case queue.Refunded:
		return Reply{Answer: frame.AnswerFailed, Product: product, Message: h.Reason + "; the unit was released, and you may try again"}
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
