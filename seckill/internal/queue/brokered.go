package queue

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// Confirm records that the broker has the entries, and returns the ticket up to
// which it has them all.
func (k *Keys) Confirm(ctx context.Context, entries []Entry) (confirmed int64, err error) {
	return k.run(ctx, "brokered/confirm", withIDs(nil, entries)...).Int64()
}

// Release gives up entries that could not be published, for any instance to take.
func (k *Keys) Release(ctx context.Context, entries []Entry) error {
	return k.run(ctx, "brokered/release", withIDs([]any{claimAfter.Milliseconds()}, entries)...).Err()
}

func withIDs(args []any, entries []Entry) []any {
	for _, e := range entries {
		args = append(args, e.ID)
	}
	return args
}

// Outcome is what PostgreSQL has committed for an entry: its order, or else its failure.
type Outcome struct {
	Entry
	OrderID int64
	Reason  string
}

// Holding returns what the buyer then holds.
func (o Outcome) Holding() Holding {
	if o.OrderID == 0 {
		return Holding{Kind: Dead, Reason: o.Reason}
	}
	return Holding{Kind: Ordered, OrderID: o.OrderID}
}

// Settle records the outcomes of at most one batch that came through the broker, and sets
// how long each had Waited. It reports false if all were settled already.
func (k *Keys) Settle(ctx context.Context, outcomes []Outcome) (settled bool, err error) {
	args := make([]any, 0, 4*len(outcomes))
	for _, o := range outcomes {
		args = append(args, o.User)
	}
	for _, o := range outcomes {
		if o.OrderID == 0 {
			args = append(args, o.ID, o.Ticket, string(Dead)+o.Reason)
		} else {
			args = append(args, o.ID, o.Ticket, orderedAs(o.OrderID))
		}
	}
	now, err := k.run(ctx, "brokered/settle", args...).Int64()
	for i, o := range outcomes {
		outcomes[i].Waited = time.Duration(max(0, now-millisOf(o.ID))) * time.Millisecond
	}
	return now != 0, err
}

// IsEntryID reports whether text has the form of an Entry's ID.
func IsEntryID(text string) bool {
	millis, sequence, _ := strings.Cut(text, "-")
	_, millisErr := strconv.ParseUint(millis, 10, 63)
	_, sequenceErr := strconv.ParseUint(sequence, 10, 63)
	return millisErr == nil && sequenceErr == nil
}

// ErrEnough is for a visitor of EachConfirmed that wants no more.
var ErrEnough = errors.New("enough")

// EachConfirmed visits the queued entries up to a ticket, oldest first, a batch at a time.
func (k *Keys) EachConfirmed(ctx context.Context, confirmed int64, visit func([]Entry) error) error {
	_, err := k.eachPage(ctx, k.queue, "", BatchSize, func(page []redis.XMessage) error {
		var entries []Entry
		for _, m := range page {
			e := Entry{ID: m.ID, User: value(m, "user"), Ticket: number(value(m, "ticket"))}
			if e.Ticket > 0 && e.Ticket <= confirmed {
				entries = append(entries, e)
			}
		}
		if len(entries) == 0 {
			return ErrEnough
		}
		return visit(entries)
	})
	if errors.Is(err, ErrEnough) {
		return nil
	}
	return err
}
