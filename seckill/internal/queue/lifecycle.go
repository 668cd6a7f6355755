package queue

import (
	"context"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// loadExpiry is how long the keys of an abandoned rebuild stay.
	loadExpiry = 10 * time.Minute
	// expireAfter lets every instance learn that a sale is over before its keys go.
	expireAfter = time.Minute
	// pauseFor is how long a pause outlives the last call of Drain.
	pauseFor = 2 * time.Second
)

// Begin starts building the keys. Load and Publish follow.
func (k *Keys) Begin(ctx context.Context) error {
	return k.run(ctx, "unguarded/begin", int(loadExpiry.Seconds())).Err()
}

// Load records the order ids of users who won before this epoch.
func (k *Keys) Load(ctx context.Context, orders map[string]int64) error {
	pairs := make([]string, 0, 2*len(orders))
	for user, id := range orders {
		pairs = append(pairs, user, orderedAs(id))
	}
	return k.setHolders(ctx, pairs)
}

func (k *Keys) setHolders(ctx context.Context, pairs []string) error {
	if len(pairs) == 0 {
		return nil
	}
	return k.client.HSet(ctx, k.holders, pairs).Err()
}

// Opening is how an epoch starts.
type Opening struct {
	// Winners have been loaded, and Left units go on sale unless it is Closed.
	Winners, Left int64
	Closed        bool
}

// Publish loads the backlog, and completes the keys.
func (k *Keys) Publish(ctx context.Context, o Opening, b *Backlog) error {
	entries, letters := b.inOrder(Queued), slices.Concat(b.inOrder(Dead), b.malformed)
	slices.SortStableFunc(letters, carried.compare)
	for _, all := range [][]carried{entries, letters, b.inOrder(Refunded)} {
		if err := k.restore(ctx, all); err != nil {
			return err
		}
	}
	head := b.Ticket + 1
	if len(entries) > 0 {
		head = entries[0].Ticket
	}
	holders := o.Winners + int64(len(b.buyers))
	return k.run(ctx, "unguarded/publish", holders, len(entries), len(letters), o.Left, o.Closed, b.Ticket, head, len(b.malformed)).Err()
}

// Drain pauses reservations for a moment, and seals the keys if nobody is queued
// any more. It does neither while a dead letter holds a unit.
func (k *Keys) Drain(ctx context.Context) (sealed bool, err error) {
	return k.run(ctx, "guarded/drain", pauseFor.Milliseconds()).Bool()
}

// Seal makes every script answer ErrStale, so that an instance rebuilds the keys.
func (k *Keys) Seal(ctx context.Context) error { return k.run(ctx, "unguarded/seal").Err() }

// Close stops reservations for good.
func (k *Keys) Close(ctx context.Context) error { return k.run(ctx, "guarded/close").Err() }

// Expire lets the keys of a finished sale go.
func (k *Keys) Expire(ctx context.Context) error {
	_, err := k.client.Pipelined(ctx, func(pipe redis.Pipeliner) error {
		for _, key := range k.all {
			pipe.Expire(ctx, key, expireAfter)
		}
		return nil
	})
	return err
}

// Delete removes the keys, after which every script answers ErrStale.
func (k *Keys) Delete(ctx context.Context) error { return k.client.Unlink(ctx, k.all...).Err() }
