package desk

import (
	"context"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/seckill/internal/queue"
)

// relistEvery is how soon a buyer is found whom nobody listed, because an
// instance died between the reservation and its answer.
const relistEvery = time.Second

// finder tells in which queues to look for a buyer, at a cost that does not grow
// with the products. It looks at them all only when one changes hands, and once
// in relistEvery. A Gatherer calls it, one batch at a time.
type finder struct {
	floor *Floor

	// These are as of the last survey.
	surveyed time.Time
	changes  int64
	lanes    []*lane
	blocked  *Desk
	fellBack bool

	// stamp is that of the directory in which every lane has been listed.
	stamp string
}

// whereabouts is where a buyer may hold a unit that is not yet an order.
type whereabouts struct {
	products []string
	// blocked is a Desk whose queue cannot be asked just now, if there is one.
	blocked *Desk
}

// listing is how much of a lane is in the directory. It belongs to the finder.
type listing struct {
	stamp  string
	ticket int64
	cursor queue.Cursor
}

func (x *finder) find(ctx context.Context, users []string) ([]whereabouts, error) {
	if x.changes != x.floor.changes.Load() || time.Since(x.surveyed) > relistEvery {
		x.survey()
	}
	var products map[string][]string
	// With no queue of its own it asks only in case a product is new to it.
	hasQueues, mayGetOne := len(x.lanes) > 0, !x.fellBack && !x.floor.wantsSync()
	if hasQueues || mayGetOne {
		var err error
		products, err = x.lookUp(ctx, users)
		if err != nil && hasQueues {
			return nil, err
		}
	}
	found := make([]whereabouts, len(users))
	for i, user := range users {
		found[i] = whereabouts{products: products[user], blocked: x.blocked}
	}
	return found, nil
}

func (x *finder) survey() {
	*x = finder{floor: x.floor, surveyed: time.Now(), changes: x.floor.changes.Load()}
	for _, d := range x.floor.desks.Load().all {
		l, open := d.route()
		switch {
		case d.row.Load().Mode == frame.ModeSync:
			x.fellBack = x.fellBack || d.redisDown.Load()
		case open && l != nil:
			x.lanes = append(x.lanes, l)
		default:
			x.blocked = d
		}
	}
}

func (x *finder) lookUp(ctx context.Context, users []string) (map[string][]string, error) {
	directory := x.floor.Ledger.Directory()
	products, stamp, err := directory.Lookup(ctx, users)
	if err != nil || len(x.lanes) == 0 || stamp != "" && stamp == x.stamp {
		return products, err
	}
	stamp, err = directory.Stamp(ctx)
	if err != nil {
		return nil, err
	}
	for _, l := range x.lanes {
		if err := x.list(ctx, l, stamp); err != nil {
			return nil, err
		}
	}
	x.stamp = stamp
	products, _, err = directory.Lookup(ctx, users)
	return products, err
}

func (x *finder) list(ctx context.Context, l *lane, stamp string) error {
	ticket, from := l.desk.sighted.Load().Ticket, l.listed.cursor
	switch {
	case l.listed.stamp != stamp:
		from = queue.Cursor{}
	case l.listed.ticket == ticket:
		return nil
	}
	to, err := x.floor.Ledger.Directory().List(ctx, l.desk.id, l.line, from)
	if err == nil {
		l.listed = listing{stamp: stamp, ticket: ticket, cursor: to}
	}
	return err
}
