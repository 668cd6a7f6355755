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

// Run is one performance of a drill.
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
}

// Perform starts the servers, runs the drill and stops them.
func (r Run) Perform(ctx context.Context) (Outcome, error) {
	r.Trouble, r.Pool = cmp.Or(r.Trouble, troubleSpan), cmp.Or(r.Pool, frame.PoolKey{Service: "rehearsal", Pool: "orders"})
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
	sc := r.script()
	r.Progress("starting servers", 0)
	var st stage
	defer st.close()
	if err := st.build(ctx, r.Pool, sc); err != nil {
		return Outcome{}, err
	}
	scene := Scene{Pool: r.Pool, Targets: st.targets()}
	if !r.NoView {
		scene.Database = st.server.DSN()
	}
	if err := r.Dashboard.Watch(scene); err != nil {
		return Outcome{}, err
	}
	defer func() { _ = r.Dashboard.Watch(Scene{}) }() // An empty scene cannot be wrong.
	return r.play(ctx, &st, sc)
}

func (r Run) script() script {
	sc := r.Drill.write(r.Variation)
	if r.Tuning != nil {
		sc.tuning = *r.Tuning
	}
	if r.Pooled && sc.poolerSize == 0 {
		sc.poolerSize = 2 * r.Variation.Size
	}
	return sc
}

func (r Run) play(ctx context.Context, st *stage, sc script) (Outcome, error) {
	var sending sync.WaitGroup
	defer sending.Wait()
	callers, sendHome := context.WithCancel(ctx)
	defer sendHome()
	send := func(ctx context.Context, streams []traffic, count *tally) {
		for i, s := range st.services {
			for j, stream := range streams {
				random := rand.New(rand.NewPCG(r.Variation.Seed, uint64(i<<8+j)))
				sending.Go(func() { stream.send(ctx, callers, s, random, count) })
			}
		}
	}

	outcome := Outcome{Pool: r.Pool, Tuning: sc.tuning, began: time.Now()}
	calm, endCalm := context.WithTimeout(callers, r.Variation.Calm)
	defer endCalm()
	send(calm, sc.calm, &tally{})
	r.follow(calm, "calm traffic", &outcome, &tally{})

	if sc.strike != nil {
		if err := sc.strike(callers, st); err != nil {
			return outcome, err
		}
	}
	var count tally
	outcome.struck = time.Now()
	trouble, endTrouble := context.WithTimeout(callers, r.Trouble)
	defer endTrouble()
	send(trouble, sc.trouble, &count)
	r.follow(trouble, "trouble", &outcome, &count)
	return outcome, ctx.Err()
}

// follow reads the dashboard's reports until ctx ends, or there has been enough trouble.
func (r Run) follow(ctx context.Context, phase string, outcome *Outcome, count *tally) {
	for {
		report, newer := r.Dashboard.Latest()
		if report != nil {
			outcome.note(report, count)
		}
		r.Progress(phase, min(1, float64(time.Since(outcome.began))/float64(r.Variation.Calm+r.Trouble)))
		if r.Enough != nil && !outcome.struck.IsZero() && r.Enough(*outcome) {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-newer:
		}
	}
}
