package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/seckill/internal/store"
)

// finalEvery is how soon a dropped product leaves the final books.
const finalEvery = 5 * time.Second

// keepFinalBooks audits each sale that is over once more, and keeps the verdict.
func (e *Engine) keepFinalBooks(ctx context.Context) {
	for ctx.Err() == nil {
		if err := e.readFinalBooks(ctx.Err); err != nil && ctx.Err() == nil {
			e.Warn("cannot read the books of the sales that are over", "", err)
		}
		select {
		case <-time.After(finalEvery):
		case <-e.sellerLeft:
		case <-ctx.Done():
		}
	}
}

func (e *Engine) readFinalBooks(stopped func() error) error {
	// Cancelling a statement destroys its connection, so a stop lets it finish.
	ctx, cancel := context.WithTimeout(e.lifetime, store.Timeout)
	defer cancel()
	ids, err := e.Store.Finished(ctx, frame.MaxBooks)
	if err != nil {
		return err
	}
	known := *e.final.Load()
	var final []frame.Books
	for _, id := range ids {
		at := slices.IndexFunc(known, func(b frame.Books) bool { return b.Product == id })
		if at >= 0 && known[at].Disagreements == 0 {
			final = append(final, known[at])
			continue
		}
		switch audit, err := e.Count(ctx, id); {
		case stopped() != nil:
			return nil
		case errors.Is(err, store.ErrUnknownProduct):
		case err != nil:
			return err
		default:
			audit.Disagreements = min(1, len(audit.Problems))
			final = append(final, audit.Books)
		}
	}
	e.final.Store(&final)
	return nil
}

// finalBooks leaves out the products that still have a seller.
func (e *Engine) finalBooks(sellers *sellerSet) []frame.Books {
	return slices.DeleteFunc(slices.Clone(*e.final.Load()), func(b frame.Books) bool { return sellers.byID[b.Product] != nil })
}
