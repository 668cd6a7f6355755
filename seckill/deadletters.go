package seckill

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/seckill/internal/batcher"
	"github.com/poolwatch/poolwatch/seckill/internal/inventory"
	"github.com/poolwatch/poolwatch/seckill/internal/queue"
	"github.com/poolwatch/poolwatch/seckill/internal/route"
	"github.com/poolwatch/poolwatch/seckill/internal/store"
)

// DeadLetter is a reservation whose order could not be written. It holds its
// unit until it is retried or refunded.
type DeadLetter struct {
	// UserID is empty for a malformed queue entry, which holds no unit. Entry
	// then has the start of its text.
	UserID string    `json:"userId,omitempty"`
	Entry  string    `json:"entry,omitempty"`
	Reason string    `json:"reason"`
	At     time.Time `json:"at"`
	// OrderID is set by Retry and Refund if the order turned out to be written.
	// The buyer then keeps it, and nothing is retried or refunded.
	OrderID int64 `json:"orderId,omitempty,string"`
}

// DeadLetters lists a product's dead letters, oldest first.
func (a *Admin) DeadLetters(ctx context.Context, productID string) ([]DeadLetter, error) {
	_, letters, err := a.readLetters(ctx, productID)
	return describe(letters), aboutProduct(productID, err)
}

// Retry sends the dead letters of the given buyers, or of all if none is given,
// to the end of the queue. It returns those that it dealt with.
func (a *Admin) Retry(ctx context.Context, productID string, userIDs ...string) ([]DeadLetter, error) {
	return a.resolve(ctx, productID, queue.Retry, userIDs)
}

// Refund puts the units of the given buyers' dead letters back on sale. If none
// is given it refunds all, and discards malformed entries too. It returns those
// that it dealt with.
func (a *Admin) Refund(ctx context.Context, productID string, userIDs ...string) ([]DeadLetter, error) {
	return a.resolve(ctx, productID, queue.Refund, userIDs)
}

func (a *Admin) readLetters(ctx context.Context, id string) (store.Product, []queue.Letter, error) {
	row, err := a.inventory.Store.Product(ctx, id)
	switch {
	case err != nil || !row.HasQueue():
		return row, nil, err
	case a.inventory.Redis == nil:
		return row, nil, inventory.ErrNeedsRedis
	case row.Mode == frame.ModeSync, row.Building:
		return row, nil, inventory.ErrChanging
	}
	keys := a.inventory.Keys(row)
	if _, err := keys.State(ctx); err != nil {
		return row, nil, err
	}
	letters, err := keys.Letters(ctx)
	return row, letters, err
}

func (a *Admin) resolve(ctx context.Context, id string, remedy queue.Remedy, users []string) (resolved []DeadLetter, err error) {
	defer a.finish(ctx, id, &err)
	resolved = []DeadLetter{}
	row, letters, err := a.readLetters(ctx, id)
	if err == nil {
		letters, err = choose(letters, remedy, users)
	}
	if err != nil || len(letters) == 0 {
		return resolved, err
	}
	// A stalled writer may still hold one of these entries. After this it can
	// write nothing, so an order that is not found below never appears.
	if err := a.inventory.Store.Revise(ctx, id, row.Epoch); err != nil {
		return resolved, err
	}
	for page := range slices.Chunk(letters, batcher.MaxBatch) {
		buyers := make([]store.Buyer, len(page))
		for i, letter := range page {
			buyers[i] = store.Buyer{Product: id, User: letter.User}
		}
		buyerStates, err := a.inventory.Store.BuyerStates(route.Admin.Or(ctx), buyers)
		if err != nil {
			return resolved, err
		}
		var unordered []string
		for i, buyerState := range buyerStates {
			page[i].OrderID = buyerState.OrderID
			if buyerState.OrderID == 0 {
				unordered = append(unordered, page[i].User)
			}
		}
		// PostgreSQL hears first, or a rebuild could give back a unit that has been sold again.
		if remedy == queue.Refund {
			if err := a.inventory.Store.Refund(ctx, row, unordered); err != nil {
				return resolved, err
			}
		}
		if err := a.inventory.Keys(row).Resolve(ctx, remedy, store.Quiet, page); err != nil {
			return resolved, err
		}
		resolved = append(resolved, describe(page)...)
	}
	return resolved, nil
}

// choose returns the users' letters, or all. A malformed entry cannot be retried.
func choose(letters []queue.Letter, remedy queue.Remedy, users []string) (chosen []queue.Letter, err error) {
	if len(users) == 0 {
		return slices.DeleteFunc(letters, func(l queue.Letter) bool { return remedy == queue.Retry && l.User == "" }), nil
	}
	byUser := make(map[string]queue.Letter, len(letters))
	for _, letter := range letters {
		byUser[letter.User] = letter
	}
	for _, user := range slices.Compact(slices.Sorted(slices.Values(users))) {
		letter, ok := byUser[user]
		if !ok || user == "" {
			return nil, fmt.Errorf("buyer %q has no dead letter", user)
		}
		chosen = append(chosen, letter)
	}
	return chosen, nil
}

func describe(letters []queue.Letter) []DeadLetter {
	list := make([]DeadLetter, len(letters))
	for i, l := range letters {
		list[i] = DeadLetter{UserID: l.User, Entry: l.Entry, Reason: l.Reason, At: l.At, OrderID: l.OrderID}
	}
	return list
}
