package queue

import (
	"context"
	"time"
)

var resolveScript = script("guard", "resolve")

// Letter is an entry that waits for a person.
type Letter struct {
	ID string
	// User is empty for a malformed entry, which holds no unit; Entry has its text.
	User, Entry string
	Reason      string
	At          time.Time
}

// Letters returns the dead letters, oldest first.
func (l *Line) Letters(ctx context.Context) ([]Letter, error) {
	var letters []Letter
	for from := "-"; ; {
		page, err := l.client.XRangeN(ctx, l.dead, from, "+", scanPage).Result()
		for _, message := range page {
			letter := Letter{ID: message.ID, At: time.UnixMilli(millisOf(message.ID))}
			letter.User, _ = message.Values["user"].(string)
			letter.Entry, _ = message.Values["entry"].(string)
			letter.Reason, _ = message.Values["reason"].(string)
			letters, from = append(letters, letter), "("+message.ID
		}
		if err != nil || len(page) < scanPage {
			return letters, err
		}
	}
}

// Remedy is what a person does with a dead letter.
type Remedy string

// The remedies.
const (
	Retry  Remedy = "retry"  // back to the end of the queue
	Refund Remedy = "refund" // the unit goes back on sale
)

// Resolve applies a remedy to the letters. One whose user is in orders is
// completed instead. A unit returned to a sold-out product sells after quiet.
func (l *Line) Resolve(ctx context.Context, remedy Remedy, quiet time.Duration, letters []Letter, orders map[string]int64) error {
	args := []any{string(remedy), quiet.Milliseconds()}
	for _, letter := range letters {
		args = append(args, letter.ID, orders[letter.User])
	}
	return l.run(ctx, resolveScript, args...).Err()
}
