// Package reporttest makes reports that look like a real service's, for tests of
// what shows or stores them.
package reporttest

import (
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

// The shop's pool has Max connections, and gets Rate callers a second when it is calm.
const (
	Max  = 200
	Rate = 2000
)

// Shop is a service whose pool is busy but well, except during a rush.
type Shop struct {
	frame.PoolKey
	// Instances is 1 unless set.
	Instances int
	// Rush is when buyers exhaust the pool.
	Rush report.Range
	// Gated puts a gate before the pool.
	Gated bool
	// Routes is how many routes its profiles have; without any, it has no profiles.
	// Beyond what a probe keeps at one time, they pass through.
	Routes int
}

// Window returns the pool's frames within r. The same moment always gives the same frame.
func (s Shop) Window(r report.Range) report.PoolWindow {
	w := report.PoolWindow{PoolKey: s.PoolKey, Now: r.To, WaitBudget: frame.DefaultWaitBudget}
	for i := range max(1, s.Instances) {
		name := fmt.Sprintf("%s-%d", s.Service, i+1)
		in := report.InstanceWindow{
			Presence: report.Presence{Instance: name, Resolution: frame.FrameLength, LastSeen: r.To, TakesControls: true,
				Labels: []frame.Label{{Name: "namespace", Value: "retail"}, {Name: "pod", Value: name}}},
			PoolFeed: frame.PoolFeed{PoolStatus: s.status(r.To)},
		}
		gate := frame.GateFeed{GateStatus: frame.GateStatus{Name: "checkout", Pool: s.Pool, Permits: 160}}
		profiler := s.profiler()
		for p := range periods(r, frame.FrameLength) {
			f := s.frame(p, i)
			in.Frames = append(in.Frames, f)
			if s.Routes > 0 {
				in.Profiles, in.Names = append(in.Profiles, profiler.profile(f, i)), profiler.names
			}
			if s.Gated {
				gate.Frames = append(gate.Frames, gateFrame(f))
			}
			if n := f.Closed[frame.CloseLifetime]; n > 0 {
				retired := frame.Event{At: p.End, Kind: frame.EventClosed, Conn: uint64(p.End.Unix()), Close: frame.CloseLifetime, Age: time.Minute, Uses: 900}
				in.Events = append(in.Events, retired)
			}
		}
		if s.Gated {
			in.Gates = []frame.GateFeed{gate}
		}
		w.Instances = append(w.Instances, in)
	}
	w.Assess()
	return w
}

func periods(r report.Range, step time.Duration) iter.Seq[frame.Period] {
	return func(yield func(frame.Period) bool) {
		for end := r.From.Truncate(step).Add(step); !end.After(r.To) && yield(frame.Period{End: end, Span: step}); end = end.Add(step) {
		}
	}
}

// spread returns n durations scattered around a median, as real ones are.
func spread(random *rand.Rand, median time.Duration, n int64) frame.Sketch {
	const draws = 100
	var h frame.Histogram
	for left := n; left > 0; {
		share := min(left, 1+n/draws)
		h.AddN(time.Duration(float64(median)*math.Exp(0.6*random.NormFloat64())), share)
		left -= share
	}
	return h.Sketch()
}

func (s Shop) frame(p frame.Period, instance int) frame.PoolFrame {
	random := rand.New(rand.NewPCG(uint64(p.End.UnixNano()), uint64(instance)))
	active, callers := 30+random.Int32N(20), Rate/4-50+random.Int64N(100)
	f := frame.PoolFrame{
		Period: p, Limit: Max, Total: frame.Steady(80), Idle: frame.Steady(80 - active),
		Active:   frame.Gauge{Last: active, Min: active - 9, Max: active + 7, Mean: float32(active) - random.Float32()},
		Attempts: callers, Acquired: callers, Released: callers, OldestHolder: time.Duration(random.Int64N(5e7)),
		Wait: spread(random, 40*time.Microsecond, callers), Hold: spread(random, 15*time.Millisecond, callers),
	}
	if p.End.UnixMilli()%5000 == 0 {
		f.Closed[frame.CloseLifetime], f.Opened[frame.OpenRefill], f.Dial = 1, 1, spread(random, 20*time.Millisecond, 1)
	}
	if s.Rush.Holds(p.End) {
		waiting := 4600 + random.Int32N(300)
		f.Total, f.Active, f.Idle = frame.Steady(Max), frame.Steady(Max), frame.Gauge{}
		f.Waiters, f.Full = frame.Steady(waiting), p.Span
		f.Attempts, f.Timeouts = 3*callers, 70+random.Int64N(16)
		f.Wait, f.Waiting = spread(random, 900*time.Millisecond, callers), spread(random, 600*time.Millisecond, int64(waiting))
		f.Closed[frame.CloseCancelled], f.Opened[frame.OpenDemand] = 2+random.Int64N(4), 2+random.Int64N(4)
	}
	f.QueueWait = f.Wait
	return f
}

func gateFrame(f frame.PoolFrame) frame.GateFrame {
	random := rand.New(rand.NewPCG(uint64(f.End.UnixNano()), uint64(f.Attempts)))
	return frame.GateFrame{
		Period: f.Period, Permits: 160, InUse: f.Active, Attempts: f.Attempts, Admitted: f.Attempts,
		Wait: spread(random, 10*time.Microsecond, f.Attempts), Hold: spread(random, 16*time.Millisecond, f.Attempts),
	}
}

func (s Shop) status(now time.Time) frame.PoolStatus {
	status := frame.PoolStatus{Name: s.Pool, Driver: frame.DriverPgx, Facts: frame.AllFacts, Settings: frame.Settings{
		Max: frame.Known(Max), MinIdle: frame.Known(20), MaxLifetime: frame.Known(time.Hour), LifetimeJitter: frame.Known(time.Duration(0)),
		IdleTimeout: frame.Known(30 * time.Minute), HealthCheck: frame.Known(time.Minute),
	}}
	stack := frame.Stack{{Function: "example.com/shop." + s.Pool, File: "/src/shop/cart.go", Line: 41}, {Function: "net/http.HandlerFunc.ServeHTTP", File: "server.go", Line: 2294}}
	status.Callers = frame.Callers{At: now, Holders: []frame.CallGroup{{Stack: stack, Calls: []frame.Call{{Age: 4 * time.Second, Conn: 1, PID: 4001}}}}}
	for i := range 20 {
		opened := now.Truncate(time.Minute).Add(-time.Duration(i) * 3 * time.Second)
		status.Conns = append(status.Conns, frame.Conn{ID: uint64(i + 1), Opened: opened, Dial: 75 * time.Millisecond, Uses: 90})
	}
	return status
}
