package profile

import (
	"cmp"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

const (
	// joinShare is the least share of a pool's connections that the server must
	// know by pid for pids to be trusted. Behind a pooler it knows none.
	joinShare = 0.3
	// closedLately is how long the session of a closed connection may still be in a sample.
	closedLately = 10 * time.Second
)

// Sessions says which of a server's sessions are a pool's.
type Sessions struct {
	// ByPID is set if they are known one by one. Otherwise they are all that the pool's role has.
	ByPID bool
	// role and database are empty where they are not to be gone by.
	role, database string
}

// SessionsOf is for a pool that has a database.
func SessionsOf(w *report.PoolWindow) Sessions {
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
		return Sessions{ByPID: true}
	}
	at := w.Instances[0].Endpoint
	byLogin := Sessions{role: at.Role, database: at.Database}
	// If the pool has connections and no session has its login, a pooler has changed it.
	if open == 0 || slices.ContainsFunc(latest.Sessions, func(s report.Session) bool { return byLogin.hasLogin(&s) }) {
		return byLogin
	}
	return Sessions{}
}

// On returns the test for the sessions of some instances. Without pids it passes those of all.
func (s Sessions) On(instances ...report.InstanceWindow) func(*report.Session) bool {
	if !s.ByPID {
		return s.hasLogin
	}
	pids := pidsOf(instances)
	return func(session *report.Session) bool { return pids[session.PID] }
}

func (s Sessions) hasLogin(session *report.Session) bool {
	return cmp.Or(s.role, session.Role) == session.Role && cmp.Or(s.database, session.Database) == session.Database
}

func pidsOf(instances []report.InstanceWindow) map[uint32]bool {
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
