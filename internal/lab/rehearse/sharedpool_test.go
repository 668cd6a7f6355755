//go:build long

package rehearse

import (
	"context"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/judge/advise"
	"github.com/poolwatch/poolwatch/internal/pause"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/server"
	"github.com/poolwatch/poolwatch/internal/server/config"
	"github.com/poolwatch/poolwatch/poolwatch"
)

var hotServices = flag.Int("hot-services", 30, "how many services with a hot route to generate")

const (
	ordinarySpan, rushSpan = 10 * time.Second, 8 * time.Second
	busyDay                = 3
	// adviceLag is how long a dashboard takes to have the last frames in its advice, and stored.
	adviceLag = 2500 * time.Millisecond
)

var sharedPool = frame.PoolKey{Service: "shop", Pool: "orders"}

// hotService is a generated service whose first route meets one hot row in a rush.
type hotService struct {
	*sample
	seed uint64
}

func generateHot(seed uint64) hotService {
	s := &sample{random: rand.New(rand.NewPCG(seed, 17))}
	s.instances = 1 + s.random.IntN(3)
	size := int(s.between(10, min(31, 48/float64(s.instances))))
	s.tuning, s.named, s.setup = Variation{Size: size}.warm(), s.chance(0.5), stockTable
	// A busy day takes from half of the pool to a little more than all of it.
	s.use, s.deadline = s.between(0.15, 0.36), time.Duration(2+s.random.IntN(2))*time.Second
	s.drawRoutes(true)
	for _, r := range s.routes {
		// What-if counts acquires, so each caller makes one.
		if r.shape == queries {
			r.mean, r.statements = r.mean*float64(r.statements), 1
		}
	}
	hot := s.routes[0]
	hot.mean, hot.hot = math.Exp(s.between(math.Log(0.025), math.Log(0.15)))/float64(hot.statements), 1
	if s.chance(0.3) {
		hot.hot = s.between(0.5, 0.9)
	}
	// The rush is well beyond what the row can serve, and enough to fill every pool within seconds.
	capacity := 1 / (hot.hot * hot.mean * float64(hot.statements))
	hot.moreCallers = (capacity*s.between(1.1, 1.6) + s.between(12, 25)) / float64(s.instances)
	return hotService{s, seed}
}

// fared is how one stretch of load ended. took is the mean time of the served, and inTime how many were served before it was over.
type fared struct {
	report.Fates
	took   time.Duration
	inTime int64
}

func (f fared) lost() int64 { return f.Refused + f.Failed }

// stretch is so many times the ordinary mix, or the rush.
type stretch struct {
	rush   bool
	factor float64
	span   time.Duration
}

// deployment is some instances, with their gate in front of some routes.
type deployment struct {
	services []*service
	gated    []string
}

// send runs a stretch until every caller has ended.
func (h hotService) send(ctx context.Context, to deployment, s stretch) fared {
	level, factor := 0.0, s.factor
	if s.rush {
		level = 1
	}
	arriving, stop := context.WithTimeout(ctx, s.span)
	defer stop()
	var count callerCounts
	var took atomic.Int64
	var sending sync.WaitGroup
	for i, svc := range to.services {
		for j, r := range h.routes {
			stream := uint64(i<<8 + j)
			t := traffic{rate: factor * (r.rate + level*r.moreCallers), deadline: h.deadline, beside: true}
			behind := slices.ContainsFunc(to.gated, func(title string) bool { return title == r.pattern || title == "rehearse."+r.function })
			t.call = func(ctx context.Context, svc *service, caller int64) (err error) {
				began, q := time.Now(), &request{route: r, service: svc, stack: onPgx, level: level, random: rand.New(rand.NewPCG(uint64(caller), stream)), shift: len(to.gated)}
				if h.named {
					ctx = poolwatch.WithRoute(ctx, r.pattern)
				}
				if behind {
					permit, err := svc.gate.Acquire(ctx)
					if err != nil {
						return err
					}
					defer permit.Release()
				}
				if err = r.handler(ctx, q); err == nil {
					took.Add(int64(time.Since(began)))
				}
				return err
			}
			sending.Go(func() { t.send(arriving, ctx, svc, rand.New(rand.NewPCG(h.seed, stream)), &count) })
		}
	}
	<-arriving.Done()
	inTime := count.served.Load()
	sending.Wait()
	f := fared{Fates: report.Fates{Served: count.served.Load(), Refused: count.rejected.Load(), Failed: count.failed.Load()}}
	f.took, f.inTime = time.Duration(took.Load()/max(1, f.Served)), inTime
	return f
}

// day is the ordinary mix and then the rush. harm is the rush's failed callers, and the seconds that callers waited beyond the budget.
type day struct {
	ordinary, rush fared
	harm           float64
}

