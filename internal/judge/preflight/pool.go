package preflight

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

// The rules, by the names that scripts match on. docs/check.md has a row for each.
const (
	ruleInvalid     = "invalid"
	ruleUnresolved  = "unresolved"
	ruleRewritten   = "rewritten"
	ruleIgnored     = "ignored"
	ruleNoEffect    = "no_effect"
	ruleFragile     = "fragile"
	ruleProfile     = "profile"
	ruleColdFloor   = "cold_floor"
	ruleNoJitter    = "no_jitter"
	ruleServerIdle  = "server_timeout"
	ruleIdleCutoff  = "idle_cutoff"
	ruleOverBudget  = "over_budget"
	ruleUnknown     = "unknown"
	ruleMissing     = "missing"
	ruleDiffering   = "settings_differ"
	ruleCold        = "cold_pool"
	ruleTrouble     = "in_trouble"
	ruleTransaction = "long_transaction"
	rulePaging      = "alertmanager"
)

// pool is a pool under examination.
type pool struct {
	report.CheckedPool
	// written is where each setting that has no default's value comes from.
	written map[report.Setting]report.Place
	// front is set for PgBouncer's pools.
	front *frame.PoolerFront
	// databaseLimit is PgBouncer's max_db_connections, for all of a database's users together; 0 is none.
	databaseLimit int
	problems      []report.Problem
}

func newPool(name string, driver frame.Driver, at report.Place) *pool {
	return &pool{CheckedPool: report.CheckedPool{Name: name, Driver: driver, Place: at}, written: map[report.Setting]report.Place{}}
}

func (p *pool) wrote(setting report.Setting) bool {
	_, ok := p.written[setting]
	return ok
}

// note is a problem in the making, short of its words.
type note struct {
	pool    *pool
	problem report.Problem
}

// error and warning start a problem at the setting's line, or else at the pool's.
func (p *pool) error(rule string, setting report.Setting) note {
	return note{p, report.Problem{
		Rule: rule, Severity: report.ProblemError, Pool: p.Name, Setting: setting, Place: cmp.Or(p.written[setting], p.Place),
	}}
}

func (p *pool) warning(rule string, setting report.Setting) note {
	n := p.error(rule, setting)
	n.problem.Severity = report.ProblemWarning
	return n
}

func (n note) at(place report.Place) note {
	n.problem.Place = place
	return n
}

func (n note) says(format string, args ...any) note {
	n.problem.Message = fmt.Sprintf(format, args...)
	return n
}

// fix completes the problem, and files it.
func (n note) fix(format string, args ...any) {
	n.problem.Fix = fmt.Sprintf(format, args...)
	n.pool.problems = append(n.pool.problems, n.problem)
}

// checkupOf gathers the pools and their problems, after those that are about no one pool.
func checkupOf(pools []*pool, budgets []*report.Budget, general *pool) report.Checkup {
	checkup := report.Checkup{Budgets: budgets, Problems: general.problems}
	for _, p := range pools {
		p.KeepaliveAssumed = p.assumesKeepalive()
		slices.SortStableFunc(p.problems, func(a, b report.Problem) int { return cmp.Compare(a.Line, b.Line) })
		checkup.Pools, checkup.Problems = append(checkup.Pools, p.CheckedPool), append(checkup.Problems, p.problems...)
	}
	slices.SortStableFunc(checkup.Problems, func(a, b report.Problem) int { return cmp.Compare(a.Severity, b.Severity) })
	return checkup
}

func say(d time.Duration) string { return words.Duration(d) }
