package engine

import (
	"context"
	"time"

	"github.com/poolwatch/poolwatch/seckill/internal/message"
	"github.com/poolwatch/poolwatch/seckill/internal/queue"
)

const (
	// A queue whose head has stood for sweepAfter is swept, and then less and less often.
	sweepAfter   = 500 * time.Millisecond
	slowestSweep = 4 * time.Second
	// resendAfter outlasts a change of consumer. It doubles too, since a locked table looks the same.
	resendAfter   = 10 * time.Second
	slowestResend = 5 * time.Minute
)

// stall is a head of the queue that the broker has, and that has not moved.
type stall struct {
	queue           *epochQueue
	head            int64
	since           time.Time
	sweepAt, sendAt time.Time
}

// sweep frees entries that would wait for ever: those whose consumer could not tell
// Redis, and those that the broker has lost.
func (s *seller) sweep(ctx context.Context) {
	var last stall
	for s.wakeSweeper.wait(ctx) {
		q, state, now := s.current.Load(), s.lastRead.Load(), time.Now()
		if q == nil {
			continue
		}
		if last.queue != q || last.head != state.Head {
			last = stall{queue: q, head: state.Head, since: now, sweepAt: now.Add(sweepAfter), sendAt: now.Add(resendAfter)}
		}
		stood := now.Sub(last.since)
		var err error
		switch {
		case now.After(last.sweepAt):
			err = q.settleWritten(s.engine.lifetime, state.Confirmed)
			last.sweepAt = time.Now().Add(min(stood, slowestSweep))
		case !s.engine.Link.Up() || s.engine.rowsRead.Load() == nil:
			last.since, last.sendAt = now, now.Add(resendAfter)
		case now.After(last.sendAt):
			err = q.keys.EachConfirmed(ctx, state.Confirmed, func(entries []queue.Entry) error {
				return s.engine.Link.Publish(s.engine.lifetime, message.Reservations(q.id(), entries)...)
			})
			last.sendAt = time.Now().Add(min(stood, slowestResend))
		}
		if err != nil && ctx.Err() == nil {
			s.engine.Warn("cannot look after a queue that stands still", s.id, err)
		}
	}
}

// settleWritten settles the oldest entries, for as long as PostgreSQL has outcomes for them.
func (q *epochQueue) settleWritten(ctx context.Context, confirmed int64) error {
	e := q.seller.engine
	return q.keys.EachConfirmed(ctx, confirmed, func(entries []queue.Entry) error {
		b := batch{engine: e}
		for _, entry := range entries {
			b.refused = append(b.refused, refusal{Entry: entry})
		}
		if err := b.findOutcomes(ctx, q.id()); err != nil {
			return err
		}
		if len(b.done) == 0 {
			return queue.ErrEnough
		}
		e.settleDelivered(ctx, q.id(), b.done)
		return nil
	})
}
