package rehearse

import (
	"cmp"
	"context"
	"database/sql"
	"time"

	"github.com/poolwatch/poolwatch/internal/judge/diagnose"
	"github.com/poolwatch/poolwatch/internal/pause"
	"github.com/poolwatch/poolwatch/internal/report"
)

// trouble is one that a generated service may have.
type trouble struct {
	name   string
	cause  report.Cause
	onsets []onset
	// byLoad is set if it fills the pool with callers: more of them, or many at once.
	byLoad     bool
	bringAbout func(*sample)
}

var (
	anyOnset = []onset{atAStroke, creeping, fromBirth}
	// Without a calm to compare with, these are no different from more of every route.
	afterCalm = []onset{atAStroke, creeping}
	suddenly  = []onset{atAStroke, fromBirth}
)

var troubles = []trouble{
	{name: "more of every route", cause: diagnose.Overload, onsets: anyOnset, byLoad: true, bringAbout: func(s *sample) {
		for _, r := range s.routes {
			r.moreCallers = r.rate * (s.demand/s.use - 1)
		}
	}},
	{name: "one route fans out", cause: diagnose.Overload, onsets: afterCalm, byLoad: true, bringAbout: func(s *sample) {
		r := s.blame(s.heaviest())
		r.moreCallers = r.rate * s.missing() / r.connections()
	}},
	{name: "a slow statement", cause: diagnose.SlowQuery, onsets: anyOnset, bringAbout: func(s *sample) {
		r := s.blame(nil)
		r.slowStatement, s.culprits = s.delayFor(r), append(s.culprits, r.alias(0))
	}},
	{name: "a hot row", cause: diagnose.LockContention, onsets: anyOnset, byLoad: true, bringAbout: func(s *sample) {
		r := s.blame(s.heaviest())
		r.shape, r.hot = transaction, 1
		// The row is busy all the time once the route needs one connection on all instances together.
		r.moreCallers = max(0, r.rate*(s.demand/(r.connections()*float64(s.instances))-1))
	}},
	{name: "another client sits on a lock", cause: diagnose.LockContention, onsets: suddenly, bringAbout: func(s *sample) {
		s.heaviest().shape = transaction
		s.faults, s.culprits = []fault{s.stack.holdLock}, []string{"nightly-report"}
		s.keepWriting()
	}},
	{name: "our own job sits on a lock", cause: diagnose.LockContention, onsets: suddenly, bringAbout: func(s *sample) {
		s.heaviest().shape = transaction
		s.faults, s.culprits = []fault{s.startStocktaking}, []string{"takeStock"}
		s.keepWriting()
	}},
	{name: "a remote call in a transaction", cause: diagnose.IdleInTransaction, onsets: anyOnset, bringAbout: func(s *sample) {
		r := s.blame(nil)
		r.shape, r.remoteCall = transaction, s.delayFor(r)
	}},
	{name: "a remote call with a connection in hand", cause: diagnose.HeldIdle, onsets: anyOnset, bringAbout: func(s *sample) {
		r := s.blame(nil)
		r.shape, r.remoteCall = connection, s.delayFor(r)
	}},
	{name: "a slow download", cause: diagnose.HeldIdle, onsets: anyOnset, bringAbout: func(s *sample) {
		r := s.blame(nil)
		r.shape, r.slowReader = queries, s.delayFor(r)
	}},
	{name: "a leak", cause: diagnose.Leak, onsets: anyOnset, bringAbout: func(s *sample) {
		r := s.blame(nil)
		perSecond := float64(s.tuning.Max) / s.between(8, 25)
		r.atLeast(perSecond)
		r.leaks, r.detached = perSecond/r.rate, s.chance(0.3)
		// database/sql ends a transaction, and closes rows, when their context ends.
		r.detached = r.detached || s.stack.driver != "" && r.shape != connection
	}},
	{name: "a nested acquire", cause: diagnose.NestedAcquire, onsets: anyOnset, byLoad: true, bringAbout: func(s *sample) {
		r := s.blame(s.heaviest())
		r.shape, r.nests = transaction, true
		// It takes a load that the pool would carry without the nesting, but only just.
		r.moreCallers = r.rate * (0.9 - s.use) * float64(s.tuning.Max) / r.connections()
	}},
	{name: "a lost standby", cause: diagnose.SlowCommit, onsets: suddenly, bringAbout: func(s *sample) {
		s.faults = []fault{s.stack.loseStandby}
		s.keepWriting()
	}},
	{name: "a standby that falls behind", cause: diagnose.SlowCommit, onsets: anyOnset, bringAbout: func(s *sample) {
		r := s.heaviest()
		r.shape = transaction
		s.faults = []fault{s.lagStandby(2 * s.delayFor(r))}
	}},
	{name: "a slow network", cause: diagnose.SlowNetwork, onsets: anyOnset, bringAbout: func(s *sample) {
		var exchanges float64
		for _, r := range s.routes {
			exchanges += r.rate * float64(r.statements)
			if r.shape == transaction {
				exchanges += 3 * r.rate
			}
		}
		latency := s.missing() / exchanges * float64(time.Second)
		s.faults = []fault{s.every(200*time.Millisecond, func(_ context.Context, env *environment) { env.network.latency.Store(int64(s.level() * latency)) })}
	}},
	{name: "another client's reports", cause: diagnose.ServerBusy, onsets: anyOnset, bringAbout: func(s *sample) {
		for _, r := range s.routes {
			r.slowdown = (s.demand/s.use - 1) * s.between(0.7, 1.3)
		}
		s.faults, s.culprits = []fault{s.stack.runReports}, []string{"analytics"}
	}},
	{name: "a slow disk", cause: diagnose.ServerBusy, onsets: afterCalm, bringAbout: func(s *sample) {
		for _, r := range s.routes {
			r.slowdown = (s.demand/s.use - 1) * s.between(0.7, 1.3)
		}
	}},
	{name: "a throttled process", cause: diagnose.ApplicationPaused, onsets: anyOnset, byLoad: true, bringAbout: func(s *sample) {
		var arrivals float64
		for _, r := range s.routes {
			arrivals += r.rate
		}
		longest := max(0.5, min(1.5, s.demand*float64(s.tuning.Max)/arrivals)) * float64(time.Second)
		s.paused = func(d time.Duration) time.Duration { return time.Duration(s.levelAfter(d) * longest) }
	}},
	{name: "a changed login", cause: diagnose.LoginRefused, onsets: []onset{atAStroke}, bringAbout: func(s *sample) {
		s.tuning.MinIdle = s.tuning.Max
		s.tuning.MaxLifetime, s.tuning.LifetimeJitter = 15*time.Second, time.Minute
		s.faults = []fault{s.stack.refuseLogin}
	}},
	{name: "a read-only server", cause: diagnose.ReadOnly, onsets: suddenly, bringAbout: func(s *sample) {
		s.faults = []fault{s.stack.refuseWrites}
	}},
}

