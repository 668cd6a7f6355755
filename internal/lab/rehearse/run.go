package rehearse

import (
	"cmp"
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
)

// troubleSpan is how long the trouble lasts unless a run says otherwise.
const troubleSpan = 12 * time.Second

// Run is one run of a drill, from starting its servers to stopping them.
type Run struct {
	Drill     Drill
	Variation Variation
	// Tuning replaces the drill's faulty settings, if it is set.
	Tuning *Tuning
	// Trouble is how long the trouble lasts at most. It ends sooner once Enough, if set, says so.
	Trouble time.Duration
	Enough  func(Outcome) bool
	// NoView keeps the database's view from the dashboard. Pooled puts an ample PgBouncer in front.
	NoView, Pooled bool

	// Dashboard is a private one if nil, and Pool is how it knows the drill's pool.
	Dashboard Dashboard
	Pool      frame.PoolKey
	// Progress, if set, hears what is happening and how far the run has got, from 0 to 1.
	Progress func(phase string, done float64)

	// isApplication is set in the process that executeApart starts.
	isApplication bool
}

// Execute starts the servers, runs the drill and stops them.
func (r Run) Execute(ctx context.Context) (Outcome, error) {
	r.Trouble = cmp.Or(r.Trouble, troubleSpan)
	r.Pool = cmp.Or(r.Pool, frame.PoolKey{Service: "rehearsal", Pool: "orders"})
	if r.Progress == nil {
		r.Progress = func(string, float64) {}
	}
	if r.Dashboard == nil {
		dashboard, stop, err := startPrivate(ctx)
		if err != nil {
			return Outcome{}, err
		}
		defer stop()
		r.Dashboard = dashboard
	}
	w := r.workload()
	r.Progress("starting servers", 0)
	if w.paused != nil && !r.isApplication {
		return r.executeApart(ctx, w)
	}
	var env environment
	defer env.close()
	if err := env.build(ctx, r.Pool, w); err != nil {
		return Outcome{}, err
	}
	sources := Sources{Pool: r.Pool, Targets: env.targets()}
	if !r.NoView {
		sources.Database = env.monitor
	}
	return r.watch(ctx, sources, &env, w)
}

func (r Run) watch(ctx context.Context, sources Sources, env *environment, w workload) (Outcome, error) {
	if err := r.Dashboard.Watch(sources); err != nil {
		return Outcome{}, err
	}
	defer func() { _ = r.Dashboard.Watch(Sources{}) }() // Having none cannot be wrong.
	return r.sendTraffic(ctx, env, w)
}

func (r Run) workload() workload {
	w := r.Drill.workload(r.Variation)
	if r.Tuning != nil {
		w.tuning = *r.Tuning
	}
	if r.Pooled && w.poolerSize == 0 {
		w.poolerSize = 2 * r.Variation.Size
	}
	return w
}

func (r Run) sendTraffic(ctx context.Context, env *environment, w workload) (Outcome, error) {
	var sending sync.WaitGroup
	defer sending.Wait()
	callers, cancelCallers := context.WithCancel(ctx)
	defer cancelCallers()
	send := func(ctx context.Context, streams []traffic, count *callerCounts) {
		for i, s := range env.services {
			for j, stream := range streams {
				random := rand.New(rand.NewPCG(r.Variation.Seed, uint64(i<<8+j)))
				sending.Go(func() { stream.send(ctx, callers, s, random, count) })
			}
		}
	}

	outcome := Outcome{Pool: r.Pool, Tuning: w.tuning, began: time.Now()}
	calm, endCalm := context.WithTimeout(callers, r.Variation.Calm)
	defer endCalm()
	send(calm, w.calm, &callerCounts{})
	r.follow(calm, "calm traffic", &outcome)

	if w.inject != nil {
		if err := w.inject(callers, env); err != nil {
			return outcome, err
		}
	}
	var count callerCounts
	outcome.troubleBegan = time.Now()
	trouble, endTrouble := context.WithTimeout(callers, r.Trouble)
	defer endTrouble()
	send(trouble, w.trouble, &count)
	r.follow(trouble, "trouble", &outcome)
	outcome.Served, outcome.Failed, outcome.Rejected = count.served.Load(), count.failed.Load(), count.rejected.Load()
	return outcome, ctx.Err()
}

// follow reads the dashboard's reports until ctx ends, or there has been enough trouble.
func (r Run) follow(ctx context.Context, phase string, outcome *Outcome) {
	for {
		report, newer := r.Dashboard.Latest()
		if report != nil {
			outcome.note(report)
		}
		r.Progress(phase, min(1, float64(time.Since(outcome.began))/float64(r.Variation.Calm+r.Trouble)))
		if r.Enough != nil && !outcome.troubleBegan.IsZero() && r.Enough(*outcome) {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-newer:
		}
	}
}
