package engine

import (
	"context"
	"errors"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/seckill/internal/meter"
	"github.com/poolwatch/poolwatch/seckill/internal/queue"
	"github.com/poolwatch/poolwatch/seckill/internal/route"
	"github.com/poolwatch/poolwatch/seckill/internal/store"
)

// batch is entries on their way to being orders.
type batch struct {
	engine *Engine
	// place writes orders, all or none, and returns the new ones' ids by ticket.
	place   func(ctx context.Context, users []string, tickets []int64) (map[int64]int64, error)
	done    []queue.Outcome
	refused []refusal
}

type refusal struct {
	queue.Entry
	reason string
}

// write commits entries with a permit, which it keeps while review looks at the refused ones.
func (b *batch) write(ctx context.Context, entries []queue.Entry, review func() error) error {
	return b.engine.throughGate(ctx, len(entries), func() error {
		began := time.Now()
		err := b.commit(ctx, entries)
		if err == nil {
			err = review()
		}
		if !errors.Is(err, store.ErrFenced) {
			ordered := 0
			for _, o := range b.done {
				if o.OrderID != 0 {
					ordered++
				}
			}
			b.engine.Meter.Stage(frame.StageCommit, meter.Passed, time.Since(began), ordered)
			b.engine.Meter.Stage(frame.StageCommit, meter.Failed, time.Since(began), len(entries)-ordered)
		}
		return err
	})
}

// commit writes entries in one statement. If that is refused it halves them, so
// that an order which cannot be written holds up no other.
func (b *batch) commit(ctx context.Context, entries []queue.Entry) error {
	users, tickets := make([]string, len(entries)), make([]int64, len(entries))
	for i, e := range entries {
		users[i], tickets[i] = e.User, e.Ticket
	}
	orders, err := b.place(ctx, users, tickets)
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
	b.engine.Meter.Orders(len(orders))
	for _, e := range entries {
		if id, ok := orders[e.Ticket]; ok {
			b.done = append(b.done, queue.Outcome{Entry: e, OrderID: id})
		} else {
			b.refused = append(b.refused, refusal{Entry: e, reason: reason})
		}
	}
	return nil
}

// findEarlierOrders completes the entries that got no order now because they had
// one: from a writer that died before it settled, or a commit whose reply was lost.
func (b *batch) findEarlierOrders(ctx context.Context, product string) error {
	if len(b.refused) == 0 {
		return nil
	}
	buyers := make([]store.Buyer, len(b.refused))
	for i, r := range b.refused {
		buyers[i] = store.Buyer{Product: product, User: r.User}
	}
	buyerStates, err := b.engine.Store.BuyerStates(route.Writer.Or(ctx), buyers)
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
			b.done = append(b.done, queue.Outcome{Entry: r.Entry, OrderID: id})
		} else {
			still = append(still, r)
		}
	}
	b.refused = still
	return nil
}
