package queue

import (
	"context"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// loadLife is how long the keys of an abandoned rebuild stay.
	loadLife = 10 * time.Minute
	// afterlife lets every instance learn that a sale is over before its keys go.
	afterlife = time.Minute
)

var (
	beginScript   = script("begin")
	publishScript = script("publish")
	closeScript   = script("guard", "close")
)

// Begin starts building the keys. Load and Publish follow.
func (l *Line) Begin(ctx context.Context) error {
	return l.run(ctx, beginScript, int(loadLife.Seconds())).Err()
}

// Load records the order ids of users who won before this epoch.
func (l *Line) Load(ctx context.Context, orders map[string]int64) error {
	if len(orders) == 0 {
		return nil
	}
	pairs := make([]string, 0, 2*len(orders))
	for user, id := range orders {
		pairs = append(pairs, user, orderedAs(id))
	}
	return l.client.HSet(ctx, l.holders, pairs).Err()
}

// Publish puts on sale what the loaded winners have left of the stock.
func (l *Line) Publish(ctx context.Context, stock, winners int64) error {
	return l.run(ctx, publishScript, stock, winners).Err()
}

// Close stops reservations for good.
func (l *Line) Close(ctx context.Context) error { return l.run(ctx, closeScript).Err() }

// Expire lets the keys of a finished sale go.
func (l *Line) Expire(ctx context.Context) error {
	_, err := l.client.Pipelined(ctx, func(pipe redis.Pipeliner) error {
		for _, key := range l.keys {
			pipe.Expire(ctx, key, afterlife)
		}
		return nil
	})
	return err
}

// Delete removes the keys, after which every script answers ErrStale.
func (l *Line) Delete(ctx context.Context) error { return l.client.Unlink(ctx, l.keys...).Err() }