func (d day) all() report.Fates {
	return report.Fates{Served: d.ordinary.Served + d.rush.Served, Refused: d.ordinary.Refused + d.rush.Refused, Failed: d.ordinary.Failed + d.rush.Failed}
}

// trial is one service on its own server, with a dashboard that keeps history.
type trial struct {
	*testing.T
	hotService
	env       environment
	data      string
	dashboard ServerDashboard
	stop      func()
	turn      *turn
	// void is set if the machine kept stalling under other services.
	void bool
}

func (r *trial) must(err error) {
	if err != nil {
		r.Fatal(err)
	}
}

func (r *trial) require(holds bool, format string, args ...any) {
	if !holds {
		r.Errorf(format, args...)
	}
}

// deploy starts new instances and a new dashboard, which has only its stored history to go by.
func (r *trial) deploy(t Tuning) {
	r.stop()
	if r.env.server == nil {
		r.must(r.env.build(r.Context(), sharedPool, r.workload))
	} else {
		r.must(r.env.deploy(r.Context(), sharedPool, r.instances, t))
	}
	settings := config.Settings{Listen: "127.0.0.1:0", Data: r.data}
	s, err := server.New(Sources{Pool: sharedPool, Targets: r.env.targets(), Database: r.env.server.DSN()}.AddTo(settings), server.Options{})
	r.must(err)
	r.dashboard, r.stop = ServerDashboard{Server: s}, inBackground(r.Context(), func(ctx context.Context) { _ = s.Run(ctx) })
}

func (r *trial) advice() report.Advice {
	pause.For(r.Context(), adviceLag)
	rep, _ := r.dashboard.Latest()
	return rep.AdviceOn(sharedPool)
}

// storms keeps a pool that collapses, and takes most of the machine, away from the others' comparisons.
var storms sync.RWMutex

// ordinary runs the same callers on the old and the advised settings at once, so that both meet the same machine.
// If that stalls, it runs them again: by the machine alone, whatever the result.
func (r *trial) ordinary(old, advised deployment, factor float64) (before, after fared) {
	s := stretch{false, factor, ordinarySpan}
	both := func() {
		var sending sync.WaitGroup
		sending.Go(func() { before = r.send(r.Context(), old, s) })
		sending.Go(func() { after = r.send(r.Context(), advised, s) })
		sending.Wait()
	}
	for tries := 1; stalledDuring(r.T, r.env.server, both); tries++ {
		r.Log("the machine stalled")
		if tries == 3 {
			r.void = !r.turn.alone
			break
		}
	}
	return before, after
}

func (r *trial) rush(d *day, to deployment) {
	o := Outcome{Pool: sharedPool, troubleBegan: time.Now()}
	d.rush = r.send(r.Context(), to, stretch{true, 1, rushSpan})
	pause.For(r.Context(), 2*frame.FrameLength)
	o.Report, _ = r.dashboard.Latest()
	d.harm = o.Figures().Overdue + float64(d.rush.Failed)
}

func (r *trial) forecast(ask report.WhatIf) report.Forecast {
	f, err := r.dashboard.Forecast(r.Context(), ask)
	r.must(err)
	return f
}

// off returns how far a prediction is from the rehearsal, as a share of all callers.
func (r *trial) off(what string, predicted, rehearsed report.Fates) float64 {
	apart := max(abs(predicted.Served-rehearsed.Served), abs(predicted.Refused-rehearsed.Refused), abs(predicted.Failed-rehearsed.Failed))
	off := float64(apart) / float64(rehearsed.Callers())
	if off > 0.1 {
		r.Logf("%s: predicted %+v, rehearsed %+v", what, predicted, rehearsed)
	}
	r.require(off <= 0.2, "%s: the prediction is off by %.2f", what, off)
	return off
}

func abs(n int64) int64 { return max(n, -n) }

// requireNoWorse allows for chance, of which a pool at its limit has much.
func (r *trial) requireNoWorse(what string, old, advised fared) {
	chance := 0.003*float64(old.Callers()) + 0.15*float64(old.lost())
	noWorse := float64(advised.lost()-old.lost()) <= chance && advised.took <= old.took*5/4+10*time.Millisecond
	r.require(noWorse, "%s does worse: %+v, and before %+v", what, advised, old)
}

func (r *trial) requireKept(when string, t Tuning) {
	again := r.advice()
	r.require(t.With(again) == t && again.Setting(report.SettingPermits).Recommended.IsKnown(), "%s:\n%s", when, advise.Text(again))
}

