package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/poolwatch/poolwatch/seckill/internal/route"
)

// Broker is a broker that the database has used.
type Broker struct {
	Number      int
	ID, Address string
	// Made is set once its topic has been seen. InUse is set for InUseSpan after
	// the last time that it was, or else after the row was added.
	Made, InUse bool
}

// Brokers lists them, oldest first.
func (s *Store) Brokers(ctx context.Context) ([]Broker, error) {
	rows, _ := s.pool.Query(route.Upkeep.Or(ctx), statement("brokers"), InUseSpan.Seconds())
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Broker])
}

// AddBroker does nothing if its number has been taken meanwhile.
func (s *Store) AddBroker(ctx context.Context, b Broker) error {
	return s.update(ctx, nil, "add_broker", b.Number, b.ID, b.Address)
}

// SeeBroker records that a broker's topic was found at that address.
func (s *Store) SeeBroker(ctx context.Context, id, address string) error {
	return s.update(ctx, nil, "see_broker", id, address)
}

// Bind gives a product a broker, and its orders so far their results. It returns
// ErrFenced if the row is no longer as seen.
func (s *Store) Bind(ctx context.Context, seen Product, broker string) error {
	ctx = route.Upkeep.Or(ctx)
	return s.onOrders(ctx, ctx, func(conn *pgx.Conn) error {
		return s.writeLocked(ctx, conn, ErrFenced, statement("bind"), []any{seen.ID, seen.Epoch, seen.Revision, broker})
	})
}

// Unbind takes a product's broker away. Its messages write nothing from now on.
func (s *Store) Unbind(ctx context.Context, seen Product) error {
	return s.update(route.Admin.Or(ctx), ErrFenced, "unbind", seen.ID, seen.Epoch, seen.Revision)
}

// AnyRedis is the RedisAddress of a queue that may be rebuilt in any Redis.
const AnyRedis = "*"

// ForgetRedis gives a product's queue that address.
func (s *Store) ForgetRedis(ctx context.Context, seen Product) error {
	return s.update(route.Admin.Or(ctx), ErrFenced, "forget_redis", seen.ID, seen.Epoch, AnyRedis)
}
