package desk

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/seckill/internal/books"
	"github.com/poolwatch/poolwatch/seckill/internal/queue"
	"github.com/poolwatch/poolwatch/seckill/internal/store"
)

const (
	// busyTick renews a sold-out answer twice within trustSoldOut. A product that
	// has no queue, and has had no buyer for idleAfter, is looked at every idleTick.
	busyTick  = 100 * time.Millisecond
	idleTick  = 500 * time.Millisecond
	idleAfter = 2 * time.Second

	// fallBackAfter keeps a blip from costing the queued buyers their units.
	fallBackAfter = time.Second
	// wantSyncFor is how long after its last buyer an instance still claims sync mode.
	wantSyncFor = 10 * time.Second
	renewEvery  = store.Lease / 3

	// strayAfter is how long an instance that has served a queue waits to rebuild it,
	// before it takes it that the others use another Redis.
	strayAfter = 2 * store.VouchSpan

	// So many rebuilds of one product within rebuildSpan are more than faults explain.
	manyRebuilds = 5
	rebuildSpan  = time.Minute
)

// keeper keeps a Desk's route in step with the stock row and with Redis.
type keeper struct {
	*Desk
	downSince, staleSince, renewed time.Time
	// served is the last epoch whose keys were good in this instance's Redis.
	served, expiredEpoch int64
	// rebuilt has the times of the last rebuilds, oldest first.
	rebuilt [manyRebuilds]time.Time
}

func (d *Desk) keep(ctx context.Context) {
	k := keeper{Desk: d}
	for ctx.Err() == nil {
		if err := store.IgnoreFenced(k.step(ctx)); err != nil && ctx.Err() == nil {
			d.floor.Warn("cannot keep the sale in step", d.id, err)
		}
		tick := idleTick
		hasBacklog := d.lane.Load() != nil && d.sighted.Load().Depth > 0
		if hasBacklog || d.askedWithin(idleAfter) {
			tick = busyTick
		}
		select {
		case <-time.After(tick):
		case <-d.wakeKeeper:
		case <-ctx.Done():
		}
	}
}

func (k *keeper) step(ctx context.Context) error {
	// The row is older than the look, so if it shows no lease then stale keys
	// are not those of a rebuild that is still loading.
	row := k.row.Load()
	switch {
	case !row.HasQueue() && (row.Ended || k.floor.wantsSync()):
		return k.withoutQueue(ctx, row)
	case k.floor.Ledger.Redis == nil:
		k.refuse(books.ErrNeedsRedis)
		return nil
	}
	l := k.lane.Load()
	if l == nil || l.epoch != row.Epoch {
		l = newLane(k.Desk, row)
	}
	asked := time.Now()
	look, err := l.line.Look(ctx)
	if err != nil && !errors.Is(err, queue.ErrStale) {
		return k.withoutRedis(ctx, row, err)
	}
	k.downSince = time.Time{}
	k.set(&k.redisDown, false)
	if err != nil || row.Mode == frame.ModeSync || row.Building {
		k.setLane(nil)
		return k.restore(ctx, row)
	}
	return k.follow(ctx, row, l, look, asked)
}

func (k *keeper) withoutQueue(ctx context.Context, row *store.Product) error {
	k.setLane(nil)
	k.set(&k.redisDown, false)
	k.set(&k.stray, false)
	if row.Ended {
		return k.expireKeys(ctx, row)
	}
	return k.holdSync(ctx, row)
}

func (k *keeper) follow(ctx context.Context, row *store.Product, l *lane, look queue.Look, asked time.Time) error {
	k.served = row.Epoch
	k.staleSince = time.Time{}
	k.sighted.Store(&sighting{Look: look, at: asked})
	l.noteProgress(look.Ticket, look.Left)
	l.drain.observe(look, asked)
	k.setLane(l)
	k.set(&k.stray, false)
	k.announceStock(look.Left)
	if look.Depth > 0 {
		k.wakeWriter.send()
	}
	switch {
	case row.Ended:
		return k.floor.Ledger.WindUp(ctx, *row)
	case k.floor.Sync && look.DeadLetters > look.Malformed:
		k.floor.Warn("the product stays in queue mode", k.id, errors.New("dead letters hold units; retry or refund them"))
	case k.floor.Sync:
		done, err := k.floor.Ledger.Drain(ctx, *row)
		if done {
			k.floor.Log.Info("drained the queue; selling from PostgreSQL", "product", k.id)
			k.floor.Reread(ctx)
		}
		return err
	}
	return l.trackSoldOut(ctx, look, asked)
}

