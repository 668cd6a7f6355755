package model

import (
	"slices"
	"time"
)

// ServerKind is the kind of server behind a pool.
type ServerKind string

// The kinds of server.
const (
	ServerPostgres ServerKind = "postgres"
	ServerMySQL    ServerKind = "mysql"
	ServerRedis    ServerKind = "redis"
)

// Database is a server's own view, taken over the monitor's connection.
type Database struct {
	Endpoint Endpoint `json:"endpoint"`
	Version  string   `json:"version,omitempty"`
	// ReadOnly is set on a standby, or a server whose sessions start read-only.
	ReadOnly bool           `json:"readOnly,omitempty"`
	Limits   ServerLimits   `json:"limits"`
	Timeouts ServerTimeouts `json:"timeouts"`
	// Blind is set when the monitor may not see other roles' sessions.
	Blind bool `json:"blind,omitempty"`
	// Problem says what is wrong with the view and what to do; empty if nothing is.
	Problem string `json:"problem,omitempty"`
	// Added is when the monitor was set up, and Failed when a look last failed. Only the live view has them.
	Added  time.Time `json:"-"`
	Failed time.Time `json:"-"`
	// Samples are oldest first.
	Samples []DatabaseSample `json:"samples,omitempty"`
}

// Name is how pages and alerts refer to the database. It holds no secret.
func (d Database) Name() string { return d.Endpoint.Address + "/" + d.Endpoint.Database }

// Latest returns the newest sample, if there is one.
func (d Database) Latest() (DatabaseSample, bool) {
	if len(d.Samples) == 0 {
		return DatabaseSample{}, false
	}
	return d.Samples[len(d.Samples)-1], true
}

const (
	// DatabaseInterval is the pause between two looks at a server that answers quickly.
	DatabaseInterval = FrameLength
	// databaseOutage is how long looks may fail before the view is down. One lost connection is made again sooner.
	databaseOutage = 3 * time.Second
	// databaseOverdue is longer than the monitor's longest rest and its statement timeout together.
	databaseOverdue = 5 * time.Second
	// databaseSilence is how old a database's last sample may be and still describe the present.
	databaseSilence = 10 * time.Second
)

// Silent reports whether the last sample, if there is one, no longer describes the server.
func (d Database) Silent(now time.Time) bool {
	sample, ok := d.Latest()
	return !ok || now.Sub(sample.End) > databaseSilence || d.Failed.Sub(sample.End) >= databaseOutage
}

// ProblemAt says why the view does not show the whole server as it is now. It is empty if it does.
func (d Database) ProblemAt(now time.Time) string {
	sample, seen := d.Latest()
	switch {
	case d.Problem != "":
		return d.Problem
	case !seen:
		return "the server has not answered yet"
	case now.Sub(sample.End) > databaseOverdue:
		return "the server has stopped answering"
	case d.Blind:
		return "the monitor may not see what other users' sessions do"
	}
	return ""
}

// asTarget describes the view as a target. A first look that is still under way is no outage.
func (d Database) asTarget(now time.Time) Target {
	sample, seen := d.Latest()
	return Target{
		Name: d.Name(), Kind: TargetDatabase, Interval: DatabaseInterval, Added: d.Added, LastSeen: sample.End,
		Problem: d.ProblemAt(now), Down: d.Silent(now) && (seen || !d.Failed.IsZero()),
	}
}

// Sources returns the targets, and the databases' views as targets.
func (s Snapshot) Sources() []Target {
	sources := slices.Clone(s.Targets)
	for _, db := range s.Databases {
		sources = append(sources, db.asTarget(s.Now))
	}
	return sources
}

// TightestLimit returns the limit with the greatest share in use, once that is
// known. The server's own budget names no role and no database.
func (d Database) TightestLimit() (NamedLimit, bool) {
	sample, ok := d.Latest()
	tightest := NamedLimit{Limit: d.Limits.MaxConnections - d.Limits.Reserved, Sessions: int(sample.Counts.Sum())}
	for _, named := range d.Limits.Named {
		// A limit of 0 locks a role out on purpose.
		if named.Limit > 0 && named.Sessions*tightest.Limit > tightest.Sessions*named.Limit {
			tightest = named
		}
	}
	return tightest, ok && tightest.Limit > 0
}

