package engine

import (
	"context"
	"errors"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/pause"
	"github.com/poolwatch/poolwatch/seckill/internal/meter"
	"github.com/poolwatch/poolwatch/seckill/internal/queue"
	"github.com/poolwatch/poolwatch/seckill/internal/store"
)

// write turns reservations into orders, or relays them to the broker. One writer for each product is enough,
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
		if !q.serves(row) || row.Mode != frame.ModeQueue {
			return nil
		}
		taken, err := q.takeBatch(ctx, row)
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

func (q *epochQueue) takeBatch(ctx context.Context, row *store.Product) (taken int, err error) {
	if q.broker != "" {
		return q.relayBatch(ctx)
	}
	return q.writeBatch(ctx, row)
}

func (q *epochQueue) writeBatch(ctx context.Context, row *store.Product) (taken int, err error) {
	e := q.seller.engine
	entries, malformed, err := q.keys.Take(ctx, e.writerName)
	e.Meter.Stage(frame.StageQueue, meter.Failed, 0, malformed)
	if err != nil || len(entries) == 0 {
		return malformed, err
	}
	b, began := batch{engine: e, done: make([]queue.Outcome, 0, len(entries))}, time.Now()
	b.place = func(ctx context.Context, users []string, tickets []int64) (map[int64]int64, error) {
		return e.Store.OrderBatch(ctx, *row, users, tickets)
	}
	if err := b.write(ctx, entries, func() error { return b.findEarlierOrders(ctx, row.ID) }); err != nil {
		return 0, err
	}
	return len(entries) + malformed, q.settle(ctx, b, began)
}

// settle tells Redis first and the waiting buyers after, so that nobody hears
// QUEUING once they have heard COMPLETED.
func (q *epochQueue) settle(ctx context.Context, b batch, taken time.Time) error {
	if err := q.keys.Complete(ctx, b.done); err != nil {
		return err
	}
	m, writing := b.engine.Meter, time.Since(taken)
	for _, c := range b.done {
		m.Stage(frame.StageQueue, meter.Passed, c.Waited+writing, 1)
		q.waiters.settle(c.Ticket, c.Holding())
	}
	for _, r := range b.refused {
		switch counted, err := q.keys.Fail(ctx, r.Entry, r.reason); {
		case err != nil:
			return err
		case counted && r.LastTry():
			m.Failures(1)
			m.Stage(frame.StageQueue, meter.Failed, r.Waited+writing, 1)
			b.engine.Warn("an order became a dead letter", q.seller.id, errors.New(r.reason))
		case counted:
			m.Retries(1)
		}
	}
	// A listing that stays behind is only a wrong hint, and goes when the sale ends.
	_ = b.engine.Directory().Remove(ctx, q.seller.id, b.done)
	return nil
}
