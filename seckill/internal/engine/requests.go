package engine

import (
	"context"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/seckill/internal/meter"
)

// Submit asks for a unit for a user who reached the sale at now.
func (e *Engine) Submit(ctx context.Context, product, user string, now time.Time) Reply {
	s, err := e.find(ctx, product)
	if s == nil {
		e.Meter.Leave(frame.StageSoldOut, outcome(false, err), now)
		return e.orUnavailable(ctx, product, unknown, err)
	}
	if row := s.row.Load(); now.Before(row.StartsAt) && !row.Ended {
		e.Meter.Leave(frame.StageSoldOut, meter.Dropped, now)
		return notStarted(row.StartsAt)
	}
	return s.serve(ctx, now, func(q *epochQueue) (Reply, error) {
		if q == nil {
			return s.order(ctx, user, now)
		}
		return q.submit(ctx, user, now)
	})
}

// Holding says what a user holds of a product. Without a product, it speaks of
// a unit that is not yet an order if there is one, and else of the newest order.
func (e *Engine) Holding(ctx context.Context, product, user string) Reply {
	if product == "" {
		return e.anyStatus(ctx, user)
	}
	s, err := e.find(ctx, product)
	if s == nil {
		return e.orUnavailable(ctx, product, none, err)
	}
	return s.status(ctx, user)
}

func (s *seller) status(ctx context.Context, user string) Reply {
	now := time.Now()
	return s.serve(ctx, now, func(q *epochQueue) (Reply, error) {
		if q != nil {
			return q.status(ctx, user, now)
		}
		buyerState, err := s.buyerState(ctx, user)
		if buyerState.OrderID == 0 {
			return none, err
		}
		return completed(s.id, buyerState.OrderID), err
	})
}

func (e *Engine) anyStatus(ctx context.Context, user string) Reply {
	for deadline := time.Now().Add(changeTimeout); ; {
		where, err := e.finder.Do(ctx, user)
		if err != nil {
			return e.orUnavailable(ctx, "", none, err)
		}
		best := none
		for _, product := range where.products {
			switch reply := e.Holding(ctx, product, user); {
			case reply.Answer == frame.AnswerUnavailable, reply.Holds && reply.Answer != frame.AnswerCompleted:
				return reply
			case reply.OrderID > best.OrderID, best.Answer == frame.AnswerNone:
				best = reply
			}
		}
		if where.blocked == nil {
			return e.newestOrderOr(ctx, user, best)
		}
		if !where.blocked.awaitRoute(ctx, deadline) {
			return Unavailable
		}
	}
}

// newestOrderOr asks PostgreSQL after Redis, so that it sees an order that left the queue meanwhile.
func (e *Engine) newestOrderOr(ctx context.Context, user string, known Reply) Reply {
	latest, err := e.latest.Do(ctx, user)
	switch {
	case latest.ID > known.OrderID:
		return completed(latest.Product, latest.ID)
	case known.Answer != frame.AnswerNone:
		return known
	}
	return e.orUnavailable(ctx, "", none, err)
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
