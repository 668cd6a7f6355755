package advise

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/judge/diagnose"
	"github.com/poolwatch/poolwatch/internal/report"
)

// The long tests prove advice on real servers. A story makes up frames for what they cannot reach cheaply: many minutes, and restarts.

const storyMax = 30

// traffic is one route's callers. A hot row serves no more than capacity of them a second.
type traffic struct {
	path     frame.Path
	rate     float64
	hold     time.Duration
	capacity float64
}

// blocked is the hold of a route whose callers all stand behind one session's lock, in half of the pool.
const blocked time.Duration = -1

var (
	cataloguePath, checkoutPath = frame.Path{Route: "GET /products"}, frame.Path{Route: "POST /checkout"}

	ordinaryDay   = []traffic{{cataloguePath, 250, 20 * ms, 0}, {checkoutPath, 10, 5 * ms, 0}}
	overloadedDay = []traffic{{cataloguePath, 1900, 20 * ms, 0}, {checkoutPath, 10, 5 * ms, 0}}
	sale          = []traffic{{cataloguePath, 250, 20 * ms, 0}, {checkoutPath, 600, 5 * ms, 200}}
)

// story is one instance whose frames follow from its traffic, as if callers were a fluid.
type story struct {
	random *rand.Rand
	window report.PoolWindow
	gate   *frame.GateStatus
	// blind is set while the database's view does not answer.
	blind    bool
	findings []report.Finding
	advisor  Advisor
	advice   report.Advice
}

func newStory(seed uint64) *story {
	in := report.InstanceWindow{Presence: report.Presence{Instance: "shop-1", Resolution: frame.FrameLength}}
	in.Driver, in.Facts = frame.DriverPgx, frame.AllFacts
	in.Settings = frame.Settings{Max: frame.Known(storyMax), MinIdle: frame.Known(2), IdleTimeout: known(time.Second)}
	in.Names.Paths = map[frame.ID]frame.Path{cataloguePath.ID(): cataloguePath, checkoutPath.ID(): checkoutPath}
	return &story{
		random: rand.New(rand.NewPCG(seed, 0)),
		window: report.PoolWindow{PoolKey: rushed.PoolKey, Now: evening, WaitBudget: frame.DefaultWaitBudget, Instances: []report.InstanceWindow{in}},
	}
}

func (s *story) run(d time.Duration, routes []traffic) {
	w := &s.window
	for began := w.Now; w.Now.Sub(began) < d; {
		w.Now = w.Now.Add(frame.FrameLength)
		f, profile, cause := s.frame(routes)
		in, oldest := &w.Instances[0], w.Now.Add(-2*time.Minute)
		in.Frames = append(frame.After(in.Frames, oldest), frame.Assessed([]frame.PoolFrame{f}, w.WaitBudget)...)
		in.Profiles = append(frame.After(in.Profiles, oldest), profile)
		if s.gate != nil {
			in.Gates = []frame.GateFeed{{GateStatus: *s.gate}}
		}
		if active := len(s.findings) > 0 && s.findings[0].Active(); active && cause == "" {
			s.findings[0].Until = frame.Known(f.Start())
		} else if !active && cause != "" {
			s.findings = append([]report.Finding{{PoolKey: w.PoolKey, Cause: cause, Since: f.Start()}}, s.findings...)
		}
		if w.Now.UnixMilli()%1000 == 0 {
			s.advice = s.advisor.Update(&report.Report{Snapshot: report.Snapshot{Now: w.Now, Pools: []report.PoolWindow{*w}}, Findings: s.findings})[0]
		}
	}
}

// poisson draws a count that has that mean.
func (s *story) poisson(mean float64) (n int64) {
	for mean -= s.random.ExpFloat64(); mean > 0; mean -= s.random.ExpFloat64() {
		n++
	}
	return n
}

func (s *story) frame(routes []traffic) (f frame.PoolFrame, p frame.Profile, cause report.Cause) {
	period := frame.Period{End: s.window.Now, Span: frame.FrameLength}
	f, p = frame.PoolFrame{Period: period, Limit: storyMax, Total: frame.Steady(storyMax)}, frame.Profile{Period: period}
	var demand, active float64
	for _, r := range routes {
		demand += r.rate * r.hold.Seconds()
	}
	var holds, waits frame.Histogram
	for _, r := range routes {
		came := s.poisson(r.rate * period.Span.Seconds())
		done, hold, doing := int64(float64(came)*min(1, storyMax/demand)), scaled(r.hold, 0.9+0.2*s.random.Float64()), frame.DoingRunning
		if r.capacity > 0 {
			done, doing, cause = s.poisson(r.capacity*period.Span.Seconds()), frame.DoingLock, diagnose.LockContention
			hold = duration((storyMax - active) / period.Rate(done))
		}
		connections := period.Rate(done) * hold.Seconds()
		if r.hold == blocked {
			done, hold, connections, doing, cause = 0, 0, storyMax/2, frame.DoingLock, diagnose.LockContention
		}
		if s.blind {
			doing = frame.DoingRunning
		}
		p.Paths = append(p.Paths, frame.PathUse{Path: r.path.ID(), Attempts: came, Released: done, Hold: time.Duration(done) * hold})
		p.Rows = append(p.Rows, frame.ProfileRow{RowKey: frame.RowKey{Path: r.path.ID(), Doing: doing}, Connections: float32(connections)})
		f.Attempts, f.Released, active = f.Attempts+came, f.Released+done, active+connections
		holds.AddN(hold, done)
	}
	if demand > storyMax {
		cause = diagnose.Overload
	}
	f.Active = frame.Gauge{Mean: float32(active), Max: int32(min(storyMax, math.Ceil(active)+float64(s.poisson(math.Sqrt(active)))))}
	waits.AddN(time.Microsecond, f.Attempts)
	if cause != "" {
		waits = frame.Histogram{}
		waits.AddN(time.Second, f.Attempts)
		f.Full, f.Waiters, f.Timeouts = period.Span, frame.Steady(300), max(0, f.Attempts-f.Released)
	}
	f.Acquired, f.Hold, f.Wait = f.Released, holds.Sketch(), waits.Sketch()
	return f, p, cause
}
