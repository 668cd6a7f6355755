package rehearse

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

func scenario(name string, build func(Variation) workload) Drill {
	return newDrill(report.Cause(name), "", build)
}

// metronome is callers at even intervals, at a share of the capacity.
func metronome(v Variation, share float64) traffic {
	t := v.at(0, query(v.Hold))
	t.every = time.Duration(float64(time.Second) / (share * v.capacity()))
	return t
}

var healthy = []Drill{
	scenario("full use with short waits", func(v Variation) workload {
		// As many workers as connections and one more, none of whom ever rests.
		workers := traffic{together: v.Size + 1, every: time.Hour, deadline: time.Hour}
		workers.call = func(ctx context.Context, s *service, caller int64) error {
			for ctx.Err() == nil {
				_ = query(v.Hold/4)(ctx, s, caller)
			}
			return nil
		}
		return workload{tuning: v.warm(), calm: []traffic{workers}}
	}),
	scenario("idle", func(v Variation) workload { return workload{tuning: v.warm()} }),
	scenario("lazily filled", func(v Variation) workload {
		one := metronome(v, 0.9/float64(v.Size))
		return workload{tuning: Tuning{Max: v.Size}, trouble: []traffic{one}}
	}),
	scenario("first dials", func(v Variation) workload {
		return workload{tuning: Tuning{Max: v.Size}, dial: v.Dial, calm: []traffic{metronome(v, v.Use)}, trouble: []traffic{metronome(v, v.Use)}}
	}),
	scenario("retired one at a time", func(v Variation) workload {
		tuning := v.warm()
		tuning.MaxLifetime, tuning.LifetimeJitter = 2*time.Second, 40*time.Second
		return workload{tuning: tuning, dial: v.Dial, calm: []traffic{v.usual()}, trouble: []traffic{v.usual()}}
	}),
	scenario("held for LISTEN and a lock", func(v Variation) workload {
		listeners := traffic{together: 3, every: time.Hour, deadline: time.Hour, call: listen}
		return workload{tuning: v.warm(), calm: []traffic{v.usual(), listeners}, trouble: []traffic{v.usual()}}
	}),
	scenario("a gate sheds load", func(v Variation) workload {
		tuning := v.warm()
		tuning.Permits = v.Size * 4 / 5
		return workload{tuning: tuning, calm: []traffic{v.usual()}, trouble: []traffic{v.at(burst, query(v.Hold))}}
	}),
}

func listen(ctx context.Context, s *service, _ int64) error {
	conn, err := s.pool.Acquire(ctx)
	if err != nil {
		return err
	}
	defer conn.Release()
	if _, err := conn.Exec(ctx, "LISTEN prices; SELECT pg_advisory_lock(pg_backend_pid())"); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}

func TestAHealthyPoolHasNoFinding(t *testing.T) {
	together(t, 4, healthy, drillName, func(t *testing.T, drill Drill) {
		v := quick(1)
		v.Calm = 3 * time.Second
		name := "healthy/" + strings.ToLower(strings.ReplaceAll(drill.Name, " ", "-"))
		requireSilent(t, record(t, name, Run{Drill: drill, Variation: v, Trouble: 5 * time.Second}))
	})
}

// requireSilent allows for one thing: a machine so busy that callers really waited. Then the finding is true.
func requireSilent(t *testing.T, o Outcome) {
	t.Helper()
	w := o.Window()
	if len(w.Fresh()) == 0 {
		t.Fatal("the dashboard never saw the pool")
	}
	var harmed time.Duration
	for _, f := range o.since(o.began.Add(time.Second)).Pool {
		if f.Harm.Hurts() {
			harmed += f.Span
		}
	}
	if len(o.Findings) > 0 && harmed < 2*frame.FrameLength {
		t.Errorf("a finding without harm\n%s", describe(o))
	}
}
