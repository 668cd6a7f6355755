package desk

import (
	"context"
	"errors"
	"time"

	"github.com/poolwatch/poolwatch/internal/model"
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

	// So many rebuilds of one product within rebuildSpan are more than faults explain.
	manyRebuilds = 5
	rebuildSpan  = time.Minute
)

// keeper keeps a Desk's route in step with the stock row and with Redis.
type keeper struct {
	*Desk
	downSince, renewed time.Time
	expiredEpoch       int64
	// rebuilt has the times of the last rebuilds, oldest first.
	rebuilt [manyRebuilds]time.Time
}

func (d *Desk) keep(ctx context.Context) {
	k := keeper{Desk: d}
	for ctx.Err() == nil {
		if err := k.step(ctx); err != nil && !errors.Is(err, store.ErrFenced) && ctx.Err() == nil {
			d.floor.Warn("cannot keep the sale in step", d.id, err)
		}
		tick := idleTick
		if d.askedWithin(idleAfter) || d.lane.Load() != nil && d.sighted.Load().Depth > 0 {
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
	if k.floor.Ledger.Redis == nil {
		return k.holdSync(ctx, row)
	}
	if row.Mode == model.ModeSync && row.Ended {
		return k.expireKeys(ctx, row)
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
	k.setRedisDown(false)
	if err != nil || row.Mode == model.ModeSync {
		k.setLane(nil)
		return k.restore(ctx, row)
	}
	return k.follow(ctx, row, l, look, asked)
}

func (k *keeper) follow(ctx context.Context, row *store.Product, l *lane, look queue.Look, asked time.Time) error {
	k.sighted.Store(&sighting{Look: look, at: asked})
	l.drain.observe(look, asked)
	k.setLane(l)
	k.announceStock(look.Left)
	if look.Depth > 0 {
		k.wakeWriter.send()
	}
	if row.Ended {
		return k.floor.Ledger.WindUp(ctx, *row)
	}
	return l.trackSoldOut(ctx, look, asked)
}

// restore brings the queue back, unless a rebuilder or an instance that needs
// sync mode holds the lease.
func (k *keeper) restore(ctx context.Context, row *store.Product) error {
	if row.Leased {
		return nil
	}
	defer k.floor.Reread(ctx)
	if row.Ended {
		return k.floor.Ledger.WindUp(ctx, *row)
	}
	if err := k.floor.Ledger.Rebuild(ctx, *row); err != nil {
		return err
	}
	if row.Epoch != 0 {
		k.reportRebuild()
	}
	return nil
}

func (k *keeper) reportRebuild() {
	k.floor.Meter.Event(model.EventRebuilt, k.id)
	k.rebuilt = [manyRebuilds]time.Time(append(k.rebuilt[1:], time.Now()))
	if time.Since(k.rebuilt[0]) < rebuildSpan {
		k.floor.Warn("the sale is rebuilt again and again", k.id, errors.New("all instances must use the same Redis, and it must not evict keys"))
		return
	}
	k.floor.Log.Info("rebuilt the sale in Redis from the orders", "product", k.id)
}

func (k *keeper) withoutRedis(ctx context.Context, row *store.Product, cause error) error {
	if ctx.Err() != nil {
		return cause
	}
	k.floor.Warn("cannot reach Redis", k.id, cause)
	k.setRedisDown(true)
	if k.downSince.IsZero() {
		k.downSince = time.Now()
	}
	if k.floor.FallBack && time.Since(k.downSince) >= fallBackAfter {
		return k.holdSync(ctx, row)
	}
	return nil
}

// holdSync claims sync mode for as long as this instance has buyers.
func (k *keeper) holdSync(ctx context.Context, row *store.Product) error {
	held := row.Mode == model.ModeSync && (row.Ended || time.Since(k.renewed) < renewEvery)
	if held || !k.askedWithin(wantSyncFor) {
		return nil
	}
	k.renewed = time.Now()
	if err := k.floor.Ledger.Store.HoldSync(ctx, k.id); err != nil {
		return err
	}
	if row.Mode == model.ModeQueue {
		k.floor.Log.Warn("selling from PostgreSQL; buyers who were queued must ask again", "product", k.id)
	}
	if row.Mode == model.ModeQueue || !row.Leased {
		k.floor.Reread(ctx)
	}
	return nil
}

// expireKeys lets go of what a sale that ended in sync mode has left in Redis.
func (k *keeper) expireKeys(ctx context.Context, row *store.Product) error {
	k.setLane(nil)
	if row.Epoch == k.expiredEpoch {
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
		k.changed.ring()
	}
}

func (k *keeper) setRedisDown(down bool) {
	if k.redisDown.Swap(down) != down {
		k.changed.ring()
	}
}
