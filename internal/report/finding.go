package report

import (
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
)

// Cause is one kind of pool trouble.
type Cause string

// The causes. Each has a section, under its name, in the causes runbook.
const (
	CauseOverload          Cause = "overload"
	CauseSlowQuery         Cause = "slow_query"
	CauseLockContention    Cause = "lock_contention"
	CauseIdleInTransaction Cause = "idle_in_transaction"
	CauseLeak              Cause = "leak"
	CauseNestedAcquire     Cause = "nested_acquire"
	CauseColdPool          Cause = "cold_pool"
	CauseLifetimeWave      Cause = "lifetime_wave"
	CauseIdleChurn         Cause = "idle_churn"
	CauseCancelChurn       Cause = "cancel_churn"
	CauseDeadConnections   Cause = "dead_connections"
	CauseServerLimit       Cause = "server_limit"
	CausePoolerQueue       Cause = "pooler_queue"
	CauseUnreachable       Cause = "unreachable"
	CauseGateTooTight      Cause = "gate_too_tight"
	// CauseUnexplained stands for harm that no cause fits, or data too coarse to choose.
	CauseUnexplained Cause = "unexplained"
)

// Causes lists every cause.
func Causes() []Cause {
	return []Cause{
		CauseOverload, CauseSlowQuery, CauseLockContention, CauseIdleInTransaction, CauseLeak,
		CauseNestedAcquire, CauseColdPool, CauseLifetimeWave, CauseIdleChurn, CauseCancelChurn,
		CauseDeadConnections, CauseServerLimit, CausePoolerQueue, CauseUnreachable, CauseGateTooTight,
		CauseUnexplained,
	}
}

// Finding says why one service's pool is, or was, in trouble.
type Finding struct {
	Cause Cause `json:"cause"`
	frame.PoolKey
	// Instances are those with this trouble.
	Instances []string  `json:"instances"`
	Since     time.Time `json:"since"`
	// Until is unknown while the finding is active.
	Until frame.Maybe[time.Time] `json:"until"`
	// Summary is one line in figures, to follow the pool's name.
	Summary  string   `json:"summary"`
	Evidence []string `json:"evidence"`
	// Blame is the call site, statement or blocker behind it, where there is one.
	Blame string `json:"blame,omitempty"`
	Do    string `json:"do"`
	Avoid string `json:"avoid"`
	// Candidates are the causes that an unexplained finding could not rule out.
	Candidates []Cause `json:"candidates,omitempty"`
}

// Active reports whether the trouble goes on.
func (f Finding) Active() bool { return !f.Until.IsKnown() }
