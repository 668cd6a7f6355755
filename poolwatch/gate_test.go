package poolwatch_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/poolwatch"
	"github.com/poolwatch/poolwatch/poolwatch/internal/watchtest"
)

func newGate(tb testing.TB, w *poolwatch.Watcher, opts poolwatch.GateOptions) *poolwatch.Gate {
	tb.Helper()
	gate, err := w.NewGate("checkout", opts)
	if err != nil {
		tb.Fatal(err)
	}
	return gate
}

func TestAGateCountsEachOutcome(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := watchtest.New(t)
		gate := newGate(t, w, poolwatch.GateOptions{Pool: "orders", Permits: 1, MaxQueue: 2, MaxWait: 80 * time.Millisecond})
		permit, err := gate.Acquire(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		impatient, leave := context.WithCancel(t.Context())
		for ctx, want := range map[context.Context]error{t.Context(): poolwatch.ErrBusy, impatient: context.Canceled} {
			go func() {
				if _, err := gate.Acquire(ctx); !errors.Is(err, want) {
					t.Errorf("error = %v, want %v", err, want)
				}
			}()
		}
		synctest.Wait()
		refused, err := gate.Acquire(t.Context())
		if !errors.Is(err, poolwatch.ErrBusy) || !strings.Contains(err.Error(), "queue is full") {
			t.Errorf("error = %v, want a full queue", err)
		}
		refused.Release()
		leave()
		time.Sleep(100 * time.Millisecond)
		permit.Release()
		permit.Release()
		time.Sleep(frame.FrameLength)

		f := watchtest.Feed(t, w, "").Gates[0].Frames[0]
		if f.Attempts != 4 || f.Admitted != 1 || f.QueueFull != 1 || f.TimedOut != 1 || f.Cancelled != 1 {
			t.Errorf("counts = %+v", f)
		}
		if f.InUse != (frame.Gauge{Max: 1, Mean: 0.4}) || f.Waiters.Max != 2 || f.Wait.Max != 80*time.Millisecond || f.Hold.Sum != 100*time.Millisecond {
			t.Errorf("levels and times = %+v", f)
		}
		if got := watchtest.Metric(watchtest.Page(t, w), "poolwatch_gate_callers_total", `outcome="timed_out"`, `pool="orders"`); got != frame.Known(1.0) {
			t.Errorf("timed out = %v", got)
		}
	})
}

func TestWrongGateOptionsAreNamed(t *testing.T) {
	w := watchtest.New(t)
	gate := newGate(t, w, poolwatch.GateOptions{Permits: 1})
	failure := func(name string, opts poolwatch.GateOptions) error {
		_, err := w.NewGate(name, opts)
		return err
	}
	for want, err := range map[string]error{
		"permits must be from 1": failure("a", poolwatch.GateOptions{}),
		"MaxWait is -1s":         failure("b", poolwatch.GateOptions{Permits: 1, MaxWait: -time.Second}),
		"MaxQueue is -1":         failure("c", poolwatch.GateOptions{Permits: 1, MaxQueue: -1}),
		"already in use":         failure("checkout", poolwatch.GateOptions{Permits: 1}),
		"not -3":                 gate.SetPermits(-3),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want one with %q", err, want)
		}
	}
}

func BenchmarkGate(b *testing.B) {
	for name, pool := range map[string]string{"alone": "", "before a pool": "orders"} {
		b.Run(name, func(b *testing.B) {
			gate := newGate(b, watchtest.New(b), poolwatch.GateOptions{Pool: pool, Permits: 1000})
			b.RunParallel(func(pb *testing.PB) {
				for pb.Next() {
					permit, _ := gate.Acquire(context.Background())
					permit.Release()
				}
			})
		})
	}
}
