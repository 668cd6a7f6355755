package rehearse

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/poolwatch/poolwatch/internal/words"
)

// Variation is the size and pace of a drill.
type Variation struct {
	Seed uint64
	// Size is the pool's maximum, Hold a query's length and Dial a slow dial's.
	Size       int
	Hold, Dial time.Duration
	// Use is the share of the pool that calm traffic needs.
	Use float64
	// Calm is how long that traffic runs before the trouble.
	Calm time.Duration
}

// Vary draws a variation from a seed. The first three seeds have a middling
// pool, the smallest and the largest.
func Vary(seed uint64) Variation {
	random := rand.New(rand.NewPCG(seed, 0))
	between := func(low, high float64) float64 { return low + (high-low)*random.Float64() }
	v := Variation{Seed: seed, Size: int(between(4, 101)), Use: between(0.25, 0.4), Calm: 10 * time.Second}
	if sizes := []int{20, 4, 100}; seed >= 1 && seed <= 3 {
		v.Size = sizes[seed-1]
	}
	// Hold grows with size, so that every pool serves 125 to 250 queries a
	// second, which one core can carry beside its server.
	v.Hold = time.Duration(float64(v.Size)*between(4, 8)) * time.Millisecond
	v.Dial = time.Duration(between(130, 250)) * time.Millisecond
	return v
}

func (v Variation) String() string {
	return fmt.Sprintf("%d connections, %s a query, %.0f callers a second", v.Size, words.Duration(v.Hold), v.Use*v.capacity())
}

// capacity is the queries a second that the pool can serve.
func (v Variation) capacity() float64 { return float64(v.Size) / v.Hold.Seconds() }

// atMost makes a large pool smaller, and its holds shorter to match.
func (v Variation) atMost(size int) Variation {
	if v.Size > size {
		v.Size, v.Hold = size, v.Hold*time.Duration(size)/time.Duration(v.Size)
	}
	return v
}

// otherForm picks between the two forms that some drills have.
func (v Variation) otherForm() bool { return v.Seed%2 == 0 }

// at is callers who arrive at random, at a share of the capacity, with a deadline as real ones have.
func (v Variation) at(share float64, c call) traffic {
	return traffic{rate: share * v.capacity(), deadline: max(time.Second, 8*v.Hold), call: c}
}

// usual is the calm traffic of most drills.
func (v Variation) usual() traffic { return v.at(v.Use, query(v.Hold)) }

// pulse is a share of the pool's size in callers, all at once, again and again.
func (v Variation) pulse(share float64, every time.Duration, c call) traffic {
	t := v.at(0, c)
	t.together, t.every = max(2, int(share*float64(v.Size))), every
	return t
}

// warm is a pool with nothing wrong with its settings.
func (v Variation) warm() Tuning {
	return Tuning{Max: v.Size, MinIdle: v.Size, MaxLifetime: 30 * time.Minute, LifetimeJitter: 3 * time.Minute, IdleTimeout: 30 * time.Minute}
}
