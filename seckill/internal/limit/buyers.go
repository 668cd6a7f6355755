// Package limit holds each buyer to a rate, in fixed memory.
package limit

import (
	"hash/maphash"
	"sync"
	"time"
)

// The table remembers 65,536 buyers in about 1 MiB. A newcomer takes the place
// of the one in its set who owes least, so a crowd never frees a buyer who
// hammers, and never limits one who does not.
const (
	sets = 8192
	ways = 8
)

// Buyers is a token bucket for each buyer, kept as the time at which it is full again.
type Buyers struct {
	interval, credit time.Duration
	seed             maphash.Seed
	began            time.Time
	sets             [sets]set
}

type set struct {
	mu      sync.Mutex
	buckets [ways]bucket
}

type bucket struct {
	buyer  uint64
	fullAt time.Duration
}

// NewBuyers allows each buyer perSecond requests a second, and burst at once.
func NewBuyers(perSecond float64, burst int) *Buyers {
	interval := time.Duration(float64(time.Second) / perSecond)
	return &Buyers{interval: interval, credit: interval * time.Duration(burst), seed: maphash.MakeSeed(), began: time.Now()}
}

// Allow takes one of the buyer's tokens, or says how long it is until the next.
func (l *Buyers) Allow(user string, now time.Time) (wait time.Duration, ok bool) {
	buyer, elapsed := maphash.String(l.seed, user), now.Sub(l.began)
	s := &l.sets[buyer%sets]
	s.mu.Lock()
	defer s.mu.Unlock()
	b := s.find(buyer)
	fullAt := max(b.fullAt, elapsed) + l.interval
	if wait := fullAt - elapsed - l.credit; wait > 0 {
		return wait, false
	}
	b.fullAt = fullAt
	return 0, true
}

func (s *set) find(buyer uint64) *bucket {
	least := &s.buckets[0]
	for i := range s.buckets {
		b := &s.buckets[i]
		if b.buyer == buyer {
			return b
		}
		if b.fullAt < least.fullAt {
			least = b
		}
	}
	*least = bucket{buyer: buyer}
	return least
}
