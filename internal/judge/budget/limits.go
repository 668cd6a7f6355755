package budget

import (
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

// server is one server's limits, with the pools that connect to it directly.
type server struct {
	view  *report.Database
	users []*member
	// latest is the newest sample, and others the sessions that no watched pool accounts for, less the monitor's.
	latest report.DatabaseSample
	others int
}

// serverBudgets returns the server's own budget, and then those of the roles and databases that its pools use.
func serverBudgets(views []*report.Database, users []*member, now time.Time) []*report.Budget {
	s := server{view: newest(views), users: users}
	limits := s.view.Limits
	if limits.MaxConnections == 0 {
		return nil
	}
	var unwatched []int
	for i, sample := range recentSamples(s.view, now) {
		if i == 0 {
			s.latest = sample
		}
		unwatched = append(unwatched, max(0, int(sample.Counts.Sum())-mostAt(users, sample.End)))
	}
	s.others = median(unwatched)
	whole := &report.Budget{
		Kind: report.LimitServer, Server: s.view.Endpoint.Address,
		Allowed: limits.MaxConnections - limits.Reserved, InUse: int(s.latest.Counts.Sum()), Others: s.others + 1,
	}
	return slices.Concat([]*report.Budget{addClaims(whole, users)}, s.namedBudgets(), s.accountBudgets())
}

func newest(views []*report.Database) *report.Database {
	return slices.MaxFunc(views, func(a, b *report.Database) int {
		x, _ := a.Latest()
		y, _ := b.Latest()
		return x.End.Compare(y.End)
	})
}

func (s server) namedBudgets() (budgets []*report.Budget) {
	limits := s.namedLimits()
	if len(limits) == 0 {
		return nil
	}
	// A login with one name stands for that role, or that database.
	under := map[report.Login][]*member{}
	for _, m := range s.users {
		for _, key := range []report.Login{{Role: m.Path.Role}, {Database: m.Path.Database}} {
			under[key] = append(under[key], m)
		}
	}
	busiest, held := s.heldByBusiestRole(under)
	for _, limit := range limits {
		b := &report.Budget{Kind: report.LimitDatabase, Name: limit.Database, Server: s.view.Endpoint.Address, Allowed: limit.Limit, InUse: limit.Sessions}
		monitor := limit.Database == s.view.Endpoint.Database
		if limit.Role != "" {
			b.Kind, b.Name = report.LimitRole, limit.Role
			monitor = limit.Role == s.view.Endpoint.Role
		}
		if limit.Role != "" && limit.Role == busiest {
			b.Holds = held
		}
		members := under[report.Login{Role: limit.Role, Database: limit.Database}]
		if b.Name == "" || len(members)+len(b.Holds) == 0 || s.disproved(b) {
			continue
		}
		if monitor {
			b.Others = 1
		}
		// One sample may catch sessions that are on their way out, which the server's figure smooths over.
		b.Others += min(s.others, max(0, b.InUse-b.Others-mostNow(members)))
		budgets = append(budgets, addClaims(b, members))
	}
	return budgets
}

// disproved reports whether a role has more sessions than the limit that was assumed for it, so that it must have its own.
func (s server) disproved(b *report.Budget) bool {
	limits := s.view.Limits
	return limits.RolesHidden && b.Allowed == limits.PerRole && b.InUse > b.Allowed
}

// namedLimits adds, to those that the server lists, the limit that it has for any other role of a pool.
func (s server) namedLimits() []report.NamedLimit {
	limits := s.view.Limits
	if limits.PerRole == 0 {
		return limits.Named
	}
	named, listed := slices.Clone(limits.Named), map[string]bool{"": true}
	for _, limit := range named {
		listed[limit.Role] = true
	}
	for _, m := range s.users {
		if role := m.Path.Role; !listed[role] {
			listed[role] = true
			named = append(named, report.NamedLimit{Role: role, Limit: limits.PerRole})
		}
	}
	return named
}

// accountBudgets holds a pool of unknown role to the most that any role is allowed, where every role has a limit.
func (s server) accountBudgets() (budgets []*report.Budget) {
	allowed := s.view.Limits.PerRole
	if allowed == 0 {
		return nil
	}
	for _, limit := range s.view.Limits.Named {
		allowed = max(allowed, limit.Limit)
	}
	for _, m := range s.users {
		if m.Path.Role == "" {
			b := &report.Budget{Kind: report.LimitAccount, Name: m.String(), Server: s.view.Endpoint.Address, Allowed: allowed, InUse: m.least}
			if !s.disproved(b) {
				budgets = append(budgets, addClaims(b, []*member{m}))
			}
		}
	}
	return budgets
}

// heldByBusiestRole returns the role with the most sessions, and the pools of unknown role that
// have more connections than any other role has sessions. It wants the pools to account for all of the role's.
func (s server) heldByBusiestRole(under map[report.Login][]*member) (busiest string, held []frame.PoolKey) {
	sessions := map[string]int{}
	for i := range s.latest.Sessions {
		role := s.latest.Sessions[i].Role
		sessions[role]++
		if sessions[role] > sessions[busiest] {
			busiest = role
		}
	}
	most, next := sessions[busiest], 0
	for role, n := range sessions {
		if role != busiest {
			next = max(next, n)
		}
	}
	unknown := slices.DeleteFunc(slices.Clone(s.users), func(m *member) bool { return m.Path.Role != "" })
	if busiest == "" || most > mostNow(unknown)+mostNow(under[report.Login{Role: busiest}]) {
		return "", nil
	}
	for _, m := range unknown {
		if m.least > next && m.least <= most {
			held = append(held, m.PoolKey)
		}
	}
	return busiest, held
}

// recentSamples returns a few samples from the view's recent past, the newest first. A figure is
// the median of theirs, since a session outlives a cancelled query for a moment.
func recentSamples(view *report.Database, now time.Time) (recent []report.DatabaseSample) {
	const wanted = 5
	// A live view may have looked just after the snapshot's moment; a recording's runs on far past it.
	samples := frame.Between(view.Samples, time.Time{}, now.Add(report.DatabaseInterval))
	for i := len(samples) - 1; i >= 0 && len(recent) < wanted; i -= 1 + len(samples)/(2*wanted) {
		recent = append(recent, samples[i])
	}
	return recent
}

func median(values []int) int {
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	return values[len(values)/2]
}
