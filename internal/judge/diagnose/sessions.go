package diagnose

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

// accountShare is the least share of held connections that busy sessions
// must make up for the server to be where the time goes.
const accountShare = 0.4

// sessions is what the server saw during the present, beyond what the profile has. Counts are means over its samples.
type sessions struct {
	seen bool
	// joined is set if the instance's were found by pid. Otherwise they are all
	// that the pool's role has, and held is for the whole service.
	joined                               bool
	held                                 float64
	open, running, locked, inTransaction float64
	// foreign counts the sessions of other clients that run statements which ours do not, and
	// foreignAtWork those of them that do not sleep. topForeign is on the commonest statement.
	foreign, foreignAtWork float64
	topForeign             report.Session
	// lockedNow is set if one of ours waits for a lock in the newest sample.
	lockedNow bool
	// took is the longest that a look at the server took.
	took time.Duration
	// ours is from every sample, oldest first; latest is the whole newest sample.
	ours, latest []report.Session
}

func (s sessions) busy() float64 { return s.running + s.locked + s.inTransaction }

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
	// A scraped source lags the server, so the newest samples count as well. A slow server's are few.
	from := e.trouble.End.Add(-min(e.trouble.Span, troubleSpan))
	latest, _ := db.Latest()
	samples := frame.Between(db.Samples, frame.Earlier(from, latest.End.Add(-1)), e.trouble.End.Add(e.Resolution))
	samples = slices.DeleteFunc(slices.Clone(samples), func(s report.DatabaseSample) bool { return !s.Complete() })
	if len(samples) == 0 {
		return sessions{}
	}
	ours := e.pool.Sessions()
	s := summarise(samples, ours.On(*e.InstanceWindow))
	s.countForeign(samples, ours.On(e.pool.Instances...))
	s.joined, s.held = ours.ByPID, float64(e.trouble.Active.Mean)
	if !s.joined {
		s.held = float64(e.pool.Summary(e.trouble.Span).Active.Mean)
	}
	s.seen = !slices.ContainsFunc(s.ours, func(s report.Session) bool { return s.State == report.SessionHidden })
	return s
}

func summarise(samples []report.DatabaseSample, isOurs func(*report.Session) bool) sessions {
	sum := sessions{latest: samples[len(samples)-1].Sessions}
	each := 1 / float64(len(samples))
	for _, sample := range samples {
		sum.took, sum.lockedNow = max(sum.took, sample.Took), false
		for i := range sample.Sessions {
			if s := &sample.Sessions[i]; isOurs(s) {
				sum.ours, sum.lockedNow = append(sum.ours, *s), sum.lockedNow || s.State == report.SessionLocked
			}
		}
	}
	for _, s := range sum.ours {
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
	return sum
}

// countForeign leaves out our own statements, which instances that nobody watches run too.
func (s *sessions) countForeign(samples []report.DatabaseSample, isOurs func(*report.Session) bool) {
	own, others := map[string]bool{}, map[string][]report.Session{}
	for _, sample := range samples {
		for i := range sample.Sessions {
			if session := &sample.Sessions[i]; isOurs(session) {
				own[session.Statement] = true
			} else if session.Doing() == frame.DoingRunning {
				others[session.Statement] = append(others[session.Statement], *session)
			}
		}
	}
	most := 0
	for _, statement := range slices.Sorted(maps.Keys(others)) {
		if own[statement] {
			continue
		}
		for _, session := range others[statement] {
			s.foreign += 1 / float64(len(samples))
			if !strings.HasPrefix(session.Wait, "Timeout:") && session.Wait != "User sleep" {
				s.foreignAtWork += 1 / float64(len(samples))
			}
		}
		if len(others[statement]) > most {
			most = len(others[statement])
			s.topForeign = slices.MaxFunc(others[statement], func(a, b report.Session) int { return int(a.StateAge - b.StateAge) })
		}
	}
}

// commonest returns the commonest text, such as the statement, of our sessions in an activity.
func (s sessions) commonest(doing frame.Activity, text func(report.Session) string) string {
	counts := map[string]int{"": 0}
	for _, session := range s.ours {
		if session.Doing() == doing && text(session) != "" {
			counts[text(session)]++
		}
	}
	return slices.MaxFunc(slices.Sorted(maps.Keys(counts)), func(a, b string) int { return counts[a] - counts[b] })
}
