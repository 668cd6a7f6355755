package report

import (
	"slices"
	"strings"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
)

// Database is a server's own view, taken over the monitor's connection.
type Database struct {
	// Alias is what the settings call it, if anything.
	Alias    string         `json:"-"`
	Endpoint frame.Endpoint `json:"endpoint"`
	Version  string         `json:"version,omitempty"`
	// Standby is set on a replica, where no setting lets a session write.
	Standby bool `json:"standby,omitempty"`
	// ReadOnly and Timeouts are the server's own; SettingsFor gives those of one login.
	ReadOnly bool           `json:"readOnly,omitempty"`
	Timeouts ServerTimeouts `json:"timeouts"`
	// Masked names the server's settings that the monitor cannot read, because its own login overrides them.
	Masked []ServerSetting `json:"masked,omitempty"`
	// Overrides are by role and then by database. An empty name stands for all.
	Overrides map[string]map[string]SessionSettings `json:"overrides,omitempty"`
	Limits    ServerLimits                          `json:"limits"`
	// Budgets are the server's, and then those of the roles and databases that watched pools use.
	Budgets []*Budget `json:"-"`
	// Restricted is set when the monitor may not see other roles' sessions.
	Restricted bool `json:"blind,omitempty"`
	// Problem says what is wrong with the view and what to do; empty if nothing is.
	Problem string `json:"problem,omitempty"`
	// Added is when the monitor was set up, and Failed when a look last failed. Only the live view has them.
	Added  time.Time `json:"-"`
	Failed time.Time `json:"-"`
	// Blockers is what RecentBlockers gave at the latest sample.
	Blockers []Blocker `json:"blockers,omitempty"`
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
	DatabaseInterval = frame.FrameLength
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
	case d.Restricted:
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

// ServerLimits is what bounds the number of sessions.
type ServerLimits struct {
	// MaxConnections is 0 until the server has answered.
	MaxConnections int `json:"maxConnections"`
	Reserved       int `json:"reserved"`
	// Named lists the roles and databases that have a limit of their own.
	Named []NamedLimit `json:"named,omitempty"`
	// PerRole is the limit of each role that Named lacks, or 0 for none: MySQL's max_user_connections.
	PerRole int `json:"perRole,omitempty"`
	// RolesHidden is set when the monitor may not read other roles' limits.
	RolesHidden bool `json:"rolesHidden,omitempty"`
}

// AccountLimitsGrant is what a MySQL monitor lacks while RolesHidden is set.
const AccountLimitsGrant = "SELECT (user, max_user_connections) ON mysql.user"

// NamedLimit is the limit of one role or one database, with its sessions now, the monitor's included.
type NamedLimit struct {
	Role     string `json:"role,omitempty"`
	Database string `json:"database,omitempty"`
	Limit    int    `json:"limit"`
	Sessions int    `json:"sessions"`
}

// DatabaseSample is one look at the server's client sessions, less the monitor's.
// Its period runs from the look before.
type DatabaseSample struct {
	frame.Period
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

func (s SessionState) String() string { return frame.NameAt(sessionStateNames[:], int(s)) }

// SessionCounts counts sessions, indexed by SessionState.
type SessionCounts [len(sessionStateNames)]int64

// Sum counts the sessions in every state.
func (c SessionCounts) Sum() int64 { return frame.SumCounts(c[:]) }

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

// commitWaits are the servers' names for waiting on the log or a standby, in lower case.
var commitWaits = []string{"syncrep", "walsync", "walwrite", "commitdelay", "handler commit", "semi-sync"}

// Doing says what the session is doing, as far as the server can tell.
func (s Session) Doing() frame.Activity {
	wait := strings.ToLower(s.Wait)
	switch {
	case s.State == SessionLocked:
		return frame.DoingLock
	case s.State == SessionIdleInTransaction && wait == "client:clientwrite":
		return frame.DoingReadingRows
	case s.State == SessionIdleInTransaction:
		return frame.DoingIdleInTransaction
	case s.State != SessionRunning:
		return frame.DoingIdle
	case IsCommit(s.Statement), slices.ContainsFunc(commitWaits, func(name string) bool { return strings.Contains(wait, name) }):
		return frame.DoingCommit
	}
	return frame.DoingRunning
}

// IsCommit reports whether a statement only ends a transaction.
func IsCommit(statement string) bool {
	statement = strings.TrimRight(statement, "; ")
	return strings.EqualFold(statement, "commit") || strings.EqualFold(statement, "end")
}

// Client names whoever opened the session.
func (s Session) Client() string {
	if s.Application == "" {
		return s.Role
	}
	return s.Role + " (" + s.Application + ")"
}

// Complete reports whether the sample still has its sessions.
func (s DatabaseSample) Complete() bool { return int64(len(s.Sessions)) == s.Counts.Sum() }
