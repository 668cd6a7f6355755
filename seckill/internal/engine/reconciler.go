package engine

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/seckill/internal/inventory"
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
	strayAfter = 2 * store.InUseSpan

	// So many rebuilds of one product within rebuildSpan are more than faults explain.
	manyRebuilds = 5
	rebuildSpan  = time.Minute
)

// reconciler keeps a seller's route in step with the stock row and with Redis.
type reconciler struct {
	*seller
	downSince, staleSince, renewed time.Time
	// served is the last epoch whose keys were good in this instance's Redis.
	served, expiredEpoch int64
	// rebuilt has the times of the last rebuilds, oldest first.
	rebuilt [manyRebuilds]time.Time
}

func (s *seller) reconcile(ctx context.Context) {
	r := reconciler{seller: s}
	for ctx.Err() == nil {
		if err := store.IgnoreFenced(r.step(ctx)); err != nil && ctx.Err() == nil {
			s.engine.Warn("cannot keep the sale in step", s.id, err)
		}
		tick := idleTick
		hasBacklog := s.current.Load() != nil && s.lastRead.Load().Depth > 0
		if hasBacklog || s.askedWithin(idleAfter) {
			tick = busyTick
		}
		select {
		case <-time.After(tick):
		case <-s.wakeReconciler:
		case <-ctx.Done():
		}
	}
}

func (r *reconciler) step(ctx context.Context) error {
	// The row is older than the reading, so if it shows no lease then stale keys
	// are not those of a rebuild that is still loading.
	row := r.row.Load()
	switch {
	case !row.HasQueue() && (row.Ended || r.engine.wantsSync()):
		return r.withoutQueue(ctx, row)
	case r.engine.Redis == nil:
		r.refuse(inventory.ErrNeedsRedis)
		return nil
	case !r.engine.sharesBroker(row):
		return r.withOtherBroker(ctx, row)
	}
	q := r.current.Load()
	if !q.serves(row) {
		q = newEpochQueue(r.seller, row)
	}
	asked := time.Now()
	state, err := q.keys.State(ctx)
	if err != nil && !errors.Is(err, queue.ErrStale) {
		return r.withoutRedis(ctx, row, err)
	}
	r.downSince = time.Time{}
	r.set(&r.redisDown, false)
	if err != nil || row.Mode == frame.ModeSync || row.Building || row.KeysBroker != row.Broker {
		r.setQueue(nil)
		return r.restore(ctx, row)
	}
	return r.follow(ctx, row, q, state, asked)
}

func (r *reconciler) withoutQueue(ctx context.Context, row *store.Product) error {
	r.setQueue(nil)
	r.set(&r.redisDown, false)
	r.set(&r.stray, false)
	if row.Ended {
		return r.expireKeys(ctx, row)
	}
	if err := r.holdSync(ctx, row); err != nil {
		return err
	}
	return r.bind(ctx, row)
}

func (r *reconciler) follow(ctx context.Context, row *store.Product, q *epochQueue, state queue.State, asked time.Time) error {
	r.served = row.Epoch
	r.staleSince = time.Time{}
	r.lastRead.Store(&reading{State: state, at: asked})
	var unpromised int64
	if q.broker != "" {
		unpromised = state.Unconfirmed()
		q.confirmed.raise(state.Confirmed)
		if unpromised < state.Depth {
			r.wakeSweeper.send()
		}
	}
	q.noteProgress(state.Ticket-unpromised, state.Left+unpromised)
	q.drain.observe(state, asked)
	r.setQueue(q)
	r.set(&r.stray, false)
	r.announceStock(state.Left)
	if state.Depth > 0 || q.confirmed.stuck.Load() {
		r.wakeWriter.send()
	}
	switch {
	case row.Ended:
		return r.engine.Finish(ctx, *row)
	case r.engine.Sync && state.DeadLetters > state.Malformed:
		r.engine.Warn("the product stays in queue mode", r.id, errors.New("dead letters hold units; retry or refund them"))
	case r.engine.Sync:
		done, err := r.engine.Drain(ctx, *row)
		if done {
			r.engine.Log.Info("drained the queue; selling from PostgreSQL", "product", r.id)
			r.engine.Reread(ctx)
		}
		return err
	}
	return q.trackSoldOut(ctx, state, asked)
}

