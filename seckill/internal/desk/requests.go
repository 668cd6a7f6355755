package desk

import (
	"context"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/seckill/internal/meter"
)

// Submit asks for a unit for a user who reached the sale at now.
func (f *Floor) Submit(ctx context.Context, product, user string, now time.Time) Reply {
	d, err := f.find(ctx, product)
	if d == nil {
		f.Meter.Leave(frame.StageSoldOut, outcome(false, err), now)
		return f.orUnavailable(ctx, product, unknown, err)
	}
	if row := d.row.Load(); now.Before(row.StartsAt) && !row.Ended {
		f.Meter.Leave(frame.StageSoldOut, meter.Dropped, now)
		return notStarted(row.StartsAt)
	}
	return d.serve(ctx, now, func(l *lane) (Reply, error) {
		if l == nil {
			return d.order(ctx, user, now)
		}
		return l.submit(ctx, user, now)
	})
}

// Holding says what a user holds of a product. Without a product, it speaks of
// a unit that is not yet an order if there is one, and else of the newest order.
func (f *Floor) Holding(ctx context.Context, product, user string) Reply {
	if product == "" {
		return f.anyStatus(ctx, user)
	}
	d, err := f.find(ctx, product)
	if d == nil {
		return f.orUnavailable(ctx, product, none, err)
	}
	return d.status(ctx, user)
}

func (d *Desk) status(ctx context.Context, user string) Reply {
	now := time.Now()
	return d.serve(ctx, now, func(l *lane) (Reply, error) {
		if l != nil {
			return l.status(ctx, user, now)
		}
		standing, err := d.standing(ctx, user)
		if standing.OrderID == 0 {
			return none, err
		}
		return completed(d.id, standing.OrderID), err
	})
}

func (f *Floor) anyStatus(ctx context.Context, user string) Reply {
	for deadline := time.Now().Add(changePatience); ; {
		where, err := f.finder.Do(ctx, user)
		if err != nil {
			return f.orUnavailable(ctx, "", none, err)
		}
		best := none
		for _, product := range where.products {
			switch reply := f.Holding(ctx, product, user); {
			case reply.Answer == frame.AnswerUnavailable, reply.Holds && reply.Answer != frame.AnswerCompleted:
				return reply
			case reply.OrderID > best.OrderID, best.Answer == frame.AnswerNone:
				best = reply
			}
		}
		if where.blocked == nil {
			return f.newestOrderOr(ctx, user, best)
		}
		if !where.blocked.awaitRoute(ctx, deadline) {
			return Unavailable
		}
	}
}

// newestOrderOr asks PostgreSQL after Redis, so that it sees an order that left the queue meanwhile.
func (f *Floor) newestOrderOr(ctx context.Context, user string, known Reply) Reply {
	latest, err := f.latest.Do(ctx, user)
	switch {
	case latest.ID > known.OrderID:
		return completed(latest.Product, latest.ID)
	case known.Answer != frame.AnswerNone:
		return known
	}
	return f.orUnavailable(ctx, "", none, err)
}

func outcome(passed bool, err error) meter.Outcome {
	switch {
	case err != nil:
		return meter.Failed
	case passed:
		return meter.Passed
	default:
		return meter.Dropped
	}
}

// Offer is a product as buyers see it.
type Offer struct {
	Product string `json:"productId"`
	Stock   int64  `json:"stock"`
	// OnSale is nil while this instance cannot see the product's queue.
	OnSale *int64 `json:"onSale"`
}

// Offers lists the products whose sales have started and not ended, newest first.
func (f *Floor) Offers() []Offer {
	offers, now := []Offer{}, time.Now()
	for _, d := range slices.Backward(f.desks.Load().all) {
		row := d.row.Load()
		if row.Ended || now.Before(row.StartsAt) {
			continue
		}
		offer := Offer{Product: d.id, Stock: row.Stock}
		if row.Mode == frame.ModeSync {
			offer.OnSale = &row.Remaining
		} else if look := d.sighted.Load(); look != nil && d.queueBlindness(now) == "" {
			offer.OnSale = &look.Left
		}
		offers = append(offers, offer)
	}
	return offers
}
