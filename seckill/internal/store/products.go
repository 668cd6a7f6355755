package store

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/seckill/internal/route"
)

// Product is a stock row. Ended, Leased, Quiet and InUse go by the database's clock.
type Product struct {
	ID               string
	Stock, Remaining int64
	StartsAt, EndsAt time.Time // zero for no limit
	Mode             frame.SaleMode
	Epoch, Revision  int64

	Ended, Leased, Quiet bool

	// Source is the epoch whose keys have the queue, or 0 if none has. It is Epoch,
	// except while Building: until a rebuild finishes, nobody may use its keys.
	Source   int64
	Building bool
	// RedisAddress is the address of the Redis that has the keys, if that is known.
	RedisAddress string
	// InUse is set while an instance reports that it uses them.
	InUse bool

	// Broker is the id of its broker, and KeysBroker that of the one for which its
	// keys were built; either is empty for none. CaughtUp is set once the marker of
	// this epoch's rebuild has come through.
	Broker, KeysBroker string
	CaughtUp           bool
}

// OnSaleAt reports whether its sale has started by now, and had not ended.
func (p Product) OnSaleAt(now time.Time) bool { return !p.Ended && !now.Before(p.StartsAt) }

// HasQueue reports whether Redis may hold buyers of the product. In sync mode it
// may after a fall back.
func (p Product) HasQueue() bool {
	return p.Mode == frame.ModeQueue || p.Source != 0 && p.RedisAddress != ""
}

// HasBacklog reports whether a broker may hold buyers of the product.
func (p Product) HasBacklog() bool { return p.Broker != "" && p.Source != 0 }

// Open adds a product, with a broker unless that id is empty. It returns ErrFenced if it was there already, or there are too many.
func (s *Store) Open(ctx context.Context, id string, stock int64, startsAt, endsAt time.Time, broker string) error {
	ctx = route.Admin.Or(ctx)
	return s.update(ctx, ErrFenced, "open", id, stock, zeronull.Timestamptz(startsAt), zeronull.Timestamptz(endsAt), frame.MaxProducts, broker)
}

// Product reads one stock row.
func (s *Store) Product(ctx context.Context, id string) (Product, error) {
	ctx = route.Admin.Or(ctx)
	rows, _ := s.pool.Query(ctx, statement("products"), []string{id}, false, InUseSpan.Seconds())
	product, err := pgx.CollectOneRow(rows, scanProduct)
	if errors.Is(err, pgx.ErrNoRows) {
		err = ErrUnknownProduct
	}
	return product, err
}

// Live reads the products that are on sale or have a queue, and those named in
// also, oldest first.
func (s *Store) Live(ctx context.Context, also []string) ([]Product, error) {
	ctx = route.Refresh.Or(ctx)
	rows, _ := s.pool.Query(ctx, statement("products"), also, true, InUseSpan.Seconds())
	products, err := pgx.CollectRows(rows, scanProduct)
	return products, withPgBouncerHint(err)
}

// Finished names the latest products whose sales have ended and left no queue.
func (s *Store) Finished(ctx context.Context, limit int) ([]string, error) {
	rows, _ := s.pool.Query(route.Audit.Or(ctx), statement("finished"), limit)
	return pgx.CollectRows(rows, pgx.RowTo[string])
}

func scanProduct(row pgx.CollectableRow) (Product, error) {
	var p Product
	err := row.Scan(&p.ID, &p.Stock, &p.Remaining, (*zeronull.Timestamptz)(&p.StartsAt), (*zeronull.Timestamptz)(&p.EndsAt),
		&p.Mode, &p.Epoch, &p.Revision, &p.Ended, &p.Leased, &p.Quiet, &p.Source, &p.Building, &p.RedisAddress, &p.InUse,
		&p.Broker, &p.KeysBroker, &p.CaughtUp)
	return p, err
}

// Close ends a product's sale now, unless it ended earlier.
func (s *Store) Close(ctx context.Context, id string) error {
	ctx = route.Admin.Or(ctx)
	return s.update(ctx, ErrUnknownProduct, "close", id)
}

// Drop deletes a product with its orders. It returns ErrFenced unless its sale had
// ended and its queue was gone.
func (s *Store) Drop(ctx context.Context, id string) error {
	ctx = route.Admin.Or(ctx)
	return s.onOrders(ctx, ctx, func(conn *pgx.Conn) error { return s.write(ctx, conn, ErrFenced, statement("drop"), []any{id}) })
}

// Recount sets the units remaining from the orders.
func (s *Store) Recount(ctx context.Context, id string) error {
	ctx = route.Admin.Or(ctx)
	return s.onOrders(ctx, ctx, func(conn *pgx.Conn) error {
		return s.writeLocked(ctx, conn, nil, statement("recount"), []any{id})
	})
}
