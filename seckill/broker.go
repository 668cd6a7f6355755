package seckill

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/pause"
	"github.com/poolwatch/poolwatch/seckill/broker"
	"github.com/poolwatch/poolwatch/seckill/internal/inventory"
	"github.com/poolwatch/poolwatch/seckill/internal/link"
	"github.com/poolwatch/poolwatch/seckill/internal/queue"
	"github.com/poolwatch/poolwatch/seckill/internal/store"
)

// WithBroker returns an Admin whose Open gives each product that broker. Nothing
// else needs one. A Sale's Admin has the Config's.
func (a *Admin) WithBroker(b broker.Broker) *Admin {
	with := *a
	with.broker = b
	return &with
}

// AbandonBroker takes a product's broker away, and reports false if it had none. Its
// queue goes on from what Redis holds, with whichever broker the instances have, or
// none. It refuses while an instance is using the broker.
func (a *Admin) AbandonBroker(ctx context.Context, productID string) (abandoned bool, err error) {
	err = a.change(ctx, productID, func(row store.Product) error {
		abandoned = row.Broker != ""
		if !abandoned {
			return nil
		}
		switch b, err := a.brokerOf(ctx, row); {
		case err != nil:
			return err
		case b.InUse:
			return fmt.Errorf("%w on the broker at %s; stop the instances that have that broker first", inventory.ErrInUse, b.Address)
		}
		return a.inventory.Store.Unbind(ctx, row)
	})
	return abandoned && err == nil, err
}

func (a *Admin) brokerOf(ctx context.Context, row store.Product) (store.Broker, error) {
	known, err := a.inventory.Store.Brokers(ctx)
	at := slices.IndexFunc(known, func(b store.Broker) bool { return b.ID == row.Broker })
	if at < 0 {
		return store.Broker{}, err
	}
	return known[at], nil
}

// BrokerBooks is the broker's part of a product's Books.
type BrokerBooks struct {
	// Address is where an instance last found Topic, which carries the reservations.
	Address string `json:"address"`
	Topic   string `json:"topic"`
	// Backlog is how many of the queued buyers it has confirmed, the first of them
	// OldestSeconds ago.
	Backlog       int64   `json:"backlog"`
	OldestSeconds float64 `json:"oldestSeconds"`
	// ResultsWaiting are committed, and not yet published.
	ResultsWaiting int64 `json:"resultsWaiting"`
}

// brokerBooks returns nil for a product that has no broker.
func (a *Admin) brokerBooks(ctx context.Context, audit inventory.Audit) (*BrokerBooks, error) {
	if audit.Row.Broker == "" {
		return nil, nil
	}
	b, err := a.brokerOf(ctx, audit.Row)
	if err != nil {
		return nil, err
	}
	waiting, err := a.inventory.Store.WaitingOfProduct(ctx, audit.Product)
	books := &BrokerBooks{Address: b.Address, Topic: link.Topic(audit.Row.Broker), ResultsWaiting: waiting.Results}
	if err != nil || audit.Queued == 0 {
		return books, err
	}
	state, err := a.inventory.Keys(audit.Row).State(ctx)
	backlog, oldest := state.Backlog()
	books.Backlog, books.OldestSeconds = min(backlog, audit.Queued), oldest.Seconds()
	if errors.Is(err, queue.ErrStale) {
		err = nil // a rebuild has begun since the count
	}
	return books, err
}

// awaitRebuild has an instance rebuild a queue, since only those can have the broker's backlog written.
func (a *Admin) awaitRebuild(ctx context.Context, seen store.Product) error {
	if err := a.inventory.Source(seen).Seal(ctx); err != nil {
		return err
	}
	for began := time.Now(); time.Since(began) < rebuildTimeout; pause.For(ctx, recountAfter) {
		row, err := a.inventory.Store.Product(ctx, seen.ID)
		if err != nil || row.Source != seen.Source {
			return err
		}
	}
	return errors.New("it has a broker, so an instance must rebuild it, and none has yet; the next to reach the broker will")
}
