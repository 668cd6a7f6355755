package view

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/report/palette"
	"github.com/poolwatch/poolwatch/internal/words"
)

// database is a server's view, with its latest sample if that still describes the present.
type database struct {
	report.Database
	latest report.DatabaseSample
	silent bool
	// pools are those that connect to it, directly or through a pooler.
	pools []*pool
}

// database returns the one that the query names, or else the first that cannot be seen, or else the first.
func (p *Page) database() database {
	all := p.Report.Databases
	named := slices.IndexFunc(all, func(d report.Database) bool { return d.Name() == p.Query.Get("name") })
	if named < 0 {
		named = slices.IndexFunc(all, func(d report.Database) bool { return d.ProblemAt(p.Report.Now) != "" })
	}
	return newDatabase(all[max(0, named)], p.pools, p.Report.Now)
}

func newDatabase(view report.Database, pools []*pool, now time.Time) database {
	d := database{Database: view, silent: unseen(view, now)}
	if !d.silent {
		d.latest, _ = d.Latest()
	}
	d.pools = where(pools, func(q *pool) bool { return q.Database != nil && q.Database.Endpoint.Address == d.Endpoint.Address })
	return d
}

// unseen reports whether the view's last look failed or is overdue, so that its figures are not the present's.
func unseen(view report.Database, now time.Time) bool {
	sample, _ := view.Latest()
	failed := view.Failed.After(sample.End) || !view.Restricted && view.ProblemAt(now) != ""
	return failed || view.Silent(now)
}

func (p *Page) databaseChoices(chosen database) []choice {
	var choices []choice
	for _, d := range p.Report.Databases {
		choices = append(choices, choice{name: d.Name(), link: p.linkInRange("/database", "name", d.Name()), chosen: d.Name() == chosen.Name()})
	}
	return choices
}

func (d database) about() string {
	about := cmp.Or(d.Version, string(d.Endpoint.Kind))
	if d.SettingsFor(report.Login{}).ReadOnly.Or(false) {
		about += ", read-only"
	}
	return about + ". The server's own view, over one connection that belongs to no pool."
}

// budgets are the server's, and those of the poolers in front of it.
func (d database) budgets() []*report.Budget {
	budgets := slices.Clone(d.Budgets)
	for _, q := range d.pools {
		for _, b := range q.Budgets {
			if b.Kind == report.LimitPooler {
				budgets = appendNew(budgets, b)
			}
		}
	}
	return budgets
}

// unusedLimits are those of the roles and databases that no watched pool is known to use.
func (d database) unusedLimits() []report.NamedLimit {
	return where(d.Limits.Named, func(l report.NamedLimit) bool {
		return !slices.ContainsFunc(d.Budgets, func(b *report.Budget) bool {
			return b.Kind == report.LimitRole && b.Name == l.Role || b.Kind == report.LimitDatabase && b.Name == l.Database
		})
	})
}

func sayNamedLimits(limits []report.NamedLimit) string {
	var each []string
	for _, l := range limits {
		owner := "database " + l.Database
		if l.Role != "" {
			owner = "role " + l.Role
		}
		each = append(each, owner+" ("+sayShare(l.Sessions, l.Limit)+" in use)")
	}
	return words.List(each, maxRows)
}

func claimColor(b *report.Budget) palette.Color {
	if b.Excess() > 0 {
		return palette.Limit
	}
	return palette.Active
}

// sayShare writes a part of a limit, also of one that is 0.
func sayShare(n, allowed int) string { return words.Number(n) + " of " + words.Number(allowed) }

func sessionsFigure(d report.Database, now time.Time) figure {
	limit, known := report.Fullest(d.Budgets)
	if !known || unseen(d, now) {
		return figure{label: "sessions", value: unknown, note: "no fresh data"}
	}
	const nearLimit = 0.9
	f := figure{label: "sessions", value: sayShare(limit.InUse, limit.Allowed), note: "that the server allows",
		bad: float64(limit.InUse) > nearLimit*float64(limit.Allowed)}
	if limit.Kind != report.LimitServer {
		f.note = "allowed to " + limit.Name
	}
	return f
}

