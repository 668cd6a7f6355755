package queue

import (
	"context"
	"time"

	"github.com/redis/go-redis/v9"
)

// Letter is an entry that waits for a person.
type Letter struct {
	ID string
	// User is empty for a malformed entry, which holds no unit; Entry has its text.
	User, Entry string
	Reason      string
	At          time.Time
	// OrderID is for Resolve: set it if the order turns out to be written.
	OrderID int64
}

// Letters returns the dead letters, oldest first.
func (k *Keys) Letters(ctx context.Context) ([]Letter, error) {
	var letters []Letter
	_, err := k.eachPage(ctx, k.dead, "", scanPage, func(page []redis.XMessage) error {
		for _, m := range page {
			letters = append(letters, Letter{
				ID: m.ID, At: time.UnixMilli(millisOf(m.ID)), User: value(m, "user"), Entry: value(m, "entry"), Reason: value(m, "reason"),
			})
		}
		return nil
	})
	return letters, err
}

// Remedy is what a person does with a dead letter.
type Remedy string

// The remedies.
const (
	Retry  Remedy = "retry"  // back to the end of the queue
	Refund Remedy = "refund" // the unit goes back on sale
)

// Resolve applies a remedy to the letters. One that has an order is
// completed instead. A unit returned to a sold-out product sells after quiet.
func (k *Keys) Resolve(ctx context.Context, remedy Remedy, quiet time.Duration, letters []Letter) error {
	args := []any{string(remedy), quiet.Milliseconds()}
	for _, letter := range letters {
		args = append(args, letter.ID, letter.OrderID)
	}
	return k.run(ctx, "guarded/resolve", args...).Err()
}
