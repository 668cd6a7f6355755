package inventory

import (
	"context"
	"errors"
	"time"

	"github.com/poolwatch/poolwatch/internal/pause"
	"github.com/poolwatch/poolwatch/seckill/internal/message"
	"github.com/poolwatch/poolwatch/seckill/internal/queue"
	"github.com/poolwatch/poolwatch/seckill/internal/store"
)

const (
	markerPoll = 50 * time.Millisecond
	// markAgainAfter makes up for a marker that the broker has lost with its data.
	markAgainAfter = 3 * time.Second
)

// ErrNeedsBroker means that the product has a broker, and the Manager none or another.
var ErrNeedsBroker = errors.New("all instances must use its broker; to change that, run poolwatch seckill abandon-broker")

// awaitBacklog returns once every message that the broker had confirmed when the
// rebuild began is an order or a failure. A relay checks the epoch after each
// confirmation, so whoever was told QUEUING is in a message before the marker.
func (m Manager) awaitBacklog(ctx context.Context, seen store.Product, epoch int64) error {
	for marked := (time.Time{}); ; {
		if time.Since(marked) > markAgainAfter {
			if err := m.Link.Publish(ctx, message.Marker(store.Queue{Product: seen.ID, Epoch: epoch})); err != nil {
				return err
			}
			marked = time.Now()
		}
		if !pause.For(ctx, markerPoll) {
			return ctx.Err()
		}
		switch row, err := m.Store.Product(ctx, seen.ID); {
		case err != nil:
			return err
		case row.Epoch != epoch || row.Broker != seen.Broker:
			return store.ErrFenced
		case row.CaughtUp:
			return nil
		}
	}
}

// recallFailures adds the dead letters and refunds that PostgreSQL has kept.
func (m Manager) recallFailures(ctx context.Context, seen store.Product, backlog *queue.Backlog) error {
	failures, err := m.Store.Failures(ctx, seen.ID)
	for _, f := range failures {
		failure := queue.Failure{User: f.User, Reason: f.Reason, At: f.At, Refunded: f.Refunded}
		if f.Epoch == seen.Source {
			failure.Ticket = f.Ticket
		}
		// Without a broker, only Redis hears of a new dead letter.
		backlog.Recall(failure, seen.KeysBroker == "")
	}
	return err
}
