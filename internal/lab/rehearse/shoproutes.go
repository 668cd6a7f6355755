package rehearse

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/poolwatch/poolwatch/internal/pause"
	"github.com/poolwatch/poolwatch/poolwatch"
)

// The shop's own work is pauses, so that it needs connections and not processors.
const (
	pricingTime = 25 * time.Millisecond
	renderTime  = 3 * time.Millisecond
)

// shopRoute is one of the things that the shop does besides its sale.
type shopRoute struct {
	name string
	// rate is its callers a second, who come at random.
	rate  float64
	serve func(context.Context, shopStore) error
}

var shopRoutes = []shopRoute{
	{"GET /catalogue", 10, listCategory},
	{"GET /products/{id}", 20, showProduct},
	{"GET /search", 4, searchProducts},
	{"POST /cart", 5, addToCart},
	{"GET /orders", 3, listPurchases},
}

// visit keeps callers coming until ctx ends, and waits for those under way.
func (r shopRoute) visit(ctx context.Context, store shopStore) {
	ctx = poolwatch.WithRoute(ctx, r.name)
	var underWay sync.WaitGroup
	defer underWay.Wait()
	for pause.For(ctx, time.Duration(rand.ExpFloat64()/r.rate*float64(time.Second))) {
		underWay.Go(func() { _ = r.serve(ctx, store) }) // The pool's probe counts the errors.
	}
}

func listCategory(ctx context.Context, store shopStore) error {
	return store.read(ctx, "SELECT id, name, cents FROM products WHERE category = $1 ORDER BY cents LIMIT 24", rand.IntN(shopCategories))
}

func showProduct(ctx context.Context, store shopStore) error {
	return store.read(ctx, "SELECT name, cents, units FROM products LEFT JOIN stock ON product = id WHERE id = $1", 1+rand.IntN(shopProducts))
}

func searchProducts(ctx context.Context, store shopStore) error {
	return store.read(ctx, "SELECT id, name FROM products WHERE name ILIKE $1 ORDER BY cents LIMIT 24", fmt.Sprintf("%%%03x%%", rand.IntN(1<<12)))
}

// addToCart asks for a price with its transaction open.
func addToCart(ctx context.Context, store shopStore) error {
	const add = "INSERT INTO carts VALUES ($1, $2, 1) ON CONFLICT (customer, product) DO UPDATE SET quantity = carts.quantity + 1"
	// Few products go into carts, so that the table stays small however long a demo runs.
	const bestsellers = 10
	return store.transact(ctx, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, add, rand.IntN(shopCustomers), 1+rand.IntN(bestsellers))
		pause.For(ctx, pricingTime)
		return err
	})
}

// listPurchases renders each row as it reads it.
func listPurchases(ctx context.Context, store shopStore) error {
	const history = "SELECT purchases.id, name, cents FROM purchases JOIN products ON products.id = product WHERE customer = $1"
	return store.each(ctx, func() { pause.For(ctx, renderTime) }, history, rand.IntN(shopCustomers))
}
