package desk

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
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
func (f *Floor) Cut(p frame.Period) (frame.SaleFrame, []frame.Event) {
	fr, events := f.Meter.Cut(p)
	var left, depth, dead int64
	for _, d := range f.desks.Load().all {
		row := d.row.Load()
		onSale := row.Remaining
		if look := d.sighted.Load(); look != nil && row.Mode == frame.ModeQueue {
			onSale = look.Left
			depth += look.Depth
			dead += look.DeadLetters
			fr.OldestEntry = max(fr.OldestEntry, look.Oldest)
			fr.QueueUse = max(fr.QueueUse, float64(look.Depth)/float64(f.QueueCapacity))
		}
		if !row.Ended {
			left += onSale
		}
	}
	fr.StockLeft, fr.QueueDepth, fr.DeadLetters = gauge(left), gauge(depth), gauge(dead)
	return fr, events
}

func gauge(n int64) frame.Gauge { return frame.Steady(int32(min(n, math.MaxInt32))) }

// Status implements model.SaleProbe.
func (f *Floor) Status() frame.SaleStatus {
	desks, now := f.desks.Load().all, time.Now()
	status := frame.SaleStatus{Mode: frame.ModeSync, Pool: f.PoolName, Products: len(desks)}
	blind := map[frame.Blindness]bool{frame.BlindPostgres: !f.seesPostgres(now)}
	f.reporter.fillIn(&status)
	var heldInSync, draining bool
	for _, d := range slices.Backward(desks) {
		b := d.books()
		b.Blind = d.queueBlindness(now)
		switch {
		case b.Blind != "":
		case blind[frame.BlindPostgres]:
			b.Blind = frame.BlindPostgres
		case d.auditFailed.Load() || b.AuditOverdue(now, len(desks)):
			b.Blind = frame.BlindAudit
		}
		blind[b.Blind] = true
		status.Books = append(status.Books, b)
		row := d.row.Load()
		heldInSync = heldInSync || row.Mode == frame.ModeSync && row.Leased && !row.Ended
		draining = draining || f.Sync && d.lane.Load() != nil
	}
	if draining || !f.wantsSync() && !heldInSync {
		status.Mode, status.QueueCapacity = frame.ModeQueue, f.QueueCapacity
	}
	status.Blind = slices.DeleteFunc(slices.Clone(frame.Blindnesses), func(b frame.Blindness) bool { return !blind[b] })
	slices.SortStableFunc(status.Books, func(a, b frame.Books) int {
		return cmp.Or(cmp.Compare(b.Disagreements, a.Disagreements), cmp.Compare(b.Blind, a.Blind))
	})
	status.Books = status.Books[:min(len(status.Books), frame.MaxBooks)]
	return status
}

func (f *Floor) seesPostgres(now time.Time) bool {
	read := f.rowsRead.Load()
	return read != nil && now.Sub(*read) < outOfDate
}

// queueBlindness says why the product's queue cannot be seen, if it cannot.
func (d *Desk) queueBlindness(now time.Time) frame.Blindness {
	row, lastSeen := d.row.Load(), d.followed
	if look := d.sighted.Load(); look != nil {
		lastSeen = look.at
	}
	switch {
	case d.redisDown.Load():
		return frame.BlindRedis
	case d.stray.Load():
		return frame.BlindStray
	case row.Mode == frame.ModeSync, now.Sub(lastSeen) < outOfDate:
		return ""
	case d.lane.Load() == nil:
		return frame.BlindRebuild
	default:
		return frame.BlindRedis
	}
}

// books returns the current counts, with the latest audit's verdict; or that
// audit's own counts, if they did not balance.
func (d *Desk) books() frame.Books {
	var b frame.Books
	if audited := d.audited.Load(); audited != nil {
		b = *audited
	}
	if b.Disagreements > 0 {
		return b
	}
	row := d.row.Load()
	b = frame.Books{Product: d.id, Stock: row.Stock, OnSale: row.Remaining, Audited: b.Audited, Followed: d.followed}
	if look := d.sighted.Load(); look != nil && row.Mode == frame.ModeQueue {
		b.OnSale, b.Queued, b.DeadLetters = look.Left, look.Depth, look.DeadLetters-look.Malformed
	}
	b.Ordered = b.Stock - b.OnSale - b.Queued - b.DeadLetters
	return b
}
