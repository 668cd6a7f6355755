package store

import (
	"context"

	"github.com/poolwatch/poolwatch/internal/frame"
)

var (
	standingsSQL    = statement("standings")
	latestOrdersSQL = statement("latest_orders")
	winnersSQL      = statement("winners")
)

// Buyer is one user of one product's sale.
type Buyer struct{ Product, User string }

// Standing is a buyer's order and the product's state at one moment.
type Standing struct {
	OrderID        int64          // 0 for none
	Mode           frame.SaleMode // empty for an unknown product
	SoldOut, Ended bool
}

// Standings returns each buyer's standing, in the order given.
func (s *Store) Standings(ctx context.Context, buyers []Buyer) ([]Standing, error) {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	products, users := make([]string, len(buyers)), make([]string, len(buyers))
	for i, buyer := range buyers {
		products[i], users[i] = buyer.Product, buyer.User
	}
	return readOrders[Standing](ctx, s, standingsSQL, products, users)
}

// LatestOrder is a user's newest order. Its ID is 0 if there is none.
type LatestOrder struct {
	ID      int64
	Product string
}

// LatestOrders returns each user's newest order.
func (s *Store) LatestOrders(ctx context.Context, users []string) ([]LatestOrder, error) {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	return readOrders[LatestOrder](ctx, s, latestOrdersSQL, users)
}

// Winners returns up to limit of a product's order ids by user: those of the
// first users who sort after the given one, and the last of those users.
func (s *Store) Winners(ctx context.Context, product, after string, limit int) (orders map[string]int64, last string, err error) {
	type winner struct {
		User string
		ID   int64
	}
	winners, err := readOrders[winner](ctx, s, winnersSQL, product, after, limit)
	orders = make(map[string]int64, len(winners))
	for _, w := range winners {
		orders[w.User] = w.ID
		last = w.User
	}
	return orders, last, err
}

// OrderIDs returns the order id of each of the users who has an order.
func (s *Store) OrderIDs(ctx context.Context, product string, users []string) (map[string]int64, error) {
	buyers := make([]Buyer, len(users))
	for i, user := range users {
		buyers[i] = Buyer{Product: product, User: user}
	}
	standings, err := s.Standings(ctx, buyers)
	orders := map[string]int64{}
	for i, standing := range standings {
		if standing.OrderID != 0 {
			orders[users[i]] = standing.OrderID
		}
	}
	return orders, err
}
