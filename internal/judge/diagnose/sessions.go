package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

const (
	// joinShare is the least share of a pool's connections that the server must
	// know by pid for the join to be trusted. Behind a pooler it knows none.
	joinShare = 0.3
	// accountShare is the least share of held connections that busy sessions
	// must make up for the server to be where the time goes.
	accountShare = 0.4
)

// sessions is what the server saw of the instance's connections during the
// present. Counts are means over its samples.
type sessions struct {
	seen bool
	// joined is set if they were found by pid. Otherwise they are all that the
	// pool's role has, and held is for the whole service.
	joined                               bool
	held                                 float64
	open, running, locked, inTransaction float64
	// foreign counts the sessions of other clients that run statements which ours do not.
	foreign float64
	// took is the longest that a look at the server took.
	took time.Duration
	// ours is from every sample, oldest first; latest is the whole newest sample.
	ours, latest []report.Session
}

func (s sessions) busy() float64 { return s.running + s.locked + s.inTransaction }

// mostly reports whether n sessions are most of the busy ones, and a good part of what is held.
func (s sessions) mostly(n float64) bool {
	return s.seen && n >= s.busy()/2 && n >= accountShare*s.held && n > 0
}

// fewerThanHeld reports whether too few sessions are busy for the connections that are held, and none is ours by pid.
func (s sessions) fewerThanHeld() bool { return s.seen && !s.joined && s.busy() < accountShare*s.held }

// server returns the database's view, if it is there to be used.
func (e *evidence) server() *report.Database {
	if db := e.pool.Database; db != nil && !db.Silent(e.pool.Now) {
		return db
	}
	return nil
}

func idleTimer(s report.SessionSettings) frame.Maybe[time.Duration] { return s.IdleSession }
func transactionTimer(s report.SessionSettings) frame.Maybe[time.Duration] {
	return s.IdleInTransaction
}

// shortestPossible returns one of the server's timers for the pool, or 0 if it is off. For a pool
// that does not tell its role it is the shortest of any role, so it needs evidence beside it.
func (e *evidence) shortestPossible(timer func(report.SessionSettings) frame.Maybe[time.Duration]) time.Duration {
	shortest := timer(e.pool.SessionSettings()).Or(0)
	if e.pool.Path.Role != "" {
		return shortest
	}
	for role := range e.pool.Database.Overrides {
		as := *e.pool
		as.Path.Role = role
		if d := timer(as.SessionSettings()).Or(0); d > 0 && (shortest == 0 || d < shortest) {
			shortest = d
		}
	}
	return shortest
}

func (e *evidence) joinSessions() sessions {
	db := e.server()
	if db == nil {
		return sessions{}
	}
	// A scraped source lags the server, so the newest samples count as well.
	samples := frame.Between(db.Samples, e.trouble.End.Add(-min(e.trouble.Span, troubleSpan)), e.trouble.End.Add(e.Resolution))
	samples = slices.DeleteFunc(slices.Clone(samples), func(s report.DatabaseSample) bool { return int64(len(s.Sessions)) != s.Counts.Sum() })
	if len(samples) == 0 {
		return sessions{}
	}
	pids := e.pids()
	s := summarise(samples, func(s *report.Session) bool { return pids[s.PID] })
	s.joined, s.held = true, float64(e.trouble.Active.Mean)
	if float64(len(s.ours)) < max(1, joinShare*float64(e.trouble.Total.Mean))*float64(len(samples)) {
		s = summarise(samples, e.couldBeOurs(s.latest))
		s.held = float64(e.pool.Summary(e.trouble.Span).Active.Mean)
	}
	s.seen = !slices.ContainsFunc(s.ours, func(s report.Session) bool { return s.State == report.SessionHidden })
	return s
}

func (e *evidence) pids() map[uint32]bool {
	pids := make(map[uint32]bool, len(e.Conns))
	for _, c := range e.Conns {
		pids[c.PID] = true
	}
	return pids
}

// couldBeOurs goes by role and database, unless no session has the pool's: a pooler may rename both.
func (e *evidence) couldBeOurs(all []report.Session) func(*report.Session) bool {
	matches := func(s *report.Session) bool {
		return cmp.Or(e.Endpoint.Role, s.Role) == s.Role && cmp.Or(e.Endpoint.Database, s.Database) == s.Database
	}
	if slices.ContainsFunc(all, func(s report.Session) bool { return matches(&s) }) {
		return matches
	}
	return func(*report.Session) bool { return true }
}

func summarise(samples []report.DatabaseSample, isOurs func(*report.Session) bool) sessions {
	sum := sessions{latest: samples[len(samples)-1].Sessions}
	each := 1 / float64(len(samples))
	others := map[string]float64{}
	for _, sample := range samples {
		sum.took = max(sum.took, sample.Took)
		for i := range sample.Sessions {
			if s := &sample.Sessions[i]; isOurs(s) {
				sum.ours = append(sum.ours, *s)
			} else if s.State == report.SessionRunning {
				others[s.Statement] += each
			}
		}
	}
	for _, s := range sum.ours {
		delete(others, s.Statement)
		sum.open += each
		switch s.State {
		case report.SessionRunning:
			sum.running += each
		case report.SessionLocked:
			sum.locked += each
		case report.SessionIdleInTransaction:
			sum.inTransaction += each
		}
	}
	for _, n := range others {
		sum.foreign += n
	}
	return sum
}

// topStatement returns the commonest statement of our sessions in a state, and its share of them.
func (s sessions) topStatement(state report.SessionState) (statement string, share float64) {
	counts, total := map[string]int{}, 0
	for _, session := range s.ours {
		if session.State == state {
			counts[session.Statement]++
			total++
		}
	}
	if total == 0 {
		return "", 0
	}
	statement = slices.MaxFunc(slices.Sorted(maps.Keys(counts)), func(a, b string) int { return counts[a] - counts[b] })
	return statement, float64(counts[statement]) / float64(total)
}

// sayConnections words a number of our sessions as a part of the connections that they belong to.
func (e *evidence) sayConnections(n float64) string {
	of := e.size()
	if !e.sessions().joined {
		of *= float64(len(e.pool.Fresh()))
	}
	return fmt.Sprintf("%.0f of %.0f connections", min(n, of), of)
}

// topHolder returns the call site that holds the most connections, if the source tells.
func (e *evidence) topHolder() frame.Site {
	var top frame.Site
	held := map[frame.Site]int{}
	for _, group := range e.Callers.Holders {
		site := group.Stack.Site()
		held[site] += len(group.Calls)
		if held[site] > held[top] {
			top = site
		}
	}
	return top
}
