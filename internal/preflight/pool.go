package preflight

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/model"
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
	model.CheckedPool
	// written is where each setting that has no default's value comes from.
	written map[model.Setting]model.Place
	// front is set for PgBouncer's pools.
	front *model.PoolerFront
	// databaseLimit is PgBouncer's max_db_connections, for all of a database's users together; 0 is none.
	databaseLimit int
	problems      []model.Problem
}

func newPool(name string, driver model.Driver, at model.Place) *pool {
	return &pool{CheckedPool: model.CheckedPool{Name: name, Driver: driver, Place: at}, written: map[model.Setting]model.Place{}}
}

func (p *pool) wrote(setting model.Setting) bool {
	_, ok := p.written[setting]
	return ok
}

// note is a problem in the making, short of its words.
type note struct {
	pool    *pool
	problem model.Problem
}

// error and warning start a problem at the setting's line, or else at the pool's.
func (p *pool) error(rule string, setting model.Setting) note {
	return note{p, model.Problem{
		Rule: rule, Severity: model.ProblemError, Pool: p.Name, Setting: setting, Place: cmp.Or(p.written[setting], p.Place),
	}}
}

func (p *pool) warning(rule string, setting model.Setting) note {
	n := p.error(rule, setting)
	n.problem.Severity = model.ProblemWarning
	return n
}

func (n note) at(place model.Place) note {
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
func checkupOf(pools []*pool, budgets []*model.Budget, general *pool) model.Checkup {
	checkup := model.Checkup{Budgets: budgets, Problems: general.problems}
	for _, p := range pools {
		p.KeepaliveAssumed = p.assumesKeepalive()
		slices.SortStableFunc(p.problems, func(a, b model.Problem) int { return cmp.Compare(a.Line, b.Line) })
		checkup.Pools, checkup.Problems = append(checkup.Pools, p.CheckedPool), append(checkup.Problems, p.problems...)
	}
	slices.SortStableFunc(checkup.Problems, func(a, b model.Problem) int { return cmp.Compare(a.Severity, b.Severity) })
	return checkup
}

func say(d time.Duration) string { return model.SayDuration(d) }
