package poolwatch_test

import (
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/poolwatch/poolwatch/internal/pause"
	"github.com/poolwatch/poolwatch/poolwatch"
	"github.com/poolwatch/poolwatch/poolwatch/internal/watchtest"
)

// queueForOneRow keeps callers coming until ctx ends. Each has the row to itself for a millisecond. admitted hears each one's number, in order of arrival.
func queueForOneRow(ctx context.Context, gate *poolwatch.Gate, admitted func(number int)) {
	var callers sync.WaitGroup
	defer callers.Wait()
	row := make(chan struct{}, 1)
	for number := 0; ctx.Err() == nil; number++ {
		callers.Go(func() {
			permit, err := gate.Acquire(ctx)
			if err != nil {
				return
			}
			defer permit.Release()
			admitted(number)
			row <- struct{}{}
			time.Sleep(time.Millisecond)
			<-row
		})
		time.Sleep(700 * time.Microsecond)
	}
}

func TestAnAdaptiveGateGoesDownToAHotRowsKneeInOrderAndGivesWayToAControl(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := watchtest.New(t)
		gate := newGate(t, w, poolwatch.GateOptions{Permits: 160, Adaptive: true})
		expect := func(when string, least, most int) {
			t.Helper()
			if g := watchtest.Feed(t, w, "").Gates[0]; g.Permits < least || g.Permits > most || g.Own != 160 || !g.Adaptive {
				t.Errorf("%s: %+v, want %d to %d permits", when, g.GateStatus, least, most)
			}
		}
		// Callers who are let in at the same instant may note that in any order.
		var mu sync.Mutex
		var latest, before int
		var at time.Time
		rush, end := context.WithCancel(t.Context())
		go queueForOneRow(rush, gate, func(number int) {
			mu.Lock()
			defer mu.Unlock()
			if time.Now().After(at) {
				at, before = time.Now(), latest
			}
			if number < before {
				t.Errorf("caller %d was let in after caller %d", number, before)
			}
			latest = max(latest, number)
		})
		time.Sleep(3 * time.Second)
		expect("in the rush", 1, 4)
		watchtest.Control(t, w, permitsControl("1", 40))
		time.Sleep(2 * time.Second)
		expect("under a control", 40, 40)
		watchtest.Control(t, w)
		time.Sleep(3 * time.Second)
		expect("once that is undone", 1, 4)
		end()
		time.Sleep(2 * time.Second)
		expect("after the rush", 160, 160)
	})
}

func TestAnAdaptiveGateRefusesNobodyWithoutOverload(t *testing.T) {
	// Each gives a caller's hold, so long into the run.
	for name, hold := range map[string]func(*rand.Rand, time.Duration) time.Duration{
		"long holds": func(r *rand.Rand, _ time.Duration) time.Duration { return time.Duration(r.ExpFloat64() * 4e8) },
		"a cache that a third hit": func(r *rand.Rand, _ time.Duration) time.Duration {
			return []time.Duration{time.Millisecond, 300 * time.Millisecond, 500 * time.Millisecond}[r.IntN(3)]
		},
		"a stall of half a second": func(_ *rand.Rand, at time.Duration) time.Duration {
			return 2*time.Millisecond + max(0, 500*time.Millisecond-at%(3*time.Second))
		},
		"a server that becomes fifty times slower": func(_ *rand.Rand, at time.Duration) time.Duration {
			if at < 5*time.Second {
				return 4 * time.Millisecond
			}
			return 200 * time.Millisecond
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			gate := newGate(t, watchtest.New(t), poolwatch.GateOptions{Permits: 160, Adaptive: true})
			random := rand.New(rand.NewPCG(1, 2))
			var callers sync.WaitGroup
			var refused atomic.Int64
			for began := time.Now(); time.Since(began) < 15*time.Second; time.Sleep(time.Duration(random.ExpFloat64() * 5e6)) {
				d := hold(random, time.Since(began))
				callers.Go(func() {
					permit, err := gate.Acquire(t.Context())
					if err != nil {
						refused.Add(1)
					}
					time.Sleep(d)
					permit.Release()
				})
			}
			callers.Wait()
			if refused.Load() > 0 {
				t.Errorf("%s: %d were refused", name, refused.Load())
			}
		})
	}
}

func TestAnAdaptiveGateTakesNoTimeoutsForThroughput(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate := newGate(t, watchtest.New(t), poolwatch.GateOptions{Permits: 160, Adaptive: true})
		var callers sync.WaitGroup
		var served, failed atomic.Int64
		// Each has the row for 20 ms, and all that queue behind 25 others time out.
		row := make(chan struct{}, 1)
		for began := time.Now(); time.Since(began) < 20*time.Second; time.Sleep(2 * time.Millisecond) {
			count := int64(min(1, time.Since(began)/(10*time.Second)))
			callers.Go(func() {
				ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
				defer cancel()
				permit, err := gate.Acquire(ctx)
				if err != nil {
					return
				}
				defer permit.Release()
				select {
				case row <- struct{}{}:
					defer func() { <-row }()
				case <-ctx.Done():
				}
				if pause.For(ctx, 20*time.Millisecond) {
					served.Add(count)
				} else {
					failed.Add(count)
				}
			})
		}
		callers.Wait()
		if served.Load() < 450 || failed.Load() > 0 {
			t.Errorf("in the last ten seconds %d of a possible 500 were served, and %d failed", served.Load(), failed.Load())
		}
	})
}
