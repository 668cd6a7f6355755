package store

import (
	"cmp"
	"context"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/seckill/internal/route"
)

// Buyer is one user of one product's sale.
type Buyer struct{ Product, User string }

// BuyerState is a buyer's order and the product's state at one moment.
type BuyerState struct {
	OrderID        int64          // 0 for none
	Mode           frame.SaleMode // empty for an unknown product
	SoldOut, Ended bool
}

// BuyerStates returns each buyer's state, in the order given.
func (s *Store) BuyerStates(ctx context.Context, buyers []Buyer) ([]BuyerState, error) {
	ctx = route.Status.Or(ctx)
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	products, users := make([]string, len(buyers)), make([]string, len(buyers))
	for i, buyer := range buyers {
		products[i], users[i] = buyer.Product, buyer.User
	}
	return readOrders[BuyerState](ctx, s, "buyer_states", products, users)
}

// LatestOrder is a user's newest order. Its ID is 0 if there is none.
type LatestOrder struct {
	ID      int64
	Product string
}

// LatestOrders returns each user's newest order.
func (s *Store) LatestOrders(ctx context.Context, users []string) ([]LatestOrder, error) {
	ctx = route.Status.Or(ctx)
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	return readOrders[LatestOrder](ctx, s, "latest_orders", users)
}

// Winners returns up to limit of a product's order ids by user: those of the
// first users who sort after the given one, and the last of those users.
func (s *Store) Winners(ctx context.Context, product, after string, limit int) (orders map[string]int64, last string, err error) {
	type winner struct {
		User string
		ID   int64
	}
	winners, err := readOrders[winner](ctx, s, "winners", product, after, limit)
	orders = make(map[string]int64, len(winners))
	for _, w := range winners {
		orders[w.User] = w.ID
		last = w.User
	}
	return orders, last, err
}

// OrderCount is a stock row and a count of its orders, from one snapshot.
type OrderCount struct {
	Stock, Remaining int64
	Mode             frame.SaleMode
	Epoch            int64
	Orders           int64
	// Settled leaves out the orders whose reservations Redis still counted.
	Settled int64
}

// OrderCount counts a product's orders. Redis still counted the reservations after
// ticket passed, and those of the users in unsettled.
func (s *Store) OrderCount(ctx context.Context, id string, passed int64, unsettled []string) (OrderCount, error) {
	rows, err := readOrders[OrderCount](ctx, s, "tally", id, passed, unsettled)
	if len(rows) == 0 {
		return OrderCount{}, cmp.Or(err, ErrUnknownProduct)
	}
	return rows[0], nil
}
