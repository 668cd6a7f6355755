package seckill

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/redis/go-redis/v9"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/pause"
	"github.com/poolwatch/poolwatch/seckill/broker"
	"github.com/poolwatch/poolwatch/seckill/internal/httpapi"
	"github.com/poolwatch/poolwatch/seckill/internal/inventory"
	"github.com/poolwatch/poolwatch/seckill/internal/link"
	"github.com/poolwatch/poolwatch/seckill/internal/queue"
	"github.com/poolwatch/poolwatch/seckill/internal/store"
)

// maxStock is far above any sale, and exact in the scripts' floating point.
const maxStock = 1_000_000_000

// ErrUnknownProduct is what an Admin's error matches, by errors.Is, when no sale
// was opened under the id.
var ErrUnknownProduct = store.ErrUnknownProduct

// Admin manages sales. It works on the servers, so every instance follows.
type Admin struct {
	inventory inventory.Manager
	broker    broker.Broker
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
	return &Admin{inventory: inventory.Manager{Store: tables, Redis: rdb}, changed: func(context.Context) {}}, nil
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
	return httpapi.CheckID("its id", p.ID)
}

// Open puts a product on sale. It never resets a sale: opening one again reports
// false if the terms are the same, and is an error if they are not.
func (a *Admin) Open(ctx context.Context, p Product) (opened bool, err error) {
	defer a.finish(ctx, p.ID, &err)
	if err := p.check(); err != nil {
		return false, err
	}
	if a.inventory.Redis != nil {
		if err := a.inventory.Redis.Ping(ctx).Err(); err != nil {
			return false, fmt.Errorf("reach Redis: %w", err)
		}
		if err := queue.CheckEviction(ctx, a.inventory.Redis, slog.New(slog.DiscardHandler)); err != nil {
			return false, err
		}
	}
	var brokerID string
	if a.broker != nil {
		brokerID, err = link.SetUp(ctx, a.broker, a.inventory.Store)
		if err != nil {
			return false, err
		}
	}
	err = a.inventory.Store.Open(ctx, p.ID, p.Stock, p.StartsAt, p.EndsAt, brokerID)
	if store.IgnoreFenced(err) != nil {
		return false, err
	}
	opened = err == nil
	row, err := a.inventory.Store.Product(ctx, p.ID)
	switch {
	case !opened && errors.Is(err, ErrUnknownProduct):
		return false, fmt.Errorf("%d products are on sale, which is the limit; close one first", frame.MaxProducts)
	case err != nil:
		return false, err
	case !opened && brokerID != "" && row.Broker != "" && row.Broker != brokerID:
		return false, fmt.Errorf("it is already on sale with another broker: %w", inventory.ErrNeedsBroker)
	case !opened:
		return false, p.sameTerms(row)
	case a.inventory.Redis == nil || row.Ended || row.Epoch != 0:
		return true, nil
	}
	// Being fenced means that a running instance got there first.
	if _, err := a.inventory.Rebuild(ctx, row); store.IgnoreFenced(err) != nil {
		return true, fmt.Errorf("it is open, but the first instance to serve it must load it into Redis: %w", err)
	}
	return true, nil
}

func (p Product) sameTerms(row store.Product) error {
	// PostgreSQL keeps microseconds.
	differ := func(a, b time.Time) bool { return a.Sub(b).Abs() >= time.Microsecond }
	switch {
	case row.Ended:
		return errors.New("its sale has ended, and a sale is never reset; use a new product id")
	case row.Stock != p.Stock:
		return fmt.Errorf("it is already on sale with a stock of %d, and a sale is never reset; use a new product id", row.Stock)
	case differ(row.StartsAt, p.StartsAt) || differ(row.EndsAt, p.EndsAt):
		return errors.New("it is already on sale at other times, and a sale is never reset; use a new product id")
	}
	return nil
}

// Close ends a product's sale. Buyers who are queued still get their orders, and
// then its keys in Redis expire.
func (a *Admin) Close(ctx context.Context, productID string) error {
	if err := a.inventory.Store.Close(ctx, productID); err != nil {
		return aboutProduct(productID, err)
	}
	return a.change(ctx, productID, func(row store.Product) error {
		if a.inventory.Redis == nil || row.Epoch == 0 {
			return nil
		}
		return a.inventory.Finish(ctx, row)
	})
}

// Drop deletes a product whose sale has ended, with its orders and its keys. It
// refuses while buyers are queued or dead letters hold units.
func (a *Admin) Drop(ctx context.Context, productID string) error {
	return a.change(ctx, productID, func(row store.Product) error {
		switch {
		case !row.Ended:
			return errors.New("it is still on sale; close it first")
		case row.HasQueue() && a.inventory.Redis == nil:
			return inventory.ErrNeedsRedis
		case row.HasQueue():
			if err := a.inventory.Finish(ctx, row); err != nil {
				return err
			}
		}
		switch err := a.inventory.Store.Drop(ctx, productID); {
		case errors.Is(err, store.ErrFenced):
			return errors.New("it still has queued buyers or dead letters; let an instance write them, or refund them")
		case err != nil || a.inventory.Redis == nil || row.Epoch == 0:
			return err
		}
		return errors.Join(a.inventory.Keys(row).Delete(ctx), a.inventory.Directory().Forget(ctx, productID))
	})
}

// AbandonQueue gives up a product's queue when the Redis that held it is gone for
// good, and reports false if it had none. Its queued buyers and dead letters count
// as lost. The product goes on with whichever Redis the instances have, or none.
// With a broker nobody is lost, and the queue is rebuilt in the Redis that the
// instances have. It refuses while an instance is using the queue.
func (a *Admin) AbandonQueue(ctx context.Context, productID string) (abandoned bool, err error) {
	err = a.change(ctx, productID, func(row store.Product) error {
		abandoned = row.HasQueue()
		switch {
		case !abandoned:
			return nil
		case row.InUse, row.Building && row.Leased:
			return fmt.Errorf("%w, so its Redis is not gone", inventory.ErrInUse)
		case row.Broker != "":
			return a.inventory.Store.ForgetRedis(ctx, row)
		}
		return a.inventory.Store.Abandon(ctx, row)
	})
	return abandoned && err == nil, err
}

// change calls do with the stock row, and again for as long as an instance
// that has stopped could still seem to use the queue.
func (a *Admin) change(ctx context.Context, id string, do func(store.Product) error) (err error) {
	defer a.finish(ctx, id, &err)
	for deadline := time.Now().Add(2 * store.InUseSpan); ; {
		row, err := a.inventory.Store.Product(ctx, id)
		if err == nil {
			err = do(row)
		}
		if !errors.Is(err, inventory.ErrInUse) || time.Now().After(deadline) || !pause.For(ctx, recountAfter) {
			return err
		}
	}
}

// finish names the product in the error, or else tells the Sale of the change.
func (a *Admin) finish(ctx context.Context, productID string, err *error) {
	*err = aboutProduct(productID, *err)
	if *err == nil {
		a.changed(ctx)
	}
}

func aboutProduct(productID string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("product %q: %w", productID, err)
}
