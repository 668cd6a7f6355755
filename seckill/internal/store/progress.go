package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/seckill/internal/route"
)

// InUseSpan is how long a report of a queue in use keeps others from replacing it.
const InUseSpan = 2 * time.Second

// Queue names a product's keys for one epoch.
type Queue struct {
	Product string
	Epoch   int64
}

// Progress is how far a queue had come when an instance saw it. It is kept
// outside Redis, so that a loss can be counted.
type Progress struct {
	// Ticket is the last one issued, and Taken the units then not on sale.
	Ticket, Taken int64
	Seen          time.Time
}

// Merge returns the further of the two, as of the later sighting.
func (p Progress) Merge(other Progress) Progress {
	// Within one ticket the taken units only fall, by refunds.
	refunded := other.Ticket == p.Ticket && other.Taken < p.Taken
	if other.Ticket > p.Ticket || refunded {
		p.Ticket, p.Taken = other.Ticket, other.Taken
	}
	if other.Seen.After(p.Seen) {
		p.Seen = other.Seen
	}
	return p
}

// Report records the progress of queues in the Redis at that address, and marks as in use
// those that were seen just now.
func (s *Store) Report(ctx context.Context, address string, queues map[Queue]Progress) error {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	var products []string
	var epochs, tickets, taken []int64
	var fresh []bool
	for q, p := range queues {
		products, epochs = append(products, q.Product), append(epochs, q.Epoch)
		tickets, taken = append(tickets, p.Ticket), append(taken, p.Taken)
		fresh = append(fresh, time.Since(p.Seen) < InUseSpan/2)
	}
	return s.update(ctx, nil, "report", products, epochs, tickets, taken, fresh, address)
}

// Loss counts the buyers who held a unit in a queue, and lost it.
type Loss struct {
	Queue
	Buyers int64
	// Uncounted is set if there may be more: the queue had no record.
	Uncounted bool
}

// Losses returns those of the last frame.LossSpan, newest first.
func (s *Store) Losses(ctx context.Context) ([]Loss, error) {
	ctx = route.Upkeep.Or(ctx)
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	rows, _ := s.pool.Query(ctx, statement("losses"), frame.LossSpan.Seconds())
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Loss])
}