// maximaFigure is the budget that /metrics has. It is marked if the pools pass any limit on their way.
func (d database) maximaFigure() figure {
	const label = "pools' maxima"
	budget, known := d.Budget()
	if !known || d.silent {
		return figure{label: label, value: unknown, note: "no fresh data"}
	}
	f := figure{label: label, value: sayShare(budget.Claimed, budget.Allowed), note: "from " + words.Count(len(budget.Claims), "pool")}
	all := append([]*report.Budget{budget}, d.budgets()...)
	over := slices.IndexFunc(all, func(b *report.Budget) bool { return b.Excess() > 0 })
	switch {
	case over == 0:
		f.bad, f.note = true, words.Number(budget.Excess())+" over the budget"
	case over > 0:
		f.bad, f.note = true, words.Number(all[over].Excess())+" over what "+all[over].Owner()+" allows"
	case !budget.Bounded():
		f.note = "and a pool with no known maximum"
	case slices.ContainsFunc(all, (*report.Budget).Crowded):
		f.note = "too many beside the other clients"
	}
	return f
}

// loginSettings is what the sessions of one login start with.
type loginSettings struct {
	login string
	report.SessionSettings
}

// settings returns the server's own, and then those of the pools' logins that differ from them.
func (d database) settings() []loginSettings {
	server := d.SettingsFor(report.Login{})
	list := []loginSettings{{SessionSettings: server}}
	seen := map[report.Login]bool{}
	for _, q := range d.pools {
		login := q.Path.Login
		if own := d.SettingsFor(login); own != server && !seen[login] {
			list = append(list, loginSettings{cmp.Or(login.Role, "An unknown role") + " in " + cmp.Or(login.Database, "any database"), own})
		}
		seen[login] = true
	}
	return first(list, maxRows)
}

func (d database) figures(now time.Time) []figure {
	figures := []figure{sessionsFigure(d.Database, now), d.maximaFigure()}
	for _, state := range []report.SessionState{report.SessionRunning, report.SessionLocked, report.SessionIdleInTransaction, report.SessionIdle} {
		f := figure{label: state.String(), value: words.Number(d.latest.Counts[state]), note: "sessions"}
		if d.silent || d.Restricted {
			f.value, f.note = unknown, "the monitor cannot see"
		}
		figures = append(figures, f)
	}
	return figures
}

// sessionGroup is the sessions that have something in common.
type sessionGroup struct {
	// Session is the one that has been in its state for longest.
	report.Session
	count int
}

// groupSessions groups sessions by key, largest group first.
func groupSessions(sessions []report.Session, key func(report.Session) string) []sessionGroup {
	groups := map[string]sessionGroup{}
	for _, s := range sessions {
		group := groups[key(s)]
		group.count++
		if s.StateAge >= group.StateAge {
			group.Session = s
		}
		groups[key(s)] = group
	}
	return first(slices.SortedFunc(maps.Values(groups), func(a, b sessionGroup) int {
		return cmp.Or(cmp.Compare(b.count, a.count), cmp.Compare(key(a.Session), key(b.Session)))
	}), maxRows)
}

func (d database) waits() []sessionGroup {
	return groupSessions(d.latest.Sessions, func(s report.Session) string { return s.State.String() + s.Wait })
}

func (d database) statements() []sessionGroup {
	busy := where(d.latest.Sessions, func(s report.Session) bool { return s.State != report.SessionIdle && s.Statement != "" })
	return groupSessions(busy, func(s report.Session) string { return s.Statement })
}

// blockers returns the sessions at the head of each chain of waits, and how many wait behind them.
func (d database) blockers() []sessionGroup {
	byPID := make(map[uint32]report.Session, len(d.latest.Sessions))
	for _, s := range d.latest.Sessions {
		byPID[s.PID] = s
	}
	var heads []report.Session
	for _, s := range d.latest.Sessions {
		head := s
		// The bound ends the walk round a deadlock.
		for hops := 0; len(head.BlockedBy) > 0 && hops < len(byPID); hops++ {
			pid := head.BlockedBy[0]
			head = byPID[pid]
			head.PID = pid
		}
		if len(s.BlockedBy) > 0 {
			heads = append(heads, head)
		}
	}
	return groupSessions(heads, func(s report.Session) string { return strconv.Itoa(int(s.PID)) })
}

// holderOf names the pool and call site that hold a session, if a watched one does.
func (d database) holderOf(pid uint32) string {
	for _, q := range d.pools {
		for _, in := range q.Instances {
			for _, group := range in.Callers.Holders {
				if slices.ContainsFunc(group.Calls, func(c frame.Call) bool { return c.PID == pid }) {
					return q.String() + ", " + group.Stack.Site().String()
				}
			}
		}
	}
	return ""
}
