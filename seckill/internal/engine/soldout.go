package engine

import (
	"context"
	"hash/maphash"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/seckill/internal/queue"
	"github.com/poolwatch/poolwatch/seckill/internal/store"
)

// trustSoldOut is how long a reading that found nothing left stays true. Returned
// units wait twice as long before they sell, so nobody becomes a holder within it.
const trustSoldOut = store.Quiet / 2

var holderSeed = maphash.MakeSeed()

// holderSet lets the process answer for a sold-out product, at eight bytes a
// holder. A miss holds nothing; a hit, perhaps by collision, asks Redis.
type holderSet struct {
	hashes []uint64 // sorted
	// ticket was the last one issued before the hashes were read. While it still
	// is, there is no new holder.
	ticket int64
	until  time.Time
}

func (s *holderSet) excludes(user string, now time.Time) bool {
	if s == nil || !now.Before(s.until) {
		return false
	}
	_, found := slices.BinarySearch(s.hashes, maphash.String(holderSeed, user))
	return !found
}

// trackSoldOut follows a reading that was asked for at the given time.
func (q *epochQueue) trackSoldOut(ctx context.Context, state queue.State, asked time.Time) error {
	set := q.soldOut.Load()
	switch {
	case state.Left > 0:
		q.soldOut.Store(nil)
	case set != nil && set.ticket == state.Ticket:
		q.soldOut.Store(&holderSet{hashes: set.hashes, ticket: set.ticket, until: asked.Add(trustSoldOut)})
	default:
		// The set is not trusted until the next reading shows that the keys lived through the scan.
		set = &holderSet{ticket: state.Ticket}
		err := q.keys.EachHolder(ctx, func(user string, _ queue.Holding) { set.hashes = append(set.hashes, maphash.String(holderSeed, user)) })
		if err != nil {
			return err
		}
		slices.Sort(set.hashes)
		q.soldOut.Store(set)
		q.seller.wakeReconciler.send()
	}
	return nil
}
