package books

import (
	"context"
	"errors"
	"time"

	"github.com/poolwatch/poolwatch/internal/model"
	"github.com/poolwatch/poolwatch/seckill/internal/queue"
	"github.com/poolwatch/poolwatch/seckill/internal/store"
)

// winnersPage is loaded in milliseconds, far within the lease.
const winnersPage = 5000

// Rebuild makes Redis's copy of a sale afresh from the orders. Reservations and
// dead letters are forgotten, and their units go back on sale. It returns
// store.ErrFenced if the stock row is leased, or is no longer as seen.
func (l Ledger) Rebuild(ctx context.Context, seen store.Product) error {
	// The new epoch is committed before any order is read, so none can be missed.
	epoch, err := l.Store.BeginRebuild(ctx, seen)
	if err != nil {
		return err
	}
	line := queue.NewLine(l.Redis, seen.ID, epoch)
	err = l.fill(ctx, line, seen, epoch)

	// Giving the lease up after a failure lets the next attempt start at once.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), store.Lease)
	defer cancel()
	ended := l.Store.EndRebuild(ctx, seen.ID, epoch)
	if errors.Is(ended, store.ErrFenced) {
		return errors.Join(ended, line.Delete(ctx))
	}
	return errors.Join(err, ended)
}

func (l Ledger) fill(ctx context.Context, line *queue.Line, seen store.Product, epoch int64) error {
	if err := l.Line(seen).Delete(ctx); err != nil {
		return err
	}
	var sellsFrom time.Time
	if seen.Mode == model.ModeQueue {
		// Instances may still be answering "sold out" from the old epoch.
		sellsFrom = time.Now().Add(store.Quiet)
	}
	if err := line.Begin(ctx); err != nil {
		return err
	}
	var winners int64
	for after, more := "", true; more; {
		orders, last, err := l.Store.Winners(ctx, seen.ID, after, winnersPage)
		if err == nil {
			err = line.Load(ctx, orders)
		}
		if err == nil {
			err = l.Store.RenewRebuild(ctx, seen.ID, epoch)
		}
		if err != nil {
			return err
		}
		winners += int64(len(orders))
		after, more = last, len(orders) == winnersPage
	}
	if !Sleep(ctx, time.Until(sellsFrom)) {
		return ctx.Err()
	}
	return line.Publish(ctx, seen.Stock, winners)
}
