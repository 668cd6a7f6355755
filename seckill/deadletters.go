package seckill

import (
	"context"
	"time"

	"github.com/poolwatch/poolwatch/seckill/internal/queue"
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
	letters, err := a.ledger.Letters(ctx, productID)
	list := make([]DeadLetter, len(letters))
	for i, letter := range letters {
		list[i] = deadLetter(letter, 0)
	}
	return list, aboutProduct(productID, err)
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

func (a *Admin) resolve(ctx context.Context, productID string, remedy queue.Remedy, userIDs []string) ([]DeadLetter, error) {
	resolved, err := a.ledger.Resolve(ctx, productID, remedy, userIDs)
	list := make([]DeadLetter, len(resolved))
	for i, r := range resolved {
		list[i] = deadLetter(r.Letter, r.OrderID)
	}
	return list, a.finish(ctx, productID, err)
}

func deadLetter(l queue.Letter, orderID int64) DeadLetter {
	return DeadLetter{UserID: l.User, Entry: l.Entry, Reason: l.Reason, At: l.At, OrderID: orderID}
}
