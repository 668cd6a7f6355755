package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/pause"
	"github.com/poolwatch/poolwatch/seckill/internal/inventory"
	"github.com/poolwatch/poolwatch/seckill/internal/store"
)

func (e *Engine) auditInTurn(ctx context.Context) {
	for pause.For(ctx, frame.AuditEvery) {
		sellers := e.sellers.Load().all
		if len(sellers) == 0 {
			continue
		}
		s := slices.MinFunc(sellers, func(a, b *seller) int { return a.auditDue.Compare(b.auditDue) })
		if time.Now().Before(s.auditDue) {
			continue
		}
		s.audit(ctx)
		s.auditDue = time.Now().Add(s.books().AuditPause())
	}
}

// audit leaves the last verdict standing when it cannot reach one, and notes that it failed.
func (s *seller) audit(ctx context.Context) {
	if s.row.Load().Mode == frame.ModeQueue && s.current.Load() == nil {
		return // keys that this instance cannot use say nothing about the books
	}
	// Cancelling a statement destroys its connection, so a stop lets it finish.
	count, cancel := context.WithTimeout(s.engine.lifetime, store.Timeout)
	defer cancel()
	audit, err := s.engine.Count(count, s.id)
	changed := errors.Is(err, inventory.ErrChanging) || errors.Is(err, inventory.ErrNeedsRedis) || errors.Is(err, store.ErrUnknownProduct)
	if changed || ctx.Err() != nil {
		return
	}
	s.auditFailed.Store(err != nil)
	if err != nil {
		s.engine.Warn("cannot audit the books", s.id, err)
		return
	}
	if len(audit.Problems) > 0 {
		audit.Disagreements = 1
		if last := s.audited.Load(); last != nil {
			audit.Disagreements += last.Disagreements
		}
	}
	s.audited.Store(&audit.Books)
}
