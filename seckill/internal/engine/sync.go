package engine

import (
	"context"
	"errors"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/poolwatch"
	"github.com/poolwatch/poolwatch/seckill/internal/meter"
	"github.com/poolwatch/poolwatch/seckill/internal/store"
)

// order sells in sync mode: a permit, then one statement.
func (s *seller) order(ctx context.Context, user string, now time.Time) (Reply, error) {
	m := s.engine.Meter
	if s.exhausted.Load() || s.row.Load().Ended {
		// Nothing is left to fight over, so these buyers share one read and take no permit.
		if reply, final, err := s.explain(ctx, user); final || err != nil {
			m.Leave(frame.StageSoldOut, outcome(false, err), now)
			return reply, err
		}
	}
	m.Leave(frame.StageSoldOut, meter.Passed, now)

	var orderID int64
	err := s.engine.throughGate(ctx, 1, func() (err error) {
		began := time.Now()
		orderID, err = s.engine.Store.Order(ctx, store.Buyer{Product: s.id, User: user}, s.engine.Ungated)
		if errors.Is(err, context.Canceled) {
			m.Leave(frame.StageCommit, meter.Dropped, began) // the buyer hung up
		} else {
			m.Leave(frame.StageCommit, outcome(orderID != 0, err), began)
		}
		return err
	})
	switch {
	case errors.Is(err, poolwatch.ErrBusy):
		return gateBusy, nil
	case err != nil && ctx.Err() != nil:
		return Reply{}, err
	case err != nil:
		return s.failed(ctx, user, err)
	case orderID != 0:
		m.Orders(1)
		s.engine.wakeResults.send()
		return completed(s.id, orderID), nil
	}
	reply, final, err := s.explain(ctx, user)
	if err == nil && !final {
		err = errRerouted
	}
	return reply, err
}

func (s *seller) failed(ctx context.Context, user string, cause error) (Reply, error) {
	s.engine.Meter.Failures(1)
	reason, refused := store.Refusal(cause)
	if !refused {
		return Reply{}, cause
	}
	s.engine.Warn("cannot write an order", s.id, errors.New(reason))
	if reply, final, err := s.explain(ctx, user); final || err != nil {
		return reply, err
	}
	return Reply{Answer: frame.AnswerFailed, Message: failedAndReleased}, nil
}

// explain looks for the user's order in a new statement, which sees whatever
// committed while the last one waited. It is not final if the user can still buy.
func (s *seller) explain(ctx context.Context, user string) (reply Reply, final bool, err error) {
	switch buyerState, err := s.buyerState(ctx, user); {
	case err != nil:
		return Reply{}, false, err
	case buyerState.OrderID != 0:
		return completed(s.id, buyerState.OrderID), true, nil
	case buyerState.Mode == "":
		return unknown, true, nil
	case buyerState.Ended:
		return ended, true, nil
	case buyerState.SoldOut:
		s.exhausted.Store(true)
		return SoldOut, true, nil
	}
	return Reply{}, false, nil
}

// buyerState asks PostgreSQL, which has the whole answer only in sync mode.
func (s *seller) buyerState(ctx context.Context, user string) (store.BuyerState, error) {
	buyerState, err := s.engine.buyerStates.Do(ctx, store.Buyer{Product: s.id, User: user})
	if buyerState.Mode == frame.ModeQueue {
		s.engine.Reread(ctx)
		return store.BuyerState{}, errRerouted
	}
	return buyerState, err
}

// throughGate calls write with a permit, on behalf of n buyers.
func (e *Engine) throughGate(ctx context.Context, n int, write func() error) error {
	if e.Gate == nil {
		e.Meter.Stage(frame.StageGate, meter.Passed, 0, n)
		return write()
	}
	began := time.Now()
	permit, err := e.Gate.Acquire(ctx)
	e.Meter.Stage(frame.StageGate, outcome(err == nil, nil), time.Since(began), n)
	if err != nil {
		return err
	}
	defer permit.Release()
	return write()
}
