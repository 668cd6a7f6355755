package inventory

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/pause"
	"github.com/poolwatch/poolwatch/seckill/internal/queue"
	"github.com/poolwatch/poolwatch/seckill/internal/route"
	"github.com/poolwatch/poolwatch/seckill/internal/store"
)

// winnersPage is loaded in milliseconds.
const winnersPage = 5000

// Rebuild makes Redis's copy of a sale afresh: from the orders, and from the
// entries and dead letters that the old keys still hold. With a broker it first has
// the backlog written. The old keys stay until it has finished, so it may fail at any point. It returns
// store.ErrFenced if the stock row is leased, or is no longer as seen.
func (m Manager) Rebuild(ctx context.Context, seen store.Product) (store.Rebuilt, error) {
	ctx = route.Rebuild.Or(ctx)
	if seen.HasBacklog() && seen.Broker != m.Link.ID() {
		return store.Rebuilt{}, ErrNeedsBroker
	}
	// The new epoch is committed before any order is read, so none can be missed.
	epoch, err := m.Store.BeginRebuild(ctx, seen, queue.Address(m.Redis))
	if err != nil {
		return store.Rebuilt{}, err
	}
	keys := queue.NewKeys(m.Redis, seen.ID, epoch)
	// The lease must hold while the rebuilder waits, as it does for a lock on the orders.
	filling, filled := context.WithCancel(ctx)
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for pause.For(filling, store.Lease/3) {
			_ = m.Store.LeaseRebuild(ctx, seen.ID, epoch, store.Lease) // if the lease is lost, finishing is fenced
		}
	})
	rebuilt, err := m.fill(ctx, keys, seen, epoch)
	filled()
	renewing.Wait()

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), store.Lease)
	defer cancel()
	if err != nil {
		// Giving the lease up lets the next attempt start at once.
		return rebuilt, errors.Join(err, m.Store.LeaseRebuild(ctx, seen.ID, epoch, 0))
	}
	switch err := m.Store.FinishRebuild(ctx, seen, epoch, rebuilt); {
	case errors.Is(err, store.ErrFenced):
		return rebuilt, errors.Join(err, keys.Delete(ctx))
	case err != nil:
		return rebuilt, err
	}
	return rebuilt, m.Source(seen).Delete(ctx)
}

// Source returns the keys that have the product's queue.
func (m Manager) Source(row store.Product) *queue.Keys {
	return queue.NewKeys(m.Redis, row.ID, row.Source)
}

func (m Manager) fill(ctx context.Context, keys *queue.Keys, seen store.Product, epoch int64) (store.Rebuilt, error) {
	var sellsFrom time.Time
	if seen.Mode == frame.ModeQueue {
		// Instances may still be answering "sold out" from the old epoch.
		sellsFrom = time.Now().Add(store.Quiet)
	}
	if seen.Epoch != seen.Source {
		if err := m.Keys(seen).Delete(ctx); err != nil {
			return store.Rebuilt{}, err
		}
	}
	// Publishing fails if the server changes after Begin, so the old keys are read from one server.
	if err := keys.Begin(ctx); err != nil {
		return store.Rebuilt{}, err
	}
	backlog, err := m.Source(seen).SealAndRead(ctx)
	if err == nil && seen.HasBacklog() {
		err = m.awaitBacklog(ctx, seen, epoch)
	}
	if err == nil {
		err = m.recallFailures(ctx, seen, backlog)
	}
	if err != nil {
		return store.Rebuilt{}, err
	}
	r := store.Rebuilt{FoundTicket: -1, Ticket: backlog.Ticket}
	if backlog.Whole || !seen.HasQueue() {
		r.FoundTicket = backlog.Ticket
	}
	r.Winners, err = m.loadWinners(ctx, keys, seen.ID, backlog)
	if err != nil {
		return r, err
	}
	unordered := max(0, seen.Stock-r.Winners)
	r.Carried, r.Dropped = backlog.Fit(unordered)
	if users, reasons := backlog.Letters(); seen.Broker != "" && len(users) > 0 {
		if err := m.Store.KeepLetters(ctx, seen, users, reasons); err != nil {
			return r, err
		}
	}
	if !pause.For(ctx, time.Until(sellsFrom)) {
		return r, ctx.Err()
	}
	return r, keys.Publish(ctx, queue.Opening{Winners: r.Winners, Left: unordered - r.Carried, Closed: seen.Ended}, backlog)
}

func (m Manager) loadWinners(ctx context.Context, keys *queue.Keys, id string, backlog *queue.Backlog) (winners int64, err error) {
	for after, more := "", true; more; {
		orders, last, err := m.Store.Winners(ctx, id, after, winnersPage)
		if err == nil {
			err = keys.Load(ctx, orders)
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
