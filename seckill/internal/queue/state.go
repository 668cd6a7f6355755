package queue

import (
	"context"
	"time"
)

// State is the sale at one moment.
type State struct {
	Left   int64 // units on sale
	Ticket int64 // the last one issued
	// Depth entries are queued, the oldest for Oldest. Drained have become orders.
	Depth, Drained int64
	Oldest         time.Duration
	// Malformed of the DeadLetters hold no unit.
	DeadLetters, Malformed int64
	// Head is the oldest ticket still queued. With a broker, it has all up to Confirmed.
	Head, Confirmed int64
}

// Unconfirmed counts the queued entries that a broker does not have yet.
func (s State) Unconfirmed() int64 { return min(s.Depth, s.Ticket-s.Confirmed) }

// Backlog counts those that it has, and gives the age of the first.
func (s State) Backlog() (entries int64, oldest time.Duration) {
	if s.Unconfirmed() == s.Depth {
		return 0, 0
	}
	return s.Depth - s.Unconfirmed(), s.Oldest
}

// State costs the same however large the sale is.
func (k *Keys) State(ctx context.Context) (State, error) {
	n, err := k.run(ctx, "guarded/state").Int64Slice()
	if err != nil {
		return State{}, err
	}
	return State{
		Left: n[0], Ticket: n[1], Drained: n[2], Malformed: n[3],
		Depth: n[4], DeadLetters: n[5], Oldest: time.Duration(n[6]) * time.Millisecond, Head: n[7], Confirmed: n[8],
	}, nil
}

// Count is where the units that Redis has not seen ordered are, at one moment.
type Count struct {
	OnSale, Queued, DeadLetters int64
	// Of the tickets up to Passed, only those of the Unsettled users are queued.
	Passed    int64
	Unsettled []string
}

// Count is Redis's half of an audit.
func (k *Keys) Count(ctx context.Context) (Count, error) {
	f, err := k.run(ctx, "guarded/count").StringSlice()
	if err != nil {
		return Count{}, err
	}
	return Count{OnSale: number(f[0]), Queued: number(f[1]), DeadLetters: number(f[2]), Passed: number(f[3]), Unsettled: f[4:]}, nil
}