// ServerLimits is what bounds the number of sessions.
type ServerLimits struct {
	// MaxConnections is 0 until the server has answered.
	MaxConnections int `json:"maxConnections"`
	Reserved       int `json:"reserved"`
	// Named lists the roles and databases that have a limit of their own.
	Named []NamedLimit `json:"named,omitempty"`
}

// NamedLimit is the limit of one role or one database, with its sessions now.
type NamedLimit struct {
	Role     string `json:"role,omitempty"`
	Database string `json:"database,omitempty"`
	Limit    int    `json:"limit"`
	Sessions int    `json:"sessions"`
}

// Covers reports whether connections to e count against l.
func (l NamedLimit) Covers(e Endpoint) bool {
	return l.Role != "" && l.Role == e.Role || l.Database != "" && l.Database == e.Database
}

// Budget returns the most sessions that pools connecting to e may have together.
func (l ServerLimits) Budget(e Endpoint) Maybe[int] {
	budget := l.MaxConnections - l.Reserved
	for _, named := range l.Named {
		if named.Covers(e) {
			budget = min(budget, named.Limit)
		}
	}
	return KnownIf(l.MaxConnections > 0, budget)
}

// ServerTimeouts are the server's own timers; 0 is off. Where roles or
// databases override one, it is the shortest.
type ServerTimeouts struct {
	IdleSession       time.Duration `json:"idleSession,omitempty"`
	IdleInTransaction time.Duration `json:"idleInTransaction,omitempty"`
	Statement         time.Duration `json:"statement,omitempty"`
	Lock              time.Duration `json:"lock,omitempty"`
}

// DatabaseSample is one look at the server's client sessions, less the monitor's.
// Its period runs from the look before.
type DatabaseSample struct {
	Period
	// Took is how long the look took; it rises when the server is starved.
	Took   time.Duration `json:"took"`
	Counts SessionCounts `json:"counts"`
	// Sessions is kept for recent samples only.
	Sessions []Session `json:"sessions,omitempty"`
}

// SessionState is what a session is doing.
type SessionState uint8

// The states of a session.
const (
	SessionHidden            SessionState = iota // the monitor may not see it
	SessionIdle                                  // outside a transaction
	SessionIdleInTransaction                     // waits for its client inside one
	SessionRunning                               // runs a statement, perhaps waiting for I/O
	SessionLocked                                // waits for a lock that another session holds
)

var sessionStateNames = [...]string{"hidden", "idle", "idle in transaction", "running", "waiting on a lock"}

func (s SessionState) String() string { return nameAt(sessionStateNames[:], int(s)) }

// SessionCounts counts sessions, indexed by SessionState.
type SessionCounts [len(sessionStateNames)]int64

// Sum counts the sessions in every state.
func (c SessionCounts) Sum() int64 { return sumCounts(c[:]) }

// Session is one client connection, as the server sees it.
type Session struct {
	PID         uint32       `json:"pid"`
	Role        string       `json:"role,omitempty"`
	Database    string       `json:"database,omitempty"`
	Application string       `json:"application,omitempty"`
	State       SessionState `json:"state"`
	// Wait is the server's name for what it waits on, such as "Lock:tuple".
	Wait string `json:"wait,omitempty"`
	// Statement is the current or last one, with literals and comments removed.
	Statement      string        `json:"statement,omitempty"`
	StateAge       time.Duration `json:"stateAge,omitempty"`
	TransactionAge time.Duration `json:"transactionAge,omitempty"`
	// BlockedBy is looked up for a few of the locked sessions only.
	BlockedBy []uint32 `json:"blockedBy,omitempty"`
}

// ServerOf returns the database that a pool connects to: the one at its address
// or else the only one of its kind. It is nil if that cannot be told.
func ServerOf(pool Endpoint, databases []Database) *Database {
	var ofKind []*Database
	for i := range databases {
		db := &databases[i]
		if db.Endpoint.Address == pool.Address {
			return db
		}
		if pool.Kind == "" || pool.Kind == db.Endpoint.Kind {
			ofKind = append(ofKind, db)
		}
	}
	if len(ofKind) != 1 {
		return nil
	}
	return ofKind[0]
}
