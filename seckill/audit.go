package seckill

import (
	"context"

	"github.com/poolwatch/poolwatch/seckill/internal/books"
)

// Books is where a product's units were at one moment.
type Books struct {
	Product string `json:"productId"`
	// Mode is "sync" or "queue".
	Mode  string `json:"mode"`
	Ended bool   `json:"ended"`

	// Stock is the sum of the other four, if the books balance.
	Stock       int64 `json:"stock"`
	OnSale      int64 `json:"onSale"`
	Queued      int64 `json:"queued"`
	DeadLetters int64 `json:"deadLetters"`
	Ordered     int64 `json:"ordered"`

	Balanced bool `json:"balanced"`
	// Problems says, in sentences, why they do not.
	Problems []string `json:"problems"`
}

// Audit accounts for every unit of a product. It is exact during a live sale,
// and holds up no buyer.
func (a *Admin) Audit(ctx context.Context, productID string) (Books, error) {
	audit, err := a.ledger.Audit(ctx, productID)
	if err == nil && audit.Partial {
		err = books.ErrNeedsRedis
	}
	if err != nil {
		return Books{}, aboutProduct(productID, err)
	}
	return Books{
		Product: productID, Mode: string(audit.Mode), Ended: audit.Ended,
		Stock: audit.Stock, OnSale: audit.OnSale, Queued: audit.Queued, DeadLetters: audit.DeadLetters, Ordered: audit.Ordered,
		Balanced: len(audit.Problems) == 0, Problems: append([]string{}, audit.Problems...),
	}, nil
}

// Repair sets a product's stock from its orders, and rebuilds Redis from both.
// It changes no order. Queued buyers and dead letters keep their units, as far as
// the stock allows.
func (a *Admin) Repair(ctx context.Context, productID string) error {
	return a.finish(ctx, productID, a.ledger.Repair(ctx, productID))
}
