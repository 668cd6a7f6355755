package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

// sittingOnLock is the transaction age from which a blocker is at fault itself,
// and not just the present owner of a busy row.
const sittingOnLock = time.Second

// LockContention is when the held connections wait for each other, or for one blocker.
var LockContention = register(Cause{
	Name: "lock_contention", rank: 40,
	check: lockContention, order: 60, needsExhaustion: true,
	possible:       func(e *evidence) bool { return e.mayHoldLonger() && !e.sessions().seen },
	do:             "Let fewer callers in at once, with a gate of a few permits, or write the row in batches.",
	avoid:          "A bigger pool, which lengthens the lock queue.",
	QueuesAtServer: true,
})

func lockContention(e *evidence) *detection {
	s := e.sessions()
	flat := e.holdIsFlat(e.hold(e.trouble))
	// Behind a pooler few of the held connections have a session, and other
	// services' sessions may be among ours: then the hold must have risen too.
	behindPooler := s.seen && !s.joined && !flat && s.locked >= max(1, s.busy()/2)
	if !behindPooler && (!s.joined || !s.mostly(s.locked)) {
		return nil
	}
	statement, _ := s.topStatement(report.SessionLocked)
	waiting := fmt.Sprintf("%s wait", e.sayConnections(s.locked))
	f := report.Finding{
		Summary:  waiting + " on one row's lock",
		Evidence: []string{fmt.Sprintf("%s of the busy sessions wait for a lock, most of them in: %s", words.Share(s.locked/s.busy()), statement), e.sayLoad()},
		Blame:    statement,
	}
	if blocker, ok := s.rootBlocker(); ok && blocker.TransactionAge >= sittingOnLock {
		f.Summary = fmt.Sprintf("%s behind session %d, which has been in its transaction for %s", waiting, blocker.PID, say(blocker.TransactionAge))
		f.Blame = fmt.Sprintf("session %d (%s), %s: %s", blocker.PID, cmp.Or(blocker.Application, blocker.Role), blocker.State, blocker.Statement)
		f.Evidence = append(f.Evidence, "The blocker is "+f.Blame)
		f.Do = fmt.Sprintf("End the transaction of session %d. Set lock_timeout, so that the next one cannot take the pool with it.", blocker.PID)
	} else if !slices.ContainsFunc(s.ours, waitsForRow) {
		f.Summary = waiting + " on locks"
	}
	return e.found(f)
}

func waitsForRow(s report.Session) bool { return s.Wait == "Lock:tuple" }

// rootBlocker returns the session that others wait for, that waits for nobody,
// and whose statement is not one of the waiters' own, served in its turn.
func (s sessions) rootBlocker() (root report.Session, found bool) {
	blocking := map[uint32]bool{}
	for _, session := range s.latest {
		for _, pid := range session.BlockedBy {
			blocking[pid] = true
		}
	}
	queued, _ := s.topStatement(report.SessionLocked)
	for _, session := range s.latest {
		takesItsTurn := session.State == report.SessionRunning && session.Statement == queued
		if blocking[session.PID] && session.State != report.SessionLocked && !takesItsTurn && session.TransactionAge >= root.TransactionAge {
			root, found = session, true
		}
	}
	return root, found
}
