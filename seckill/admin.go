package seckill

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/redis/go-redis/v9"

	"github.com/poolwatch/poolwatch/seckill/internal/books"
	"github.com/poolwatch/poolwatch/seckill/internal/front"
	"github.com/poolwatch/poolwatch/seckill/internal/store"
)

// maxStock is far above any sale, and exact in the scripts' floating point.
const maxStock = 1_000_000_000

// ErrUnknownProduct is what an Admin's error matches, by errors.Is, when no sale
// was opened under the id.
var ErrUnknownProduct = store.ErrUnknownProduct

// Admin manages sales. It works on the servers, so every instance follows.
type Admin struct {
	ledger books.Ledger
	// changed tells the Sale, if there is one, without waiting for its next look.
	changed func(context.Context)
}

// NewAdmin creates the sale's tables if they are missing. rdb is nil if no
// product is sold through a queue. A Sale has an Admin of its own.
func NewAdmin(ctx context.Context, pool *pgxpool.Pool, rdb redis.UniversalClient) (*Admin, error) {
	if client := reflect.ValueOf(rdb); client.Kind() == reflect.Pointer && client.IsNil() {
		rdb = nil
	}
	tables, err := store.New(ctx, pool)
	if err != nil {
		return nil, err
	}
	return &Admin{ledger: books.Ledger{Store: tables, Redis: rdb}, changed: func(context.Context) {}}, nil
}

// Product is the terms of one product's sale.
type Product struct {
	// ID is 1 to 128 bytes of text.
	ID    string
	Stock int64
	// StartsAt and EndsAt bound the sale, unless they are zero.
	StartsAt, EndsAt time.Time
}

func (p Product) check() error {
	switch {
	case p.Stock < 1 || p.Stock > maxStock:
		return fmt.Errorf("the stock must be from 1 to %d, not %d", maxStock, p.Stock)
	case !p.EndsAt.IsZero() && !p.EndsAt.After(p.StartsAt):
		return errors.New("the sale must end after it starts")
	case !p.EndsAt.IsZero() && p.EndsAt.Before(time.Now()):
		return fmt.Errorf("its end, %s, has passed", p.EndsAt.Format(time.RFC3339))
	}
	return front.CheckID("its id", p.ID)
}

// Open puts a product on sale. It never resets a sale: opening one again reports
// false if the terms are the same, and is an error if they are not.
func (a *Admin) Open(ctx context.Context, p Product) (opened bool, err error) {
	if err = p.check(); err == nil {
		opened, err = a.ledger.Open(ctx, store.Product{ID: p.ID, Stock: p.Stock, StartsAt: p.StartsAt, EndsAt: p.EndsAt})
	}
	return opened, a.finish(ctx, p.ID, err)
}

// Close ends a product's sale. Buyers who are queued still get their orders, and
// then its keys in Redis expire.
func (a *Admin) Close(ctx context.Context, productID string) error {
	return a.finish(ctx, productID, a.ledger.Close(ctx, productID))
}

// Drop deletes a product whose sale has ended, with its orders and its keys. It
// refuses while buyers are queued or dead letters hold units.
func (a *Admin) Drop(ctx context.Context, productID string) error {
	return a.finish(ctx, productID, a.ledger.Drop(ctx, productID))
}

// AbandonQueue gives up a product's queue when the Redis that held it is gone for
// good, and reports false if it had none. Its queued buyers and dead letters count
// as lost. The product goes on with whichever Redis the instances have, or none.
// It refuses while an instance is using the queue.
func (a *Admin) AbandonQueue(ctx context.Context, productID string) (abandoned bool, err error) {
	abandoned, err = a.ledger.Abandon(ctx, productID)
	return abandoned, a.finish(ctx, productID, err)
}

func (a *Admin) finish(ctx context.Context, productID string, err error) error {
	if err == nil {
		a.changed(ctx)
	}
	return aboutProduct(productID, err)
}

func aboutProduct(productID string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("product %q: %w", productID, err)
}
