package engine

import (
	"context"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/seckill/internal/queue"
)

// relistEvery is how soon a buyer is found whom nobody listed, because an
// instance died between the reservation and its answer.
const relistEvery = time.Second

// A crowd's product is listed under every buyer, again after each crowdEvery. That
// lasts until every finder has had time to list the buyers themselves.
const (
	crowdEvery = time.Second
	crowdSpan  = crowdEvery + relistEvery + outOfDate
)

// listHolders lets any instance find the buyers without being given the product.
// If it fails, the finder makes up for it.
func (q *epochQueue) listHolders(ctx context.Context, users []string, holdings []queue.Holding) {
	directory, product := q.seller.engine.Directory(), q.seller.id
	switch {
	case time.Since(q.crowded) < crowdEvery:
	case len(users) >= queue.Crowd && slices.ContainsFunc(holdings, queue.Holding.Waits):
		if now := time.Now(); directory.AddCrowd(ctx, product, crowdSpan) == nil {
			q.crowded = now
		}
	default:
		var listings []queue.Listing
		for i, h := range holdings {
			if h.Waits() {
				listings = append(listings, queue.Listing{User: users[i], Product: product})
			}
		}
		_ = directory.Add(ctx, listings)
	}
}

// finder tells in which queues to look for a buyer, at a cost that does not grow
// with the products. It looks at them all only when one changes hands, and once
// in relistEvery. A Batcher calls it, one batch at a time.
type finder struct {
	engine *Engine

	// These are as of the last scan.
	scanned  time.Time
	changes  int64
	queues   []*epochQueue
	blocked  *seller
	fellBack bool

	// stamp is that of the directory in which every queue has been listed.
	stamp string
}

// location is where a buyer may hold a unit that is not yet an order.
type location struct {
	products []string
	// blocked is a seller whose queue cannot be asked just now, if there is one.
	blocked *seller
}

// listing is how much of a queue is in the directory. It belongs to the finder.
type listing struct {
	stamp  string
	ticket int64
	cursor queue.Cursor
}

func (f *finder) find(ctx context.Context, users []string) ([]location, error) {
	if f.changes != f.engine.changes.Load() || time.Since(f.scanned) > relistEvery {
		f.scan()
	}
	var products map[string][]string
	// With no queue of its own it asks only in case a product is new to it.
	hasQueues, mayGetOne := len(f.queues) > 0, !f.fellBack && !f.engine.wantsSync()
	if hasQueues || mayGetOne {
		var err error
		products, err = f.lookUp(ctx, users)
		if err != nil && hasQueues {
			return nil, err
		}
	}
	found := make([]location, len(users))
	for i, user := range users {
		found[i] = location{products: products[user], blocked: f.blocked}
	}
	return found, nil
}

func (f *finder) scan() {
	*f = finder{engine: f.engine, scanned: time.Now(), changes: f.engine.changes.Load()}
	for _, s := range f.engine.sellers.Load().all {
		q, open := s.route()
		switch {
		case s.row.Load().Mode == frame.ModeSync:
			f.fellBack = f.fellBack || s.redisDown.Load()
		case open && q != nil:
			f.queues = append(f.queues, q)
		default:
			f.blocked = s
		}
	}
}

func (f *finder) lookUp(ctx context.Context, users []string) (map[string][]string, error) {
	directory := f.engine.Directory()
	products, stamp, err := directory.Lookup(ctx, users)
	if err != nil || len(f.queues) == 0 || stamp != "" && stamp == f.stamp {
		return products, err
	}
	stamp, err = directory.Stamp(ctx)
	if err != nil {
		return nil, err
	}
	for _, q := range f.queues {
		if err := f.list(ctx, q, stamp); err != nil {
			return nil, err
		}
	}
	f.stamp = stamp
	products, _, err = directory.Lookup(ctx, users)
	return products, err
}

func (f *finder) list(ctx context.Context, q *epochQueue, stamp string) error {
	ticket, from := q.seller.lastRead.Load().Ticket, q.listed.cursor
	switch {
	case q.listed.stamp != stamp:
		from = queue.Cursor{}
	case q.listed.ticket == ticket:
		return nil
	}
	to, err := f.engine.Directory().List(ctx, q.seller.id, q.keys, from)
	if err == nil {
		q.listed = listing{stamp: stamp, ticket: ticket, cursor: to}
	}
	return err
}
