package report

import (
	"cmp"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
)

const (
	// joinShare is the least share of a pool's connections that the server must
	// know by pid for pids to be trusted. Behind a pooler it knows none.
	joinShare = 0.3
	// closedLately is how long the session of a closed connection may still be in a sample.
	closedLately = 10 * time.Second
)

// PoolSessions says which of a server's sessions are a pool's.
type PoolSessions struct {
	// ByPID is set if they are known one by one. Otherwise they are all that the pool's role has.
	ByPID bool
	// role and database are empty where they are not to be gone by.
	role, database string
}

// Sessions is for a pool that has a database.
func (w PoolWindow) Sessions() PoolSessions {
	latest, _ := w.Database.Latest()
	pids := pidsOf(w.Instances)
	var open, known int32
	for _, in := range w.Fresh() {
		newest, _ := in.Latest()
		open += newest.Total.Last
	}
	for i := range latest.Sessions {
		if pids[latest.Sessions[i].PID] {
			known++
		}
	}
	if float64(known) >= max(1, joinShare*float64(open)) {
		return PoolSessions{ByPID: true}
	}
	at := w.Instances[0].Endpoint
	byLogin := PoolSessions{role: at.Role, database: at.Database}
	// If the pool has connections and no session has its login, a pooler has changed it.
	if open == 0 || slices.ContainsFunc(latest.Sessions, func(s Session) bool { return byLogin.hasLogin(&s) }) {
		return byLogin
	}
	return PoolSessions{}
}

// On returns the test for the sessions of some instances. Without pids it passes those of all.
func (s PoolSessions) On(instances ...InstanceWindow) func(*Session) bool {
	if !s.ByPID {
		return s.hasLogin
	}
	pids := pidsOf(instances)
	return func(session *Session) bool { return pids[session.PID] }
}

func (s PoolSessions) hasLogin(session *Session) bool {
	return cmp.Or(s.role, session.Role) == session.Role && cmp.Or(s.database, session.Database) == session.Database
}

func pidsOf(instances []InstanceWindow) map[uint32]bool {
	pids := map[uint32]bool{}
	for i := range instances {
		in := &instances[i]
		for _, c := range in.Conns {
			pids[c.PID] = true
		}
		for _, event := range slices.Backward(in.Events) {
			if in.LastSeen.Sub(event.At) > closedLately {
				break
			}
			if event.Kind == frame.EventOpened || event.Kind == frame.EventClosed {
				pids[event.PID] = true
			}
		}
	}
	delete(pids, 0)
	return pids
}
