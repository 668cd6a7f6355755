package inventory

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/words"
	"github.com/poolwatch/poolwatch/seckill/internal/queue"
	"github.com/poolwatch/poolwatch/seckill/internal/route"
	"github.com/poolwatch/poolwatch/seckill/internal/store"
)

// ErrChanging means that a rebuild or a change of mode is under way.
var ErrChanging = errors.New("the sale is being rebuilt; try again")

// Audit is where a product's units are, and what is wrong with that.
type Audit struct {
	frame.Books
	// Row is the stock row as it was before the count.
	Row      store.Product
	Problems []string
}

// Count compares one atomic reading of Redis with the orders that Redis had seen
// by then. It is exact during a live sale, and stops nobody.
func (m Manager) Count(ctx context.Context, id string) (Audit, error) {
	ctx = route.Audit.Or(ctx)
	row, err := m.Store.Product(ctx, id)
	if err != nil {
		return Audit{}, err
	}
	queued := row.Mode == frame.ModeQueue
	if queued && m.Redis == nil {
		return Audit{}, ErrNeedsRedis
	}
	audit := Audit{Row: row}
	var count queue.Count
	if queued {
		count, err = m.Keys(row).Count(ctx)
		if err == nil && row.Building {
			err = queue.ErrStale
		}
		switch {
		case errors.Is(err, queue.ErrStale) && row.Leased:
			return Audit{}, ErrChanging
		case errors.Is(err, queue.ErrStale):
			audit.Problems = append(audit.Problems, err.Error()+", or this is not the Redis that its instances use; queued buyers and dead letters cannot be told from units on sale")
			queued = false
		case err != nil:
			return Audit{}, fmt.Errorf("read Redis: %w", err)
		}
	}
	tally, err := m.Store.OrderCount(ctx, id, count.Passed, count.Unsettled)
	if err != nil {
		return Audit{}, err
	}
	if tally.Mode != row.Mode || tally.Epoch != row.Epoch {
		return Audit{}, ErrChanging
	}

	audit.Books = frame.Books{
		Product: id, Stock: tally.Stock, OnSale: tally.Remaining, Ordered: tally.Orders,
		StartsAt: row.StartsAt, EndsAt: row.EndsAt, Ended: row.Ended, Audited: time.Now(),
	}
	audit.Problems = append(audit.Problems, checkOrders(tally)...)
	if queued {
		audit.OnSale, audit.Queued, audit.DeadLetters = count.OnSale, count.Queued, count.DeadLetters
		audit.Ordered = tally.Settled
		audit.Problems = append(audit.Problems, checkUnits(audit.Books)...)
	}
	return audit, nil
}

func checkOrders(t store.OrderCount) []string {
	switch {
	case t.Orders > t.Stock:
		return []string{fmt.Sprintf("there are %d orders for a stock of %d", t.Orders, t.Stock)}
	case t.Orders+t.Remaining != t.Stock:
		return []string{fmt.Sprintf("the stock row has sold %d, but the orders number %d", t.Stock-t.Remaining, t.Orders)}
	}
	return nil
}

func checkUnits(b frame.Books) []string {
	switch missing := b.Stock - b.OnSale - b.Queued - b.DeadLetters - b.Ordered; {
	case missing > 0:
		return []string{words.Count(missing, "unit") + " neither on sale, queued, a dead letter nor ordered"}
	case missing < 0:
		return []string{"Redis counts " + words.Count(-missing, "unit") + " more than the orders leave"}
	}
	return nil
}
