package queue

import (
	"context"
	"time"
)

var (
	lookScript  = script("guard", "look")
	countScript = script("guard", "count")
)

// Look is the sale at one moment.
type Look struct {
	Left   int64 // units on sale
	Ticket int64 // the last one issued
	// Depth entries are queued, the oldest for Oldest. Drained have become orders.
	Depth, Drained int64
	Oldest         time.Duration
	// Malformed of the DeadLetters hold no unit.
	DeadLetters, Malformed int64
	Closed                 bool
}

// Look costs the same however large the sale is.
func (l *Line) Look(ctx context.Context) (Look, error) {
	n, err := l.run(ctx, lookScript).Int64Slice()
	if err != nil {
		return Look{}, err
	}
	return Look{
		Left: n[0], Ticket: n[1], Drained: n[2], Closed: n[3] == 1, Malformed: n[4],
		Depth: n[5], DeadLetters: n[6], Oldest: time.Duration(n[7]) * time.Millisecond,
	}, nil
}

// Count is where the units that Redis has not seen ordered are, at one moment.
type Count struct {
	OnSale, Queued, DeadLetters int64
	// Of the tickets up to Delivered, only those of the Unsettled users are queued.
	Delivered int64
	Unsettled []string
}

// Count is Redis's half of an audit.
func (l *Line) Count(ctx context.Context) (Count, error) {
	f, err := l.run(ctx, countScript).StringSlice()
	if err != nil {
		return Count{}, err
	}
	return Count{OnSale: number(f[0]), Queued: number(f[1]), DeadLetters: number(f[2]), Delivered: number(f[3]), Unsettled: f[4:]}, nil
}
