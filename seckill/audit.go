package seckill

import (
	"context"
	"errors"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/pause"
	"github.com/poolwatch/poolwatch/seckill/internal/inventory"
	"github.com/poolwatch/poolwatch/seckill/internal/store"
)

const (
	// A disagreement must last for this many counts, which gives a running
	// instance time to notice stale keys or to set a malformed entry aside.
	confirmations = 4
	recountAfter  = 250 * time.Millisecond
	// rebuildTimeout covers the rebuild of several million winners.
	rebuildTimeout = 30 * time.Second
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

	// Broker is nil if the product has none.
	Broker *BrokerBooks `json:"broker,omitempty"`

	Balanced bool `json:"balanced"`
	// Problems says, in sentences, why they do not.
	Problems []string `json:"problems"`
}

// Audit accounts for every unit of a product. It is exact during a live sale,
// and holds up no buyer.
func (a *Admin) Audit(ctx context.Context, productID string) (Books, error) {
	began := time.Now()
	audit, err := a.inventory.Count(ctx, productID)
	for disagreements := 0; ; {
		if len(audit.Problems) > 0 {
			disagreements++
		}
		rebuilding := errors.Is(err, inventory.ErrChanging) && time.Since(began) < rebuildTimeout
		unconfirmed := len(audit.Problems) > 0 && disagreements < confirmations
		if !rebuilding && !unconfirmed {
			break
		}
		pause.For(ctx, recountAfter) // if ctx ends, the count fails
		audit, err = a.inventory.Count(ctx, productID)
	}
	var broker *BrokerBooks
	if err == nil {
		broker, err = a.brokerBooks(ctx, audit)
	}
	if err != nil {
		return Books{}, aboutProduct(productID, err)
	}
	return Books{
		Product: productID, Mode: string(audit.Row.Mode), Ended: audit.Ended, Broker: broker,
		Stock: audit.Stock, OnSale: audit.OnSale, Queued: audit.Queued, DeadLetters: audit.DeadLetters, Ordered: audit.Ordered,
		Balanced: len(audit.Problems) == 0, Problems: append([]string{}, audit.Problems...),
	}, nil
}

// Repair sets a product's stock from its orders, and rebuilds Redis from both.
// It changes no order. Queued buyers and dead letters keep their units, as far as
// the stock allows. With a broker, it waits for an instance to do the rebuilding.
func (a *Admin) Repair(ctx context.Context, productID string) error {
	return a.change(ctx, productID, func(row store.Product) error {
		if row.Mode == frame.ModeSync {
			return a.inventory.Store.Recount(ctx, productID)
		}
		if a.inventory.Redis == nil {
			return inventory.ErrNeedsRedis
		}
		var served int64
		if _, err := a.inventory.Source(row).State(ctx); err == nil {
			served = row.Source
		}
		if err := a.inventory.MayRebuild(ctx, row, served); err != nil {
			return err
		}
		if err := a.inventory.Store.Recount(ctx, productID); err != nil {
			return err
		}
		if row.HasBacklog() {
			return a.awaitRebuild(ctx, row)
		}
		_, err := a.inventory.Rebuild(ctx, row)
		return store.IgnoreFenced(err) // somebody else's rebuild has begun
	})
}