// restore brings the queue back, unless a rebuilder or an instance that needs
// sync mode holds the lease, or the queue belongs to another Redis.
func (r *reconciler) restore(ctx context.Context, row *store.Product) error {
	if row.Leased {
		r.staleSince = time.Time{}
		return nil
	}
	r.staleSince = cmp.Or(r.staleSince, time.Now())
	switch err := r.engine.MayRebuild(ctx, *row, r.served); {
	case errors.Is(err, inventory.ErrInUse) && r.served != 0 && time.Since(r.staleSince) < strayAfter:
		return nil // the last report, perhaps its own, has yet to lapse
	case errors.Is(err, inventory.ErrStray), errors.Is(err, inventory.ErrInUse):
		r.refuse(err)
		return nil
	case err != nil:
		return err
	}
	r.set(&r.stray, false)
	if row.HasBacklog() && !r.engine.Link.Up() {
		return nil // its marker could not be sent
	}
	defer r.engine.Reread(ctx)
	rebuilt, err := r.engine.Rebuild(ctx, *row)
	if err == nil && row.Source != 0 {
		r.reportRebuild(rebuilt)
	}
	return err
}

func (r *reconciler) refuse(why error) {
	r.set(&r.stray, true)
	r.engine.Warn("refusing a product", r.id, why)
}

func (r *reconciler) reportRebuild(rebuilt store.Rebuilt) {
	r.engine.Meter.Event(frame.EventRebuilt, r.id)
	r.engine.Log.Info("rebuilt the sale in Redis", "product", r.id, "orders", rebuilt.Winners, "carried", rebuilt.Carried)
	r.rebuilt = [manyRebuilds]time.Time(append(r.rebuilt[1:], time.Now()))
	if time.Since(r.rebuilt[0]) < rebuildSpan {
		r.engine.Warn("the sale is rebuilt again and again", r.id, errors.New("its Redis keeps restarting, or loses keys"))
	}
}

func (r *reconciler) withoutRedis(ctx context.Context, row *store.Product, cause error) error {
	if ctx.Err() != nil {
		return cause
	}
	r.engine.Warn("cannot reach Redis", r.id, cause)
	r.set(&r.redisDown, true)
	r.downSince = cmp.Or(r.downSince, time.Now())
	r.staleSince = time.Time{}
	if !r.engine.FallBack || time.Since(r.downSince) < fallBackAfter {
		return nil
	}
	// A Redis that others can reach, or that never had the queue, is no reason to leave it.
	if err := r.engine.MayFallBack(*row, r.served); err != nil {
		r.engine.Warn("not falling back to PostgreSQL for now", r.id, err)
		return nil
	}
	if row.Mode == frame.ModeSync {
		return r.holdSync(ctx, row)
	}
	if !r.askedWithin(wantSyncFor) {
		return nil
	}
	if err := r.engine.Store.FallBack(ctx, *row, queue.Address(r.engine.Redis)); err != nil {
		return err
	}
	r.renewed = time.Now()
	r.engine.Log.Warn("selling from PostgreSQL; buyers who are queued keep their units only if enough are left when Redis returns", "product", r.id)
	r.engine.Reread(ctx)
	return nil
}

// holdSync claims sync mode for as long as this instance has buyers.
func (r *reconciler) holdSync(ctx context.Context, row *store.Product) error {
	if row.Ended || time.Since(r.renewed) < renewEvery || !r.askedWithin(wantSyncFor) {
		return nil
	}
	r.renewed = time.Now()
	err := r.engine.Store.HoldSync(ctx, *row)
	if err == nil && !row.Leased {
		r.engine.Reread(ctx)
	}
	return err
}

// expireKeys lets go of what a sale that ended in sync mode has left in Redis.
func (r *reconciler) expireKeys(ctx context.Context, row *store.Product) error {
	if r.engine.wantsSync() || row.Epoch == r.expiredEpoch {
		return nil
	}
	err := r.engine.Finish(ctx, *row)
	if err == nil {
		r.expiredEpoch = row.Epoch
	}
	return err
}

func (r *reconciler) setQueue(q *epochQueue) {
	was := r.current.Swap(q)
	if was != q {
		r.noteChange()
	}
}

func (r *reconciler) set(flag *atomic.Bool, value bool) {
	was := flag.Swap(value)
	if was != value {
		r.noteChange()
	}
}