// TestAdviceOnASharedPool logs a line for each service: the figures in docs/figures.md.
func TestAdviceOnASharedPool(t *testing.T) {
	var seeds []uint64
	for i := range uint64(*hotServices) {
		seeds = append(seeds, *firstSeed+i)
	}
	runSteadily(t, *atOnce, seeds, func(t *testing.T, seed uint64, turn *turn) bool {
		r := &trial{T: t, hotService: generateHot(seed), turn: turn, data: t.TempDir(), stop: func() {}}
		defer r.env.close()
		defer func() { r.stop() }()
		r.deploy(r.tuning)
		turn.started()
		t.Log(r.run())
		return !r.void
	})
}

func (r *trial) run() string {
	var old, now, oldBusy, nowBusy day
	asItIs := deployment{services: r.env.services}
	old.ordinary = r.send(r.Context(), asItIs, stretch{false, 1, ordinarySpan})
	r.rush(&old, asItIs)
	advice := r.advice()
	advised, gates := r.tuning.With(advice), advice.Gates()
	hot := []string{r.titleOf(r.routes[0]), "rehearse." + r.routes[0].function}
	if len(gates) != 1 || len(gates[0].Routes) != 1 || !slices.Contains(hot, gates[0].Routes[0]) {
		r.require(false, "the advice does not gate %s alone:\n%s", hot[0], advise.Text(advice))
		return ""
	}
	// The mistake that the advice must not make: a pool cut down to the hot route's needs.
	cut := Variation{Size: max(2, r.tuning.Max/5)}.warm()
	outage := cut.whatIf(sharedPool, busyDay)
	outage.Ordinary = true
	usual, tripled, cutDown := r.forecast(advised.whatIf(sharedPool, 1)), r.forecast(advised.whatIf(sharedPool, busyDay)), r.forecast(outage)

	r.deploy(advised)
	pasted := deployment{r.env.services, gates[0].Routes}
	now.ordinary = r.send(r.Context(), pasted, stretch{false, 1, ordinarySpan})
	r.rush(&now, pasted)
	r.requireKept("asked again", advised)
	r.deploy(advised)
	r.requireKept("after a restart", advised)
	r.stop()

	storms.RLock()
	before, after := r.ordinary(asItIs, pasted, 1)
	oldBusy.ordinary, nowBusy.ordinary = r.ordinary(asItIs, pasted, busyDay)
	storms.RUnlock()
	if r.void {
		return "void"
	}
	nowBusy.rush = r.send(r.Context(), pasted, stretch{true, busyDay, rushSpan})
	storms.Lock()
	defer storms.Unlock()
	oldBusy.rush = r.send(r.Context(), asItIs, stretch{true, busyDay, rushSpan})

	// A gate cannot tell the callers of a hot row from their route's others, who would have got past the queue for it.
	servesAsMany := now.rush.inTime >= old.rush.inTime*99/100 || r.routes[0].hot < 1
	r.Logf("%.0f%% of its rush is for the hot row; %d served in time, and before %d", 100*r.routes[0].hot, now.rush.inTime, old.rush.inTime)
	r.require(now.harm <= old.harm/10 && servesAsMany, "harm %.1f, and before %.1f: %+v, %+v", now.harm, old.harm, now.rush, old.rush)
	r.requireNoWorse("the ordinary mix", before, after)
	r.requireNoWorse("a busy day", oldBusy.ordinary, nowBusy.ordinary)
	if r.Failed() {
		r.Log(advise.Text(advice), advice.Setting(report.SettingMax).Inputs)
	}
	result := fmt.Sprintf("%d × %d, %d routes → %d permits (adaptive %v) of %d: harm %.1f → %.1f; ordinary lost %d → %d; busy day lost %d → %d of %d; "+
		"what-if off by %.2f %.2f, tripled %.2f %.2f",
		r.instances, r.tuning.Max, len(r.routes), advised.Permits, advised.Adaptive, advised.Max, old.harm, now.harm,
		before.lost(), after.lost(), oldBusy.ordinary.lost(), nowBusy.ordinary.lost(), oldBusy.ordinary.Callers(),
		r.off("as it is", usual.Current.Fates, old.all()), r.off("advised", usual.Proposed.Fates, now.all()),
		r.off("tripled", tripled.Current.Fates, oldBusy.all()), r.off("tripled and advised", tripled.Proposed.Fates, nowBusy.all()))
	if r.seed%10 != 0 {
		return result
	}
	r.must(r.env.deploy(r.Context(), sharedPool, r.instances, cut))
	failing := r.send(r.Context(), deployment{services: r.env.services}, stretch{false, busyDay, cutDown.Span})
	return fmt.Sprintf("%s; cut down, %.0f%% fail: off by %.2f", result, 100*float64(failing.Failed)/float64(failing.Callers()), r.off("cut down", cutDown.Proposed.Fates, failing.Fates))
}
