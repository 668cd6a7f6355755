package rehearse

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/poolwatch"
)

// generated is the service that a variation's seed draws: some routes behind one data layer, and one trouble or none.
func (k stack) generated() Drill {
	return newDrill(report.Cause("generated on "+k.name), "", func(v Variation) workload { return generate(v.Seed, k).workload })
}

// onset is how a trouble starts.
type onset string

const (
	atAStroke onset = "at a stroke"
	creeping  onset = "creeping in"
	fromBirth onset = "from birth"
)

// sample is a generated service, and the truth about it.
type sample struct {
	workload
	stack  stack
	random *rand.Rand
	routes []*route
	// named is set if its routes have names; the others go by their functions.
	named bool
	// use is the share of the pool that calm traffic needs, and demand the share that the trouble does.
	use, demand float64
	deadline    time.Duration

	// trouble is nil for a healthy one. culprits are all the texts that a finding must have.
	trouble  *trouble
	culprits []string
	onset    onset
	ramp     time.Duration
	began    atomic.Pointer[time.Time]
	// faults are brought about when the trouble begins.
	faults []fault
	extra  []traffic
}

func generate(seed uint64, on stack) *sample {
	s := &sample{stack: on, random: rand.New(rand.NewPCG(seed, 16))}
	s.instances = 1 + s.random.IntN(4)
	size := int(s.between(8, min(25, 44/float64(s.instances))))
	s.tuning = Variation{Size: size}.warm()
	if s.chance(0.3) {
		s.tuning.MinIdle = size / 4
	}
	s.named, s.setup = s.chance(0.5), stockTable
	// The calm must be calm: at more than this, callers who arrive at random queue now and then.
	harmless := math.Pow(math.Sqrt(float64(size)+1.7)-1.7, 2) / float64(size)
	s.use, s.demand = harmless*s.between(0.6, 1), s.between(1.3, 2.2)
	s.deadline = []time.Duration{2 * time.Second, 5 * time.Second, 30 * time.Second}[s.random.IntN(3)]
	// Seeds take the troubles in turn, so that a few dozen have them all.
	if turn := int(seed % uint64(len(troubles)+healthyTurns)); turn < len(troubles) {
		s.trouble = &troubles[turn]
	}
	s.drawRoutes(s.trouble != nil && s.trouble.byLoad)
	s.drawHabits()
	if s.trouble != nil {
		s.onset = s.trouble.onsets[s.random.IntN(len(s.trouble.onsets))]
		s.ramp = time.Duration(s.between(60, 150)) * time.Second
		s.trouble.bringAbout(s)
	}
	s.assemble()
	if on.driver != "" {
		s.deploy = s.deployOnSQL
	}
	return s
}

const healthyTurns = 3

func (s *sample) between(low, high float64) float64 { return low + (high-low)*s.random.Float64() }
func (s *sample) chance(p float64) bool             { return s.random.Float64() < p }

func (s *sample) String() string {
	what := "healthy"
	if s.trouble != nil {
		what = fmt.Sprintf("%s, %s", s.trouble.name, s.onset)
	}
	return fmt.Sprintf("%s (%s, %d × %d connections, %d routes, deadline %s)", what, s.stack.name, s.instances, s.tuning.Max, len(s.routes), s.deadline)
}

func (s *sample) cause() report.Cause {
	if s.trouble == nil {
		return ""
	}
	return s.trouble.cause
}

// level is how far the trouble has come, from 0 to 1.
func (s *sample) level() float64 {
	began := s.began.Load()
	if began == nil {
		return 0
	}
	return s.levelAfter(time.Since(*began))
}

func (s *sample) levelAfter(d time.Duration) float64 {
	if s.onset != creeping {
		return 1
	}
	return min(1, float64(d)/float64(s.ramp))
}