// heaviest is the route that takes the most connections.
func (s *sample) heaviest() *route {
	top := s.routes[0]
	for _, r := range s.routes {
		if r.connections() > top.connections() {
			top = r
		}
	}
	return top
}

// keepWriting makes sure that the writers who are stuck fill the pool before their deadline.
func (s *sample) keepWriting() { s.delayFor(s.routes[0]) }

func (s *sample) every(interval time.Duration, do func(context.Context, *environment)) fault {
	return func(ctx context.Context, env *environment) error {
		do(ctx, env)
		env.background(func(ctx context.Context) {
			for pause.For(ctx, interval) {
				do(ctx, env)
			}
		})
		return nil
	}
}

// lagStandby makes commits wait for up to so long, and then lets all through.
func (s *sample) lagStandby(longest time.Duration) fault {
	return func(ctx context.Context, env *environment) error {
		db, err := sql.Open(cmp.Or(s.stack.driver, "pgx"), env.monitor)
		if err != nil {
			return err
		}
		env.background(func(ctx context.Context) {
			defer db.Close()
			run := func(statements []string) {
				for _, statement := range statements {
					_, _ = db.ExecContext(ctx, statement) // They fail only when the drill ends.
				}
			}
			for pause.For(ctx, 40*time.Millisecond) {
				run(s.stack.awaitStandby)
				pause.For(ctx, time.Duration(s.level()*float64(longest)))
				run(s.stack.forgetStandby)
			}
		})
		return nil
	}
}

func (s *sample) startStocktaking(_ context.Context, env *environment) error {
	env.background(func(ctx context.Context) { takeStock(ctx, s.stack.poolOf(env.services[0]), s.stack.lockStock) })
	return nil
}

func takeStock(ctx context.Context, pool dataLayer, lock string) {
	tx, err := pool.begin(ctx)
	if err != nil {
		return
	}
	defer tx.release()
	_ = tx.exec(ctx, lock) // The findings show whether it ran.
	<-ctx.Done()
}
