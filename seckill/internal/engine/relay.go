package engine

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/seckill/internal/message"
	"github.com/poolwatch/poolwatch/seckill/internal/meter"
	"github.com/poolwatch/poolwatch/seckill/internal/queue"
	"github.com/poolwatch/poolwatch/seckill/internal/route"
	"github.com/poolwatch/poolwatch/seckill/internal/store"
)

// confirmTimeout outlasts the wait for another instance to take over a dead one's entries.
const confirmTimeout = 3 * time.Second

var errUnconfirmed = errors.New("the broker has not confirmed a reservation")

// confirmations is how much of a queue the broker has.
type confirmations struct {
	upTo     atomic.Int64
	advanced broadcast // notified when upTo rises or stuck is set
	waiting  atomic.Int64
	// stuck is set from a failure to confirm until a relay succeeds, or finds nothing to do.
	stuck atomic.Bool
}

func (c *confirmations) raise(ticket int64) {
	for was := c.upTo.Load(); ticket > was; was = c.upTo.Load() {
		if c.upTo.CompareAndSwap(was, ticket) {
			c.advanced.notify()
		}
	}
}

// takesBuyers is false while a new reservation could not be confirmed.
func (q *epochQueue) takesBuyers() bool {
	return q.broker == "" || q.seller.engine.Link.Up() && !q.confirmed.stuck.Load()
}

// relayBatch hands the stream's next entries to the broker.
func (q *epochQueue) relayBatch(ctx context.Context) (taken int, err error) {
	e := q.seller.engine
	if !e.Link.Up() || q.confirmed.stuck.Load() && e.rowsRead.Load() == nil {
		return 0, nil // they are left to instances that can
	}
	entries, malformed, err := q.keys.Take(ctx, e.writerName)
	e.Meter.Stage(frame.StageQueue, meter.Failed, 0, malformed)
	if err != nil {
		return 0, err
	}
	if len(entries) == 0 {
		q.confirmed.stuck.Store(false)
		return malformed, nil
	}
	began := time.Now()
	err = q.publish(ctx, entries)
	q.confirmed.stuck.Store(err != nil)
	e.Meter.Stage(frame.StageBroker, outcome(true, err), time.Since(began), len(entries))
	if err != nil {
		q.confirmed.advanced.notify()
		_ = q.keys.Release(ctx, entries) // or they are claimed a little later
		return 0, err
	}
	upTo, err := q.keys.Confirm(ctx, entries)
	q.confirmed.raise(upTo)
	return len(entries) + malformed, err
}

// publish returns nil only if the entries are sure to be written.
func (q *epochQueue) publish(ctx context.Context, entries []queue.Entry) error {
	e := q.seller.engine
	if err := e.Link.Publish(ctx, message.Reservations(q.id(), entries)...); err != nil {
		return err
	}
	// Redis cannot say this: a primary that has been replaced still takes its keys for good.
	// If no rebuild has begun by now, the marker of the next comes after these messages.
	ctx, cancel := context.WithTimeout(ctx, store.Timeout)
	defer cancel()
	row, err := e.Store.Product(route.Writer.Or(ctx), q.seller.id)
	if err == nil && (row.Epoch != q.epoch || row.Broker != q.broker) {
		return store.ErrFenced
	}
	return err
}

// awaitBroker returns nil once a buyer may be told of the holding.
func (q *epochQueue) awaitBroker(ctx context.Context, h queue.Holding) error {
	c := &q.confirmed
	if q.broker == "" || h.Ticket <= c.upTo.Load() {
		return nil
	}
	c.waiting.Add(1)
	defer c.waiting.Add(-1)
	q.seller.wakeListener.send()
	for timeout := time.After(confirmTimeout); ; {
		advanced, changed := c.advanced.next(), q.seller.changed.next()
		switch {
		case h.Ticket <= c.upTo.Load():
			return nil
		case q.seller.current.Load() != q:
			return errRerouted
		case !q.takesBuyers():
			return errUnconfirmed
		}
		select {
		case <-advanced:
		case <-changed:
		case <-timeout:
			c.stuck.Store(true) // the relay may hang for much longer
			return errUnconfirmed
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
