package diagnose

import (
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

// sittingOnLock is the transaction age from which a blocker is at fault itself,
// and not just the present owner of a busy row.
const sittingOnLock = 700 * time.Millisecond

// LockContention is when the held connections wait for each other, or for one blocker.
var LockContention = register(Cause{
	Name: "lock_contention", rank: 40,
	check: lockContention, order: 60, needsExhaustion: true, orCancellations: true,
	possible:       func(e *evidence) bool { return e.mayBeIn(frame.DoingLock) },
	do:             "Let fewer callers in at once, with a gate of a few permits, or write the row in batches.",
	avoid:          "A bigger pool, which lengthens the lock queue.",
	QueuesAtServer: true,
})

func lockContention(e *evidence) *detection {
	x, s := e.excess(), e.sessions()
	locked := x.held[frame.DoingLock]
	// Behind a pooler few of the held connections have a session: the rest queue for those that do.
	behindPooler := s.seen && !s.joined && !e.holdIsFlat(e.hold(e.trouble)) && s.locked >= max(1, s.busy()/2)
	if !x.mostly(locked) && !behindPooler || locked == 0 {
		return nil
	}
	blocker, blocked := s.rootBlocker()
	if blocked && blocker.Doing() == frame.DoingCommit && blocker.StateAge >= longStatement {
		return e.foundSlowCommit(locked + x.held[frame.DoingCommit])
	}
	c := x.greatest(byStatement, frame.DoingLock)
	statement, where := x.statement(c.top.RowKey), ""
	if x.greatest(byPath, frame.DoingLock).share >= oneCulprit {
		where = inPath(x.title(c.top.RowKey))
	}
	waiting := x.sayConnections(locked) + " wait" + where
	f := report.Finding{
		Summary:  waiting + " on one row's lock",
		Evidence: append([]string{"Most of them wait in this statement: " + statement}, e.sayPath(c.top)...),
		Blame:    statement,
	}
	if blocked && blocker.TransactionAge >= sittingOnLock {
		who := e.whose(blocker)
		f.Summary = fmt.Sprintf("%s behind session %d, %s, which has been in its transaction for %s", waiting, blocker.PID, who, say(blocker.TransactionAge))
		f.Blame = fmt.Sprintf("session %d, %s, %s: %s", blocker.PID, who, blocker.State, blocker.Statement)
		f.Evidence = append(f.Evidence, "The blocker is "+f.Blame)
		if queued, ok := s.queuedAhead(); ok {
			f.Evidence = append(f.Evidence, fmt.Sprintf("Session %d, of %s, waits for it ahead of them. Cancelling that one frees them too: %s",
				queued.PID, queued.Client(), queued.Statement))
		}
		f.Do = fmt.Sprintf("End the transaction of session %d. %s", blocker.PID, setLockTimeout)
		return e.found(f)
	}
	gone, hadBlocker := e.lateBlocker()
	if hadBlocker {
		f.Summary = fmt.Sprintf("%s in the queue left by session %d, of %s, whose transaction lasted %s", waiting, gone.PID, gone.Client(), say(gone.TransactionAge))
		f.Do = "Let the queue drain. " + setLockTimeout
	} else if !slices.ContainsFunc(s.ours, waitsForRow) {
		f.Summary = waiting + " on locks"
	}
	// The waits outlast their blocker, and must not pass for a hot row.
	found := e.found(f)
	found.weak = hadBlocker || s.seen && !s.lockedNow
	return found
}

const setLockTimeout = "Set lock_timeout, so that the next blocker cannot exhaust the pool."

// lateBlocker returns a session that sat on a lock during this episode, and blocks nobody now.
func (e *evidence) lateBlocker() (report.Blocker, bool) {
	if e.server() == nil {
		return report.Blocker{}, false
	}
	latest, _ := e.server().Latest()
	for _, b := range e.pool.Blockers() {
		sat := b.StateAge >= sittingOnLock && !e.sessions().takesItsTurn(b.Session)
		if sat && b.Seen.Before(latest.End) && b.Seen.After(e.wholeTrouble()[0].Start()) {
			return b, true
		}
	}
	return report.Blocker{}, false
}

// locksRows also matches FOR UPDATE.
var locksRows = regexp.MustCompile(`(?i)\b(insert|update|delete|merge|replace into|for share)\b`)

// maybeLocked is the connections in writes that take at least so long, where no view says why.
// A row that was hot from the start has made that the path's usual hold.
func (u *usage) maybeLocked(atLeast time.Duration) (writing float64) {
	if u.seen() {
		return 0
	}
	for _, p := range u.paths {
		for _, row := range p.rows {
			long := seconds(float64(row.Connections)/max(p.releases, 1/u.sum.Span.Seconds())) >= atLeast
			if row.Doing == frame.DoingServer && long && locksRows.MatchString(u.names.Statements[row.Statement]) {
				writing += float64(row.Connections)
			}
		}
	}
	return writing
}

func waitsForRow(s report.Session) bool {
	return s.Wait == "Lock:tuple" || s.Wait == "Lock:transactionid"
}

// whose names the path that holds a session's connection, if that is one of the pool's, and else its client.
func (e *evidence) whose(session report.Session) string {
	for _, in := range e.pool.Fresh() {
		for _, group := range in.Callers.Holders {
			holds := slices.ContainsFunc(group.Calls, func(c frame.Call) bool { return c.PID == session.PID })
			if blame := blameOf(e.titles(), group.Path()); holds && blame != "" {
				return "held by " + blame
			}
		}
	}
	return "of " + session.Client()
}

// blocking returns the sessions that ours wait for, directly or behind others. Few are looked up, and only now and then,
// so earlier samples count too.
func (s sessions) blocking() map[uint32]bool {
	likeOurs := report.WaitsLike(s.ours)
	var next []uint32
	blockersOf := map[uint32][]uint32{}
	for _, session := range slices.Concat(s.ours, s.latest) {
		if len(session.BlockedBy) > 0 {
			blockersOf[session.PID] = append(blockersOf[session.PID], session.BlockedBy...)
		}
		if likeOurs(session) {
			next = append(next, session.BlockedBy...)
		}
	}
	// If none of those was looked up, a blocker is taken for ours only if it is everybody's, and in our database.
	if len(next) == 0 {
		heads := report.DatabaseSample{Sessions: s.latest}.Blockers()
		if len(heads) == 1 && slices.ContainsFunc(s.ours, func(ours report.Session) bool { return ours.Database == heads[0].Behind[0].Database }) {
			next = append(next, heads[0].PID)
		}
	}
	blocking := map[uint32]bool{}
	for ; len(next) > 0; next = next[1:] {
		if pid := next[0]; !blocking[pid] {
			blocking[pid], next = true, append(next, blockersOf[pid]...)
		}
	}
	return blocking
}

// rootBlocker returns the session that ours wait for, that waits for nobody,
// and whose statement is not one of the waiters' own, served in its turn.
func (s sessions) rootBlocker() (root report.Session, found bool) {
	blocking := s.blocking()
	for _, session := range s.latest {
		if blocking[session.PID] && session.State != report.SessionLocked && !s.takesItsTurn(session) && session.TransactionAge >= root.TransactionAge {
			root, found = session, true
		}
	}
	return root, found
}

// takesItsTurn tells the owner of a hot row from a blocker. Its ages include its own wait for the lock, so they may be high too.
func (s sessions) takesItsTurn(session report.Session) bool {
	queued := s.commonest(frame.DoingLock, func(s report.Session) string { return s.Statement })
	return session.Statement == queued && session.Doing() == frame.DoingRunning || s.wasLocked(session) && session.StateAge < sittingOnLock
}

// queuedAhead returns another client's session that waits for a table's lock, and so holds up all who come after it, as ALTER TABLE does.
func (s sessions) queuedAhead() (report.Session, bool) {
	i := slices.IndexFunc(s.latest, func(ahead report.Session) bool {
		holdsUp := func(ours report.Session) bool { return slices.Contains(ours.BlockedBy, ahead.PID) }
		isOurs := func(ours report.Session) bool { return ours.Statement == ahead.Statement }
		return ahead.State == report.SessionLocked && slices.ContainsFunc(s.ours, holdsUp) && !slices.ContainsFunc(s.ours, isOurs)
	})
	if i < 0 {
		return report.Session{}, false
	}
	return s.latest[i], true
}

func (s sessions) wasLocked(session report.Session) bool {
	return slices.ContainsFunc(s.ours, func(then report.Session) bool { return then.PID == session.PID && then.State == report.SessionLocked })
}
