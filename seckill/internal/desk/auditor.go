package desk

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/seckill/internal/books"
	"github.com/poolwatch/poolwatch/seckill/internal/pause"
	"github.com/poolwatch/poolwatch/seckill/internal/store"
)

func (f *Floor) auditInTurn(ctx context.Context) {
	due := map[*Desk]time.Time{}
	for pause.For(ctx, frame.AuditEvery) {
		desks := f.desks.Load().all
		if len(desks) == 0 {
			continue
		}
		d := slices.MinFunc(desks, func(a, b *Desk) int { return due[a].Compare(due[b]) })
		if time.Now().Before(due[d]) {
			continue
		}
		d.audit(ctx)
		due[d] = time.Now().Add(d.books().AuditPause())
		for known := range due {
			if f.desks.Load().byID[known.id] != known {
				delete(due, known)
			}
		}
	}
}

// audit leaves the last verdict standing when it cannot reach one, and notes that it failed.
func (d *Desk) audit(ctx context.Context) {
	if d.row.Load().Mode == frame.ModeQueue && d.lane.Load() == nil {
		return // keys that this instance cannot use say nothing about the books
	}
	// Cancelling a statement destroys its connection, so a stop lets it finish.
	count, cancel := context.WithTimeout(d.floor.life, store.Patience)
	defer cancel()
	audit, err := d.floor.Ledger.Count(count, d.id)
	changed := errors.Is(err, books.ErrChanging) || errors.Is(err, books.ErrNeedsRedis) || errors.Is(err, store.ErrUnknownProduct)
	if changed || ctx.Err() != nil {
		return
	}
	d.auditFailed.Store(err != nil)
	if err != nil {
		d.floor.Warn("cannot audit the books", d.id, err)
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
