package poolwatch_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/poolwatch/poolwatch/poolwatch"
	"github.com/poolwatch/poolwatch/poolwatch/internal/watchtest"
)

// caller is one call of Acquire, on a goroutine of its own.
type caller struct {
	arrived time.Time
	leave   context.CancelFunc
	done    atomic.Bool
	permit  *poolwatch.Permit
	err     error
}

// gateSpec is what a gate must do, written plainly.
type gateSpec struct {
	opts           poolwatch.GateOptions
	holders, queue []*caller
	refused        map[*caller]error
}

func (s *gateSpec) arrive(c *caller) {
	if len(s.holders) >= s.opts.Permits && len(s.queue) >= s.opts.MaxQueue {
		s.refused[c] = poolwatch.ErrBusy
	} else {
		s.queue = append(s.queue, c)
	}
}

func (s *gateSpec) refuse(i int, err error) {
	s.refused[s.queue[i]] = err
	s.queue = slices.Delete(s.queue, i, i+1)
}

func (s *gateSpec) settle() {
	for len(s.queue) > 0 && time.Since(s.queue[0].arrived) >= s.opts.MaxWait {
		s.refuse(0, poolwatch.ErrBusy)
	}
	for len(s.queue) > 0 && len(s.holders) < s.opts.Permits {
		s.holders, s.queue = append(s.holders, s.queue[0]), s.queue[1:]
	}
}

// problem compares the real callers with the specification.
func (s *gateSpec) problem() string {
	for c, want := range s.refused {
		if !c.done.Load() || !errors.Is(c.err, want) || c.permit != nil {
			return "a caller was not refused as it should have been"
		}
	}
	if slices.ContainsFunc(s.holders, func(c *caller) bool { return !c.done.Load() || c.permit == nil }) {
		return "a caller whose turn has come has no permit"
	}
	if slices.ContainsFunc(s.queue, func(c *caller) bool { return c.done.Load() }) {
		return "a caller has left the queue out of turn"
	}
	return ""
}

func (s *gateSpec) step(ctx context.Context, gate *poolwatch.Gate, action string, n int) error {
	switch {
	case action == "arrive":
		c := &caller{arrived: time.Now()}
		ctx, c.leave = context.WithCancel(ctx)
		go func() {
			c.permit, c.err = gate.Acquire(ctx)
			c.done.Store(true)
		}()
		s.arrive(c)
	case action == "release" && len(s.holders) > 0:
		i := n % len(s.holders)
		s.holders[i].permit.Release()
		s.holders[i].permit.Release()
		s.holders = slices.Delete(s.holders, i, i+1)
	case action == "cancel" && len(s.queue) > 0:
		s.queue[n%len(s.queue)].leave()
		s.refuse(n%len(s.queue), context.Canceled)
	case action == "wait":
		time.Sleep(time.Duration(n) * s.opts.MaxWait / 8)
	case action == "resize":
		s.opts.Permits = 1 + n
		return gate.SetPermits(1 + n)
	}
	return nil
}

func TestAGateAdmitsInOrderAndWithinItsPermits(t *testing.T) {
	actions := rapid.SampledFrom([]string{"arrive", "arrive", "arrive", "release", "release", "cancel", "wait", "resize"})
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			w := poolwatch.New(poolwatch.Options{})
			defer w.Close()
			spec := gateSpec{refused: map[*caller]error{}, opts: poolwatch.GateOptions{
				Permits: rapid.IntRange(1, 4).Draw(t, "permits"), MaxQueue: rapid.IntRange(1, 8).Draw(t, "queue"), MaxWait: time.Second,
			}}
			gate, err := w.NewGate("checkout", spec.opts)
			if err != nil {
				t.Fatal(err)
			}
			ctx, cancel := context.WithCancel(context.Background())
			defer cancel()
			for range 80 {
				if err := spec.step(ctx, gate, actions.Draw(t, "action"), rapid.IntRange(0, 5).Draw(t, "n")); err != nil {
					t.Fatal(err)
				}
				synctest.Wait()
				spec.settle()
				if spec.problem() != "" {
					t.Fatal(spec.problem())
				}
			}
		})
	})
}

// Here releases, cancellations, timeouts and resizes really race.
func TestAGateLosesNoPermitWhateverRaces(t *testing.T) {
	const most = 4
	gate := newGate(t, watchtest.New(t), poolwatch.GateOptions{Permits: most, MaxQueue: 16, MaxWait: 200 * time.Microsecond})
	var inside, admitted atomic.Int64
	var callers sync.WaitGroup
	for worker := range uint64(24) {
		callers.Go(func() {
			random := rand.New(rand.NewPCG(1, worker))
			for range 1000 {
				if random.IntN(50) == 0 {
					_ = gate.SetPermits(1 + random.IntN(most))
				}
				ctx, cancel := context.WithTimeout(t.Context(), time.Duration(random.IntN(400))*time.Microsecond)
				if permit, err := gate.Acquire(ctx); err == nil {
					if n := inside.Add(1); n > most {
						t.Errorf("%d callers are past the gate", n)
					}
					admitted.Add(1)
					runtime.Gosched()
					inside.Add(-1)
					permit.Release()
				}
				cancel()
			}
		})
	}
	callers.Wait()

	if err := gate.SetPermits(most); err != nil || admitted.Load() == 0 {
		t.Fatalf("%d admitted, error %v", admitted.Load(), err)
	}
	for n := range most + 1 {
		if _, err := gate.Acquire(t.Context()); (err == nil) != (n < most) {
			t.Errorf("permit %d of %d: error %v", n+1, most, err)
		}
	}
}
