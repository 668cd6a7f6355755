package view

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/judge/verdict"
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

// databases returns them all, in the settings' order.
func (p *Page) databases() []database {
	all := make([]database, len(p.Report.Databases))
	for i, view := range p.Report.Databases {
		all[i] = newDatabase(view, p.byImportance(), p.Report.Now)
	}
	return all
}

// chosenDatabase returns the one that the query names or, if it names none, the one that matters most.
func (p *Page) chosenDatabase(all []database) (database, bool) {
	if name := p.Query.Get("name"); name != "" {
		i := slices.IndexFunc(all, func(d database) bool { return d.Name() == name || d.Alias == name })
		return all[max(0, i)], i >= 0
	}
	place := func(d database) int {
		if len(d.pools) == 0 {
			return len(p.pools)
		}
		return slices.Index(p.byImportance(), d.pools[0])
	}
	now := p.Report.Now
	return slices.MinFunc(all, func(a, b database) int {
		return cmp.Or(a.condition(now).rank-b.condition(now).rank, place(a)-place(b))
	}), true
}

// condition is a server's state in a word or two. The lowest rank matters most.
type condition struct {
	rank  int
	word  string
	color palette.Color
}

func (d database) condition(now time.Time) condition {
	worst := d.troubledPool()
	switch {
	case worst != nil && worst.hurts():
		return condition{0, "pool " + string(worst.verdict.Word), palette.Verdict(worst.verdict)}
	case d.ProblemAt(now) != "":
		return condition{1, "unseen", palette.Stale}
	case worst != nil:
		return condition{2, "pool " + string(worst.verdict.Word), palette.Verdict(worst.verdict)}
	case sessionsFigure(d.Database, now).bad:
		return condition{3, "near its limit", palette.Strained}
	case len(d.RecentBlockers()) > 0 || d.latest.Counts[report.SessionLocked] > 0:
		return condition{4, "lock waits", palette.Strained}
	}
	return condition{5, "ok", palette.OK}
}

// troubledPool returns the worst of its pools if that is harmed, sheds callers or has a finding, and otherwise nil.
func (d database) troubledPool() *pool {
	if len(d.pools) > 0 && verdict.Urgency(d.pools[0].verdict) >= verdict.Urgency(report.Verdict{Word: report.VerdictAtRisk}) {
		return d.pools[0]
	}
	return nil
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

func (p *Page) databaseChoices(all []database, chosen database) []choice {
	var choices []choice
	for _, d := range all {
		c := choice{name: d.Name(), link: p.linkInRange("/database", "name", d.Name()), chosen: d.Name() == chosen.Name()}
		if now := d.condition(p.Report.Now); !p.inPast() {
			c.state, c.color = now.word, now.color
		}
		choices = append(choices, c)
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

var shownStates = []report.SessionState{report.SessionRunning, report.SessionLocked, report.SessionIdleInTransaction, report.SessionIdle}

func (d database) figures(now time.Time) []figure {
	figures := []figure{sessionsFigure(d.Database, now), d.maximaFigure()}
	for _, state := range shownStates {
		f := figure{label: state.String(), value: words.Number(d.latest.Counts[state]), note: "of the sessions"}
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

func (d database) blockers() []report.Blocker {
	return d.NameHolders(d.RecentBlockers(), func(pid uint32) string {
		for _, q := range d.pools {
			if holder := q.HolderOf(pid); holder != "" {
				return holder
			}
		}
		return ""
	})
}

// figuresThen gives the peak of each state in a past range.
func figuresThen(t past) []figure {
	var peaks report.SessionCounts
	var all int64
	for _, sample := range t.Sessions {
		all = max(all, sample.Counts.Sum())
		for state, n := range sample.Counts {
			peaks[state] = max(peaks[state], n)
		}
	}
	figures := []figure{{label: "sessions", value: words.Number(all), note: "at the peak"}}
	for _, state := range shownStates {
		figures = append(figures, figure{label: state.String(), value: words.Number(peaks[state]), note: "at its peak"})
	}
	for i := range figures {
		if len(t.Sessions) == 0 {
			figures[i].value, figures[i].note = unknown, "no data in this range"
		} else if i > 0 && peaks[report.SessionHidden] > 0 {
			figures[i].value, figures[i].note = unknown, "the monitor could not see"
		}
	}
	return figures
}

// findingsThen returns those of the server's pools in the shown range, and their blockers.
func (p *Page) findingsThen(ctx context.Context, d database) (findings []report.Finding, blockers []report.Blocker) {
	for _, q := range first(d.pools, pageSize) {
		kept, _ := p.findingsDuring(ctx, q.PoolKey, p.shown()) // The chart says what is wrong with history.
		for _, f := range kept {
			findings = append(findings, f.Finding)
			for _, b := range f.Blockers {
				if p.shown().Holds(b.Seen) && !slices.ContainsFunc(blockers, func(other report.Blocker) bool { return other.PID == b.PID }) {
					blockers = append(blockers, b)
				}
			}
		}
	}
	slices.SortStableFunc(findings, func(a, b report.Finding) int { return b.Since.Compare(a.Since) })
	return findings, first(blockers, maxRows)
}
