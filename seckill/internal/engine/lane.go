package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/pause"
	"github.com/poolwatch/poolwatch/seckill/internal/meter"
	"github.com/poolwatch/poolwatch/seckill/internal/queue"
	"github.com/poolwatch/poolwatch/seckill/internal/store"
)

// letGoAfter is how long a consumer that cannot write keeps messages from the other instances.
const letGoAfter = 2 * time.Second

// lane writes one product's deliveries, so that a product whose row is locked holds
// up no other. It ends when it has none.
type lane struct {
	*consumer
	product string
	arrived signal
	waiting []*delivery // guarded by the consumer's mu
}

func (l *lane) run(ctx context.Context) error {
	var failingSince time.Time
	for ctx.Err() == nil {
		round, retryAt := l.next()
		switch {
		case len(round) == 0 && retryAt.IsZero():
			return nil
		case len(round) == 0:
			select {
			case <-time.After(time.Until(retryAt)):
			case <-l.arrived:
			case <-ctx.Done():
			}
			continue
		}
		// Cancelling a statement destroys its connection, so it runs on when the subscription ends.
		err := l.write(l.engine.lifetime, round)
		if err == nil {
			failingSince = time.Time{}
			continue
		}
		failingSince = cmp.Or(failingSince, time.Now())
		if time.Since(failingSince) > letGoAfter {
			return fmt.Errorf("write the orders of product %q: %w", l.product, err)
		}
		l.engine.Warn("cannot write queued orders; they wait", l.product, err)
		pause.For(ctx, busyTick)
	}
	return nil
}

// next returns a marker that has nothing before it, or a batch's worth of one epoch's
// deliveries; or else when a retry is due. With none of those, the lane is gone.
func (l *lane) next() (round []*delivery, retryAt time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.waiting = slices.DeleteFunc(l.waiting, (*delivery).isWritten)
	if len(l.waiting) == 0 {
		delete(l.lanes, l.product)
	}
	now, entries := time.Now(), 0
	for i, d := range l.waiting {
		switch {
		case d.IsMarker() && i == 0:
			return []*delivery{d}, retryAt
		case d.IsMarker(), len(round) > 0 && d.Epoch != round[0].Epoch, entries+len(d.Entries) > queue.BatchSize:
			return round, retryAt
		case !d.due.After(now):
			round, entries = append(round, d), entries+len(d.Entries)
		case retryAt.IsZero() || d.due.Before(retryAt):
			retryAt = d.due
		}
	}
	return round, retryAt
}

func (d *delivery) isWritten() bool {
	select {
	case <-d.written:
		return true
	default:
		return false
	}
}

// write returns an error only for an outage, which uses up no retry.
func (l *lane) write(ctx context.Context, round []*delivery) (err error) {
	from := store.Origin{Queue: round[0].Queue, Broker: l.broker}
	var refused []refusal
	if round[0].IsMarker() {
		err = l.engine.Store.CatchUp(ctx, from)
	} else {
		var entries []queue.Entry
		for _, d := range round {
			entries = append(entries, d.Entries...)
		}
		refused, err = l.engine.writeDelivered(ctx, from, entries)
	}
	// What is fenced is a repeat, or was never promised to anybody.
	if store.IgnoreFenced(err) != nil {
		return err
	}
	l.engine.Meter.Retries(len(refused))
	again := make(map[int64]bool, len(refused))
	for _, r := range refused {
		again[r.Ticket] = true
	}
	for _, d := range round {
		var left []queue.Entry
		for _, e := range d.Entries {
			if again[e.Ticket] {
				left, d.due = append(left, e.Failed()), time.Now().Add(e.Backoff())
			}
		}
		if len(left) == 0 {
			close(d.written)
		} else {
			d.Entries = left
		}
	}
	return nil
}

// writeDelivered makes entries orders or failures, and returns those that have a retry left.
func (e *Engine) writeDelivered(ctx context.Context, from store.Origin, entries []queue.Entry) ([]refusal, error) {
	b := batch{engine: e, done: make([]queue.Outcome, 0, len(entries))}
	b.place = func(ctx context.Context, users []string, tickets []int64) (map[int64]int64, error) {
		return e.Store.OrderDelivered(ctx, from, users, tickets)
	}
	err := b.write(ctx, entries, func() error {
		if err := b.findOutcomes(ctx, from.Queue); err != nil {
			return err
		}
		return b.giveUp(ctx, from)
	})
	if len(b.done) > 0 {
		e.wakeResults.send()
		e.settleDelivered(ctx, from.Queue, b.done)
	}
	if err != nil {
		return nil, err
	}
	return b.refused, nil
}

// findOutcomes moves the refused entries that have an order or a failure to the done ones.
func (b *batch) findOutcomes(ctx context.Context, q store.Queue) error {
	if err := b.findEarlierOrders(ctx, q.Product); err != nil || len(b.refused) == 0 {
		return err
	}
	tickets := make([]int64, len(b.refused))
	for i, r := range b.refused {
		tickets[i] = r.Ticket
	}
	reasons, err := b.engine.Store.FailedTickets(ctx, q, tickets)
	b.refused = slices.DeleteFunc(b.refused, func(r refusal) bool {
		reason, failed := reasons[r.Ticket]
		if failed {
			b.done = append(b.done, queue.Outcome{Entry: r.Entry, Reason: reason})
		}
		return failed
	})
	return err
}

// giveUp makes dead letters of the refused entries that have had their last try.
func (b *batch) giveUp(ctx context.Context, from store.Origin) error {
	var users, reasons []string
	var tickets []int64
	for _, r := range b.refused {
		if r.LastTry() {
			users, tickets, reasons = append(users, r.User), append(tickets, r.Ticket), append(reasons, r.reason)
		}
	}
	if len(users) == 0 {
		return nil
	}
	failed, err := b.engine.Store.FailDelivered(ctx, from, users, tickets, reasons)
	if err != nil {
		return err
	}
	if failed > 0 {
		b.engine.Meter.Failures(failed)
		b.engine.Warn("an order became a dead letter", from.Product, errors.New(reasons[0]))
	}
	return b.findOutcomes(ctx, from.Queue)
}

// settleDelivered tells Redis, and then the waiting buyers. If Redis cannot be told,
// a sweep or a rebuild makes up for it.
func (e *Engine) settleDelivered(ctx context.Context, id store.Queue, done []queue.Outcome) {
	var q *epochQueue
	if s := e.sellers.Load().byID[id.Product]; s != nil {
		if s.redisDown.Load() {
			return
		}
		q = s.current.Load()
	}
	settled, err := queue.NewKeys(e.Redis, id.Product, id.Epoch).Settle(ctx, done)
	if err != nil || !settled {
		return
	}
	for _, o := range done {
		left := meter.Passed
		if o.OrderID == 0 {
			left = meter.Failed
		}
		e.Meter.Stage(frame.StageQueue, left, o.Waited, 1)
		if q != nil && q.epoch == id.Epoch {
			q.waiters.settle(o.Ticket, o.Holding())
		}
	}
	_ = e.Directory().Remove(ctx, id.Product, done) // a listing that stays is only a wrong hint
}