// drawRoutes shares out a load that one core can carry several times over. If it is to be byLoad, more callers can fill the pool.
func (s *sample) drawRoutes(byLoad bool) {
	var rates, connections float64
	for _, i := range s.random.Perm(len(handlers))[:2+s.random.IntN(7)] {
		r := &route{
			endpoint: handlers[i], shape: shape(s.random.IntN(int(shapes))), statements: 1 + s.random.IntN(2),
			rate: math.Exp(s.between(0, 2.3)), mean: math.Exp(s.between(0, 2)), tail: s.between(0.4, 1),
		}
		s.routes = append(s.routes, r)
		rates += r.rate
		connections += r.rate * r.mean * float64(r.statements)
	}
	// Somebody writes.
	s.routes[0].shape = transaction
	arrivals := s.use * s.between(130, 260) / float64(s.instances)
	for _, r := range s.routes {
		r.mean *= s.use * float64(s.tuning.Max) / arrivals * rates / connections
		r.rate *= arrivals / rates
	}
	// Many real pools are nearly idle, with statements of a few milliseconds. No machine here could fill such a one with callers alone.
	if s.chance(0.35) && !byLoad {
		const quicker = 15
		s.use /= quicker
		for _, r := range s.routes {
			r.mean /= quicker
		}
	}
}

// drawHabits adds what real services have beside their routes, and is no trouble.
func (s *sample) drawHabits() {
	stay, report, download := call(listen), query(2*time.Second), invoice{wait: 5 * time.Second}.download
	if s.stack.driver != "" {
		stay, report, download = s.stayConnected, s.printReport, s.downloadArchive
	}
	if s.chance(0.3) {
		s.extra = append(s.extra, traffic{together: 1, every: time.Hour, deadline: time.Hour, call: stay})
	}
	if s.chance(0.3) {
		s.extra = append(s.extra, traffic{every: 9 * time.Second, deadline: time.Minute, call: report})
	}
	if s.chance(0.3) {
		s.extra = append(s.extra, traffic{every: 7 * time.Second, deadline: time.Minute, call: download})
	}
	s.tuning.Max += len(s.extra)
}

func (s *sample) assemble() {
	for _, r := range s.routes {
		s.calm = append(s.calm, s.trafficOf(r))
	}
	s.workload.trouble = s.calm
	for _, t := range s.extra {
		s.calm = append(slices.Clip(s.calm), t)
		// Those who come once stay.
		if t.every < time.Hour {
			s.workload.trouble = append(slices.Clip(s.workload.trouble), t)
		}
	}
	s.inject = func(ctx context.Context, env *environment) error {
		s.began.Store(new(time.Now()))
		context.AfterFunc(ctx, env.network.close) // No context ends a commit on MySQL.
		for _, f := range s.faults {
			if err := f(ctx, env); err != nil {
				return err
			}
		}
		return nil
	}
}

// trafficOf sends callers at the route's greatest rate, and turns back those that the present level does not have.
func (s *sample) trafficOf(r *route) traffic {
	most := r.rate + r.moreCallers
	var seed atomic.Uint64
	seed.Store(s.random.Uint64())
	deadline := s.deadline
	if r.detached {
		deadline = 0
	}
	return traffic{rate: most, deadline: deadline, call: func(ctx context.Context, svc *service, _ int64) error {
		q := &request{route: r, service: svc, stack: s.stack, level: s.level(), random: rand.New(rand.NewPCG(seed.Add(1), 0))}
		if q.random.Float64()*most > r.rate+q.level*r.moreCallers {
			return nil
		}
		if s.named {
			ctx = poolwatch.WithRoute(ctx, r.pattern)
		}
		return r.handler(ctx, q)
	}}
}

func (s *sample) titleOf(r *route) string {
	if s.named {
		return r.pattern
	}
	return r.function
}

// blame picks a route, and makes it the culprit.
func (s *sample) blame(r *route) *route {
	r = cmp.Or(r, s.routes[s.random.IntN(len(s.routes))])
	s.culprits = append(s.culprits, s.titleOf(r))
	return r
}

// missing is the connections that each instance must need on top for the trouble's demand.
func (s *sample) missing() float64 { return (s.demand - s.use) * float64(s.tuning.Max) }

// delayFor is how much longer each caller of a route must hold for that. A route that is too rare gets more callers.
func (s *sample) delayFor(r *route) time.Duration {
	r.atLeast(s.missing() / min(8, s.deadline.Seconds()*0.7))
	return time.Duration(s.missing() / r.rate * float64(time.Second))
}
