package report

import (
	"cmp"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
)

// ServerSetting is a setting that a role or a database can override, by PostgreSQL's name for it.
type ServerSetting string

// The settings that are resolved for each pool.
const (
	ServerIdleSession       ServerSetting = "idle_session_timeout"
	ServerIdleInTransaction ServerSetting = "idle_in_transaction_session_timeout"
	ServerStatement         ServerSetting = "statement_timeout"
	ServerLock              ServerSetting = "lock_timeout"
	ServerReadOnly          ServerSetting = "default_transaction_read_only"
)

// ServerTimeouts are the server's own timers; 0 is off.
type ServerTimeouts struct {
	IdleSession       time.Duration `json:"idleSession,omitempty"`
	IdleInTransaction time.Duration `json:"idleInTransaction,omitempty"`
	Statement         time.Duration `json:"statement,omitempty"`
	Lock              time.Duration `json:"lock,omitempty"`
}

// SessionSettings are what a session starts with. A timer that is off is a known 0.
// In an override, what is unknown is left to the next level.
type SessionSettings struct {
	IdleSession       frame.Maybe[time.Duration] `json:"idleSession,omitzero"`
	IdleInTransaction frame.Maybe[time.Duration] `json:"idleInTransaction,omitzero"`
	Statement         frame.Maybe[time.Duration] `json:"statement,omitzero"`
	Lock              frame.Maybe[time.Duration] `json:"lock,omitzero"`
	ReadOnly          frame.Maybe[bool]          `json:"readOnly,omitzero"`
}

// Over returns s, with what it leaves open taken from next.
func (s SessionSettings) Over(next SessionSettings) SessionSettings {
	return SessionSettings{
		IdleSession: cmp.Or(s.IdleSession, next.IdleSession), IdleInTransaction: cmp.Or(s.IdleInTransaction, next.IdleInTransaction),
		Statement: cmp.Or(s.Statement, next.Statement), Lock: cmp.Or(s.Lock, next.Lock), ReadOnly: cmp.Or(s.ReadOnly, next.ReadOnly),
	}
}

// SettingsFor resolves a login's settings as the server does: the role's in that
// database, the role's, the database's, the server's. An empty name has no overrides.
func (d Database) SettingsFor(login Login) SessionSettings {
	seen := func(setting ServerSetting) bool { return !slices.Contains(d.Masked, setting) }
	settings := SessionSettings{
		IdleSession:       frame.KnownIf(seen(ServerIdleSession), d.Timeouts.IdleSession),
		IdleInTransaction: frame.KnownIf(seen(ServerIdleInTransaction), d.Timeouts.IdleInTransaction),
		Statement:         frame.KnownIf(seen(ServerStatement), d.Timeouts.Statement),
		Lock:              frame.KnownIf(seen(ServerLock), d.Timeouts.Lock),
		ReadOnly:          frame.KnownIf(seen(ServerReadOnly), d.ReadOnly),
	}
	settings = d.Overrides[""][""].Over(settings)
	settings = d.Overrides[""][login.Database].Over(settings)
	if login.Role != "" {
		settings = d.Overrides[login.Role][""].Over(settings)
		settings = d.Overrides[login.Role][login.Database].Over(settings)
	}
	if d.Standby {
		settings.ReadOnly = frame.Known(true)
	}
	return settings
}

// SessionSettings returns what the pool's statements run with; all is unknown without a view of its server.
func (w PoolWindow) SessionSettings() SessionSettings {
	if w.Database == nil {
		return SessionSettings{}
	}
	settings := w.Database.SettingsFor(w.Path.Login)
	if w.Pooled() {
		// The sessions that sit idle are the pooler's, and not this pool's.
		settings.IdleSession = frame.Known(time.Duration(0))
	}
	return settings
}
