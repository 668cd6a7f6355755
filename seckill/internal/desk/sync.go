package desk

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
func (d *Desk) order(ctx context.Context, user string, now time.Time) (Reply, error) {
	m := d.floor.Meter
	if d.exhausted.Load() || d.row.Load().Ended {
		// Nothing is left to fight over, so these buyers share one read and take no permit.
		if reply, final, err := d.explain(ctx, user); final || err != nil {
			m.Leave(frame.StageSoldOut, outcome(false, err), now)
			return reply, err
		}
	}
	m.Leave(frame.StageSoldOut, meter.Passed, now)

	var orderID int64
	err := d.floor.throughGate(ctx, 1, func() (err error) {
		began := time.Now()
		orderID, err = d.floor.Ledger.Store.Order(ctx, store.Buyer{Product: d.id, User: user}, d.floor.Ungated)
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
		return d.failed(ctx, user, err)
	case orderID != 0:
		m.Orders(1)
		return completed(d.id, orderID), nil
	}
	reply, final, err := d.explain(ctx, user)
	if err == nil && !final {
		err = errRerouted
	}
	return reply, err
}

func (d *Desk) failed(ctx context.Context, user string, cause error) (Reply, error) {
	d.floor.Meter.Failures(1)
	reason, refused := store.Refusal(cause)
	if !refused {
		return Reply{}, cause
	}
	d.floor.Warn("cannot write an order", d.id, errors.New(reason))
	if reply, final, err := d.explain(ctx, user); final || err != nil {
		return reply, err
	}
	return Reply{Answer: frame.AnswerFailed, Message: reason}, nil
}

// explain looks for the user's order in a new statement, which sees whatever
// committed while the last one waited. It is not final if the user can still buy.
func (d *Desk) explain(ctx context.Context, user string) (reply Reply, final bool, err error) {
	switch standing, err := d.standing(ctx, user); {
	case err != nil:
		return Reply{}, false, err
	case standing.OrderID != 0:
		return completed(d.id, standing.OrderID), true, nil
	case standing.Mode == "":
		return unknown, true, nil
	case standing.Ended:
		return ended, true, nil
	case standing.SoldOut:
		d.exhausted.Store(true)
		return SoldOut, true, nil
	}
	return Reply{}, false, nil
}

// standing asks PostgreSQL, which has the whole answer only in sync mode.
func (d *Desk) standing(ctx context.Context, user string) (store.Standing, error) {
	standing, err := d.floor.standings.Do(ctx, store.Buyer{Product: d.id, User: user})
	if standing.Mode == frame.ModeQueue {
		d.floor.Reread(ctx)
		return store.Standing{}, errRerouted
	}
	return standing, err
}

// throughGate calls write with a permit, on behalf of n buyers.
func (f *Floor) throughGate(ctx context.Context, n int, write func() error) error {
	if f.Gate == nil {
		f.Meter.Stage(frame.StageGate, meter.Passed, 0, n)
		return write()
	}
	began := time.Now()
	permit, err := f.Gate.Acquire(ctx)
	f.Meter.Stage(frame.StageGate, outcome(err == nil, nil), time.Since(began), n)
	if err != nil {
		return err
	}
	defer permit.Release()
	return write()
}
