// Package dbview is a database's own view of its sessions, taken over one
// read-only connection that belongs to no watched pool.
package dbview

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"github.com/poolwatch/poolwatch/internal/address"
	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/pause"
	"github.com/poolwatch/poolwatch/internal/report"
)

const (
	// A server that takes long to answer is left alone for restFactor times as
	// long, up to longestRest: trouble is when the view is needed most.
	restFactor  = 10
	longestRest = 2 * time.Second
	// Limits and timeouts change rarely; finding blockers stops the server's lock manager.
	describeEvery = 2 * time.Second
	blockersEvery = time.Second
	// blockerLookups bounds the locked sessions whose blockers are asked for at once.
	blockerLookups = 3
	// patience outlasts the statement timeout, so that a slow server cancels the
	// statement and the connection, which a full server would not give again, is kept.
	patience = 10 * time.Second

	countsKept   = 2 * time.Minute
	sessionsKept = 5 * time.Second
)

// server is one kind of database. It connects when it has to.
type server interface {
	// describe fills in the version, the limits and the settings.
	describe(context.Context, *report.Database) error
	sessions(context.Context) ([]report.Session, error)
	// blockers returns, for some of the locked sessions, those that they wait for.
	blockers(ctx context.Context, locked []uint32) (map[uint32][]uint32, error)
	// grant says how to let the monitor see every session.
	grant() string
	close()
}

// Monitor follows one server.
type Monitor struct {
	server server
	view   atomic.Pointer[report.Database]

	described, blockersAsked time.Time
	// named are the limits of roles and databases as the server last listed them.
	named []report.NamedLimit
}

// New reads a PostgreSQL or MySQL connection string, and does not connect yet.
// Its errors never quote the string.
func New(dsn string) (*Monitor, error) {
	open := openPostgres
	if address.IsMySQL(dsn) {
		open = openMySQL
	}
	server, endpoint, err := open(dsn)
	if err != nil {
		return nil, err
	}
	m := &Monitor{server: server}
	m.view.Store(&report.Database{Endpoint: endpoint, Added: time.Now()})
	return m, nil
}

// Once connects, takes one look and disconnects.
func Once(ctx context.Context, dsn string) (report.Database, error) {
	m, err := New(dsn)
	if err != nil {
		return report.Database{}, err
	}
	defer m.server.close()
	view := m.View()
	err = m.look(ctx, &view)
	return view, err
}

// View returns what has been seen so far. It is safe to call during Run.
func (m *Monitor) View() report.Database { return *m.view.Load() }

// Run looks at the server until ctx ends, and reconnects whenever it has to.
func (m *Monitor) Run(ctx context.Context) {
	defer m.server.close()
	for ctx.Err() == nil {
		view := m.View()
		began := time.Now()
		err := m.look(ctx, &view)
		if ctx.Err() != nil {
			return
		}
		rest := restAfter(time.Since(began))
		if err != nil {
			view.Problem, view.Failed = err.Error(), time.Now()
			rest = max(rest, time.Second)
		}
		m.view.Store(&view)
		pause.For(ctx, rest)
	}
}

// restAfter varies by chance. A server under a processor limit answers as its turn
// begins, so after a fixed rest every look could fall in a turn, and find it quick.
func restAfter(look time.Duration) time.Duration {
	earned := restFactor * look
	return min(max(report.DatabaseInterval, earned)+rand.N(min(earned, report.DatabaseInterval/2)+1), longestRest)
}

func (m *Monitor) look(ctx context.Context, view *report.Database) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	failedLast := view.Problem != "" && !view.Restricted
	if failedLast || m.described.IsZero() {
		if err := m.describe(ctx, view); err != nil {
			return err
		}
	}
	// The timed query goes first. On a starved server it would otherwise run in the turn that another had waited for.
	began := time.Now()
	sessions, err := m.server.sessions(ctx)
	if err != nil {
		return err
	}
	took := time.Since(began)
	err = m.addBlockers(ctx, sessions, view)
	record(view, sessions, began.Add(took), took)
	if errors.Is(err, errNoPrivilege) {
		err = nil
	}
	if err == nil && time.Since(m.described) >= describeEvery {
		err = m.describe(ctx, view)
	}
	view.Limits.Named = countedLimits(view.Limits, m.named, sessions, view.Endpoint)
	view.Problem = ""
	if view.Restricted {
		view.Problem = "the monitor may not see what other users' sessions do; " + m.server.grant()
	}
	return err
}

func (m *Monitor) describe(ctx context.Context, view *report.Database) error {
	if err := m.server.describe(ctx, view); err != nil {
		return err
	}
	m.described, m.named = time.Now(), view.Limits.Named
	return nil
}

var errNoPrivilege = errors.New("the monitor lacks a privilege")

// addBlockers asks about the sessions that have waited longest, which are at
// the head of their queues. Between two look-ups the last answers stand.
func (m *Monitor) addBlockers(ctx context.Context, sessions []report.Session, view *report.Database) (err error) {
	var locked []*report.Session
	for i := range sessions {
		if sessions[i].State == report.SessionLocked {
			locked = append(locked, &sessions[i])
		}
	}
	if len(locked) == 0 {
		return nil
	}
	blockers := lastBlockers(view)
	if time.Since(m.blockersAsked) >= blockersEvery {
		m.blockersAsked = time.Now()
		blockers, err = m.server.blockers(ctx, longestWaiting(locked))
	}
	for _, s := range locked {
		s.BlockedBy = blockers[s.PID]
	}
	return err
}

// longestWaiting takes each role's first in each queue before any second, so that one queue does not hide another's blocker.
func longestWaiting(locked []*report.Session) []uint32 {
	slices.SortFunc(locked, func(a, b *report.Session) int { return int(b.StateAge - a.StateAge) })
	var firsts, rest []uint32
	type place struct {
		report.Queue
		role string
	}
	seen := map[place]bool{}
	for _, s := range locked {
		if at := (place{s.Queue(), s.Role}); seen[at] {
			rest = append(rest, s.PID)
		} else {
			firsts, seen[at] = append(firsts, s.PID), true
		}
	}
	return append(firsts, rest...)[:min(len(locked), blockerLookups)]
}

func lastBlockers(view *report.Database) map[uint32][]uint32 {
	blockers := map[uint32][]uint32{}
	last, _ := view.Latest()
	for _, s := range last.Sessions {
		// One that has moved on to another statement waits for somebody else.
		if len(s.BlockedBy) > 0 && s.StateAge >= last.Span {
			blockers[s.PID] = s.BlockedBy
		}
	}
	return blockers
}

// record adds a sample to a copy of the view's, since readers hold the old ones.
func record(view *report.Database, sessions []report.Session, at time.Time, took time.Duration) {
	sample := report.DatabaseSample{Period: frame.Period{End: at, Span: report.DatabaseInterval}, Took: took, Sessions: sessions}
	if last, ok := view.Latest(); ok {
		sample.Span = min(at.Sub(last.End), longestRest+took)
	}
	for _, s := range sessions {
		sample.Counts[s.State]++
	}
	view.Restricted = sample.Counts[report.SessionHidden] > 0
	view.Samples = slices.Concat(frame.Between(view.Samples, at.Add(-countsKept), at), []report.DatabaseSample{sample})
	view.Blockers = view.RecentBlockers()
	for i := range view.Samples {
		if at.Sub(view.Samples[i].End) > sessionsKept {
			view.Samples[i].Sessions = nil
		}
	}
}