// restore brings the queue back, unless a rebuilder or an instance that needs
// sync mode holds the lease, or the queue belongs to another Redis.
func (k *keeper) restore(ctx context.Context, row *store.Product) error {
	if row.Leased {
		k.staleSince = time.Time{}
		return nil
	}
	k.staleSince = cmp.Or(k.staleSince, time.Now())
	switch err := k.floor.Ledger.MayRebuild(ctx, *row, k.served); {
	case errors.Is(err, books.ErrInUse) && k.served != 0 && time.Since(k.staleSince) < strayAfter:
		return nil // the last report, perhaps its own, has yet to lapse
	case errors.Is(err, books.ErrStray), errors.Is(err, books.ErrInUse):
		k.refuse(err)
		return nil
	case err != nil:
		return err
	}
	k.set(&k.stray, false)
	defer k.floor.Reread(ctx)
	rebuilt, err := k.floor.Ledger.Rebuild(ctx, *row)
	if err == nil && row.Source != 0 {
		k.reportRebuild(rebuilt)
	}
	return err
}

func (k *keeper) refuse(why error) {
	k.set(&k.stray, true)
	k.floor.Warn("refusing a product", k.id, why)
}

func (k *keeper) reportRebuild(r store.Rebuilt) {
	k.floor.Meter.Event(frame.EventRebuilt, k.id)
	k.floor.Log.Info("rebuilt the sale in Redis", "product", k.id, "orders", r.Winners, "carried", r.Carried)
	k.rebuilt = [manyRebuilds]time.Time(append(k.rebuilt[1:], time.Now()))
	if time.Since(k.rebuilt[0]) < rebuildSpan {
		k.floor.Warn("the sale is rebuilt again and again", k.id, errors.New("its Redis keeps restarting, or loses keys"))
	}
}

func (k *keeper) withoutRedis(ctx context.Context, row *store.Product, cause error) error {
	if ctx.Err() != nil {
		return cause
	}
	k.floor.Warn("cannot reach Redis", k.id, cause)
	k.set(&k.redisDown, true)
	k.downSince = cmp.Or(k.downSince, time.Now())
	k.staleSince = time.Time{}
	if !k.floor.FallBack || time.Since(k.downSince) < fallBackAfter {
		return nil
	}
	// A Redis that others can reach, or that never had the queue, is no reason to leave it.
	if err := k.floor.Ledger.MayFallBack(*row, k.served); err != nil {
		k.floor.Warn("not falling back to PostgreSQL for now", k.id, err)
		return nil
	}
	if row.Mode == frame.ModeSync {
		return k.holdSync(ctx, row)
	}
	if !k.askedWithin(wantSyncFor) {
		return nil
	}
	if err := k.floor.Ledger.Store.FallBack(ctx, *row, queue.Address(k.floor.Ledger.Redis)); err != nil {
		return err
	}
	k.renewed = time.Now()
	k.floor.Log.Warn("selling from PostgreSQL; buyers who are queued keep their units only if enough are left when Redis returns", "product", k.id)
	k.floor.Reread(ctx)
	return nil
}

// holdSync claims sync mode for as long as this instance has buyers.
func (k *keeper) holdSync(ctx context.Context, row *store.Product) error {
	if row.Ended || time.Since(k.renewed) < renewEvery || !k.askedWithin(wantSyncFor) {
		return nil
	}
	k.renewed = time.Now()
	err := k.floor.Ledger.Store.HoldSync(ctx, *row)
	if err == nil && !row.Leased {
		k.floor.Reread(ctx)
	}
	return err
}

// expireKeys lets go of what a sale that ended in sync mode has left in Redis.
func (k *keeper) expireKeys(ctx context.Context, row *store.Product) error {
	if k.floor.wantsSync() || row.Epoch == k.expiredEpoch {
		return nil
	}
	err := k.floor.Ledger.WindUp(ctx, *row)
	if err == nil {
		k.expiredEpoch = row.Epoch
	}
	return err
}

func (k *keeper) setLane(l *lane) {
	if k.lane.Swap(l) != l {
		k.noteChange()
	}
}

func (k *keeper) set(flag *atomic.Bool, value bool) {
	if flag.Swap(value) != value {
		k.noteChange()
	}
}
