package desk

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/model"
	"github.com/poolwatch/poolwatch/seckill/internal/books"
	"github.com/poolwatch/poolwatch/seckill/internal/store"
)

const (
	// Products are audited in turn, one every auditEvery at most. Counting orders
	// costs the database time, so each waits auditAgain, and longer for each order.
	auditEvery     = 100 * time.Millisecond
	auditAgain     = time.Second
	auditEachOrder = 20 * time.Microsecond
)

// Cut implements model.SaleProbe.
func (f *Floor) Cut(p model.Period) (model.SaleFrame, []model.Event) {
	frame, events := f.Meter.Cut(p)
	var left, depth, dead int64
	for _, d := range f.desks.Load().all {
		row := d.row.Load()
		onSale := row.Remaining
		if l := d.lane.Load(); l != nil && row.Mode == model.ModeQueue {
			look := l.look.Load()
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
	status := model.SaleStatus{Mode: model.ModeSync, Pool: f.PoolName}
	queueing := f.Ledger.Redis != nil
	for _, d := range slices.Backward(f.desks.Load().all) {
		status.Books = append(status.Books, d.books())
		if row := d.row.Load(); row.Mode == model.ModeSync && row.Leased && !row.Ended {
			queueing = false // it has fallen back, or follows an instance that has
		}
	}
	if queueing {
		status.Mode, status.QueueCapacity = model.ModeQueue, f.QueueCapacity
	}
	slices.SortStableFunc(status.Books, func(a, b model.Books) int { return cmp.Compare(b.Disagreements, a.Disagreements) })
	status.Books = status.Books[:min(len(status.Books), model.MaxBooks)]
	return status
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
	b = model.Books{Product: d.id, Stock: row.Stock, OnSale: row.Remaining, Audited: b.Audited}
	if l := d.lane.Load(); l != nil && row.Mode == model.ModeQueue {
		look := l.look.Load()
		b.OnSale, b.Queued, b.DeadLetters = look.Left, look.Depth, look.DeadLetters-look.Malformed
	}
	b.Ordered = b.Stock - b.OnSale - b.Queued - b.DeadLetters
	return b
}

func (f *Floor) auditInTurn(ctx context.Context) {
	due := map[*Desk]time.Time{}
	for books.Sleep(ctx, auditEvery) {
		desks := f.desks.Load().all
		if len(desks) == 0 {
			continue
		}
		d := slices.MinFunc(desks, func(a, b *Desk) int { return due[a].Compare(due[b]) })
		if time.Now().Before(due[d]) {
			continue
		}
		d.audit(ctx)
		row := d.row.Load()
		due[d] = time.Now().Add(auditAgain + time.Duration(row.Stock-row.Remaining)*auditEachOrder)
		for known := range due {
			if f.desks.Load().byID[known.id] != known {
				delete(due, known)
			}
		}
	}
}

// audit leaves the last verdict standing when it cannot reach one; its age shows.
func (d *Desk) audit(ctx context.Context) {
	// Cancelling a statement destroys its connection, so a stop lets it finish.
	count, cancel := context.WithTimeout(d.floor.life, store.Patience)
	defer cancel()
	audit, err := d.floor.Ledger.Count(count, d.id)
	if err != nil || audit.Partial || ctx.Err() != nil {
		return
	}
	if len(audit.Problems) > 0 {
		audit.Disagreements = 1
		if last := d.audited.Load(); last != nil {
			audit.Disagreements += last.Disagreements
		}
	}
	d.audited.Store(&audit.Books)
}
