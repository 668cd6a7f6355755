package books

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/seckill/internal/pause"
	"github.com/poolwatch/poolwatch/seckill/internal/queue"
	"github.com/poolwatch/poolwatch/seckill/internal/store"
)

// winnersPage is loaded in milliseconds.
const winnersPage = 5000

// Rebuild makes Redis's copy of a sale afresh: from the orders, and from the
// entries and dead letters that the old keys still hold. Those keys stay the
// queue of record until it has finished, so it may fail at any point. It returns
// store.ErrFenced if the stock row is leased, or is no longer as seen.
func (l Ledger) Rebuild(ctx context.Context, seen store.Product) (store.Rebuilt, error) {
	// The new epoch is committed before any order is read, so none can be missed.
	epoch, err := l.Store.BeginRebuild(ctx, seen, queue.Address(l.Redis))
	if err != nil {
		return store.Rebuilt{}, err
	}
	line := queue.NewLine(l.Redis, seen.ID, epoch)
	// The lease must hold while the rebuilder waits, as it does for a lock on the orders.
	filling, filled := context.WithCancel(ctx)
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for pause.For(filling, store.Lease/3) {
			_ = l.Store.LeaseRebuild(ctx, seen.ID, epoch, store.Lease) // if the lease is lost, finishing is fenced
		}
	})
	rebuilt, err := l.fill(ctx, line, seen)
	filled()
	renewing.Wait()

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), store.Lease)
	defer cancel()
	if err != nil {
		// Giving the lease up lets the next attempt start at once.
		return rebuilt, errors.Join(err, l.Store.LeaseRebuild(ctx, seen.ID, epoch, 0))
	}
	switch err := l.Store.FinishRebuild(ctx, seen, epoch, rebuilt); {
	case errors.Is(err, store.ErrFenced):
		return rebuilt, errors.Join(err, line.Delete(ctx))
	case err != nil:
		return rebuilt, err
	}
	return rebuilt, l.Source(seen).Delete(ctx)
}

// Source returns the keys that have the product's queue.
func (l Ledger) Source(row store.Product) *queue.Line {
	return queue.NewLine(l.Redis, row.ID, row.Source)
}

func (l Ledger) fill(ctx context.Context, line *queue.Line, seen store.Product) (store.Rebuilt, error) {
	var sellsFrom time.Time
	if seen.Mode == frame.ModeQueue {
		// Instances may still be answering "sold out" from the old epoch.
		sellsFrom = time.Now().Add(store.Quiet)
	}
	if seen.Epoch != seen.Source {
		if err := l.Line(seen).Delete(ctx); err != nil {
			return store.Rebuilt{}, err
		}
	}
	// Publishing fails if the server changes after Begin, so the old keys are read from one server.
	if err := line.Begin(ctx); err != nil {
		return store.Rebuilt{}, err
	}
	backlog, err := l.Source(seen).Salvage(ctx)
	if err != nil {
		return store.Rebuilt{}, err
	}
	r := store.Rebuilt{FoundTicket: -1, Ticket: backlog.Ticket}
	if backlog.Whole || !seen.HasQueue() {
		r.FoundTicket = backlog.Ticket
	}
	r.Winners, err = l.loadWinners(ctx, line, seen.ID, backlog)
	if err != nil {
		return r, err
	}
	unordered := max(0, seen.Stock-r.Winners)
	r.Carried, r.Dropped = backlog.Fit(unordered)
	if !pause.For(ctx, time.Until(sellsFrom)) {
		return r, ctx.Err()
	}
	return r, line.Publish(ctx, queue.Opening{Winners: r.Winners, Left: unordered - r.Carried, Closed: seen.Ended}, backlog)
}

func (l Ledger) loadWinners(ctx context.Context, line *queue.Line, id string, backlog *queue.Backlog) (winners int64, err error) {
	for after, more := "", true; more; {
		orders, last, err := l.Store.Winners(ctx, id, after, winnersPage)
		if err == nil {
			err = line.Load(ctx, orders)
		}
		if err != nil {
			return 0, err
		}
		backlog.Settle(orders)
		winners += int64(len(orders))
		after = last
		more = len(orders) == winnersPage
	}
	return winners, nil
}
