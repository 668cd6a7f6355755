package desk

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/model"
	"github.com/poolwatch/poolwatch/seckill/internal/queue"
)

// outOfDate is the age at which a reading of PostgreSQL or Redis no longer
// counts as current: several of either have been missed by then.
const outOfDate = 2 * time.Second

// sighting is a look at a product's keys.
type sighting struct {
	queue.Look
	at time.Time
}

// Cut implements model.SaleProbe. A queue that cannot be seen keeps its last
// figures, so that an outage resolves no alert; Status says that they are old.
func (f *Floor) Cut(p model.Period) (model.SaleFrame, []model.Event) {
	frame, events := f.Meter.Cut(p)
	var left, depth, dead int64
	for _, d := range f.desks.Load().all {
		row := d.row.Load()
		onSale := row.Remaining
		if look := d.sighted.Load(); look != nil && row.Mode == model.ModeQueue {
			onSale, depth, dead = look.Left, depth+look.Depth, dead+look.DeadLetters
			frame.OldestEntry = max(frame.OldestEntry, look.Oldest)
			frame.QueueUse = max(frame.QueueUse, float64(look.Depth)/float64(f.QueueCapacity))
		}
		if !row.Ended {
			left += onSale
		}
	}
	frame.StockLeft, frame.QueueDepth, frame.DeadLetters = gauge(left), gauge(depth), gauge(dead)
	return frame, events
}

func gauge(n int64) model.Gauge { return model.Steady(int32(min(n, math.MaxInt32))) }

// Status implements model.SaleProbe.
func (f *Floor) Status() model.SaleStatus {
	desks, now := f.desks.Load().all, time.Now()
	status := model.SaleStatus{Mode: model.ModeSync, Pool: f.PoolName, Products: len(desks)}
	blind := map[model.Blindness]bool{model.BlindPostgres: !f.seesPostgres(now)}
	f.reporter.fillIn(&status)
	var heldInSync, draining bool
	for _, d := range slices.Backward(desks) {
		b := d.books()
		b.Blind = d.queueBlindness(now)
		switch {
		case b.Blind != "":
		case blind[model.BlindPostgres]:
			b.Blind = model.BlindPostgres
		case d.auditFailed.Load() || b.AuditOverdue(now, len(desks)):
			b.Blind = model.BlindAudit
		}
		blind[b.Blind] = true
		status.Books = append(status.Books, b)
		row := d.row.Load()
		heldInSync = heldInSync || row.Mode == model.ModeSync && row.Leased && !row.Ended
		draining = draining || f.Sync && d.lane.Load() != nil
	}
	if draining || !f.wantsSync() && !heldInSync {
		status.Mode, status.QueueCapacity = model.ModeQueue, f.QueueCapacity
	}
	status.Blind = slices.DeleteFunc(slices.Clone(model.Blindnesses), func(b model.Blindness) bool { return !blind[b] })
	slices.SortStableFunc(status.Books, func(a, b model.Books) int {
		return cmp.Or(cmp.Compare(b.Disagreements, a.Disagreements), cmp.Compare(b.Blind, a.Blind))
	})
	status.Books = status.Books[:min(len(status.Books), model.MaxBooks)]
	return status
}

func (f *Floor) seesPostgres(now time.Time) bool {
	read := f.rowsRead.Load()
	return read != nil && now.Sub(*read) < outOfDate
}

// queueBlindness says why the product's queue cannot be seen, if it cannot.
func (d *Desk) queueBlindness(now time.Time) model.Blindness {
	row, lastSeen := d.row.Load(), d.followed
	if look := d.sighted.Load(); look != nil {
		lastSeen = look.at
	}
	switch {
	case d.redisDown.Load():
		return model.BlindRedis
	case d.stray.Load():
		return model.BlindStray
	case row.Mode == model.ModeSync:
		return ""
	case now.Sub(lastSeen) < outOfDate:
		return ""
	case d.lane.Load() == nil:
		return model.BlindRebuild
	default:
		return model.BlindRedis
	}
}

// books returns the current counts, with the latest audit's verdict; or that
// audit's own counts, if they did not balance.
func (d *Desk) books() model.Books {
	var b model.Books
	if audited := d.audited.Load(); audited != nil {
		b = *audited
	}
	if b.Disagreements > 0 {
		return b
	}
	row := d.row.Load()
	b = model.Books{Product: d.id, Stock: row.Stock, OnSale: row.Remaining, Audited: b.Audited, Followed: d.followed}
	if look := d.sighted.Load(); look != nil && row.Mode == model.ModeQueue {
		b.OnSale, b.Queued, b.DeadLetters = look.Left, look.Depth, look.DeadLetters-look.Malformed
	}
	b.Ordered = b.Stock - b.OnSale - b.Queued - b.DeadLetters
	return b
}
