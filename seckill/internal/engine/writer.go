package engine

import (
	"context"
	"errors"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/pause"
	"github.com/poolwatch/poolwatch/seckill/internal/meter"
	"github.com/poolwatch/poolwatch/seckill/internal/queue"
	"github.com/poolwatch/poolwatch/seckill/internal/route"
	"github.com/poolwatch/poolwatch/seckill/internal/store"
)

// write turns reservations into orders. One writer for each product is enough,
// since batches take turns at the stock row anyway. Local reservations and the
// reconciler wake it; a blocking read would hold a connection for every product.
func (s *seller) write(ctx context.Context) {
	lifetime := s.engine.lifetime
	for stopping := false; !stopping; {
		stopping = !s.wakeWriter.wait(ctx)
		if err := s.emptyQueue(lifetime, ctx.Err); err != nil && lifetime.Err() == nil {
			// The entries stay this writer's, and have used up no retry.
			s.engine.Warn("cannot write queued orders; they wait", s.id, err)
			pause.For(ctx, busyTick)
		}
	}
}

// emptyQueue writes until nothing is queued. Once stopped, it leaves what other
// instances go on adding to them.
func (s *seller) emptyQueue(ctx context.Context, stopped func() error) error {
	for {
		last := stopped() != nil
		// The row is read before the entries, so that its revision fences them.
		row, q := s.row.Load(), s.current.Load()
		if q == nil || row.Mode != frame.ModeQueue || row.Epoch != q.epoch {
			return nil
		}
		taken, err := q.writeBatch(ctx, row)
		switch err := q.check(err); {
		case errors.Is(err, store.ErrFenced):
			if _, err := s.engine.rows.Do(ctx, ""); err != nil {
				return err
			}
		case errors.Is(err, errRerouted):
		case err != nil, taken == 0, last && taken < queue.BatchSize:
			return err
		}
	}
}

// batch is entries on their way to being orders.
type batch struct {
	*epochQueue
	row     *store.Product
	taken   time.Time
	done    []queue.Completion
	refused []refusal
}

type refusal struct {
	queue.Entry
	reason string
}

func (q *epochQueue) writeBatch(ctx context.Context, row *store.Product) (taken int, err error) {
	e := q.seller.engine
	entries, malformed, err := q.keys.Take(ctx, e.writerName)
	e.Meter.Stage(frame.StageQueue, meter.Failed, 0, malformed)
	if err != nil || len(entries) == 0 {
		return malformed, err
	}
	b := batch{epochQueue: q, row: row, taken: time.Now(), done: make([]queue.Completion, 0, len(entries))}
	err = e.throughGate(ctx, len(entries), func() error {
		began := time.Now()
		err := b.commit(ctx, entries)
		if err == nil {
			err = b.findEarlierOrders(ctx)
		}
		if !errors.Is(err, store.ErrFenced) {
			e.Meter.Stage(frame.StageCommit, meter.Passed, time.Since(began), len(b.done))
			e.Meter.Stage(frame.StageCommit, meter.Failed, time.Since(began), len(entries)-len(b.done))
		}
		return err
	})
	if err != nil {
		return 0, err
	}
	return len(entries) + malformed, b.settle(ctx)
}

// commit writes entries in one statement. If that is refused it halves them, so
// that an order which cannot be written holds up no other.
func (b *batch) commit(ctx context.Context, entries []queue.Entry) error {
	users, tickets := make([]string, len(entries)), make([]int64, len(entries))
	for i, e := range entries {
		users[i], tickets[i] = e.User, e.Ticket
	}
	orders, err := b.seller.engine.Store.OrderBatch(ctx, *b.row, users, tickets)
	reason, refused := store.Refusal(err)
	switch half := len(entries) / 2; {
	case refused && half > 0:
		if err := b.commit(ctx, entries[:half]); err != nil {
			return err
		}
		return b.commit(ctx, entries[half:])
	case err == nil:
		reason = "the database wrote no order"
	case !refused:
		return err
	}
	b.seller.engine.Meter.Orders(len(orders))
	for _, e := range entries {
		if id, ok := orders[e.Ticket]; ok {
			b.done = append(b.done, queue.Completion{Entry: e, OrderID: id})
		} else {
			b.refused = append(b.refused, refusal{Entry: e, reason: reason})
		}
	}
	return nil
}

// findEarlierOrders completes the entries that got no order now because they had
// one: from a writer that died before it settled, or a commit whose reply was lost.
func (b *batch) findEarlierOrders(ctx context.Context) error {
	if len(b.refused) == 0 {
		return nil
	}
	buyers := make([]store.Buyer, len(b.refused))
	for i, r := range b.refused {
		buyers[i] = store.Buyer{Product: b.row.ID, User: r.User}
	}
	buyerStates, err := b.seller.engine.Store.BuyerStates(route.Writer.Or(ctx), buyers)
	// If the table cannot be read either, the entries have failed all the same:
	// a dead letter is checked for an order again before it is resolved.
	if _, refused := store.Refusal(err); refused {
		return nil
	}
	if err != nil {
		return err
	}
	still := b.refused[:0]
	for i, r := range b.refused {
		if id := buyerStates[i].OrderID; id != 0 {
			b.done = append(b.done, queue.Completion{Entry: r.Entry, OrderID: id})
		} else {
			still = append(still, r)
		}
	}
	b.refused = still
	return nil
}

// settle tells Redis first and the waiting buyers after, so that nobody hears
// QUEUING once they have heard COMPLETED.
func (b *batch) settle(ctx context.Context) error {
	if err := b.keys.Complete(ctx, b.done); err != nil {
		return err
	}
	m, writing := b.seller.engine.Meter, time.Since(b.taken)
	for _, c := range b.done {
		m.Stage(frame.StageQueue, meter.Passed, c.Waited+writing, 1)
		b.waiters.settle(c.Ticket, queue.Holding{Kind: queue.Ordered, OrderID: c.OrderID})
	}
	for _, r := range b.refused {
		switch counted, err := b.keys.Fail(ctx, r.Entry, r.reason); {
		case err != nil:
			return err
		case counted && r.LastTry():
			m.Failures(1)
			m.Stage(frame.StageQueue, meter.Failed, r.Waited+writing, 1)
			b.seller.engine.Warn("an order became a dead letter", b.row.ID, errors.New(r.reason))
		case counted:
			m.Retries(1)
		}
	}
	// A listing that stays behind is only a wrong hint, and goes when the sale ends.
	_ = b.seller.engine.Directory().Remove(ctx, b.row.ID, b.done)
	return nil
}
