package view

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/poolwatch/poolwatch/internal/model"
)

// database is a server's view, with its latest sample if that still describes the present.
type database struct {
	model.Database
	now    model.DatabaseSample
	silent bool
	// pools are those that connect to it.
	pools []*pool
}

// database returns the one that the query names, or else the first.
func (p *Page) database() database {
	all := p.Report.Databases
	named := slices.IndexFunc(all, func(d model.Database) bool { return d.Name() == p.Query.Get("name") })
	return newDatabase(all[max(0, named)], p.pools, p.Report.Now)
}

func newDatabase(view model.Database, pools []*pool, now time.Time) database {
	d := database{Database: view, silent: view.Silent(now)}
	if !d.silent {
		d.now, _ = d.Latest()
	}
	for _, q := range pools {
		if q.Database != nil && q.Database.Name() == d.Name() {
			d.pools = append(d.pools, q)
		}
	}
	slices.SortStableFunc(d.pools, func(a, b *pool) int { return cmp.Compare(b.claim(), a.claim()) })
	return d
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
	if d.ReadOnly {
		about += ", read-only"
	}
	return about + ". The server's own view, over one connection that belongs to no pool."
}

// budget is the server's, before any role's or database's own limit.
func (d database) budget() model.Maybe[int] { return d.Limits.Budget(model.Endpoint{}) }

// claim is the sessions that the pool may take on all its instances; 0 if it has no known maximum.
func (p *pool) claim() (sessions int) {
	for _, in := range p.Instances {
		sessions += in.Settings.Max.Or(0)
	}
	return sessions
}

func sessionsFigure(d model.Database, now time.Time) figure {
	limit, known := d.TightestLimit()
	if !known || d.Silent(now) {
		return figure{label: "sessions", value: unknown, note: "no fresh data"}
	}
	const nearLimit = 0.9
	f := figure{label: "sessions", value: outOf(limit.Sessions, limit.Limit), note: "that the server allows",
		bad: float64(limit.Sessions) > nearLimit*float64(limit.Limit)}
	if name := cmp.Or(limit.Role, limit.Database); name != "" {
		f.note = "allowed to " + name
	}
	return f
}

func (d database) figures(now time.Time) []figure {
	claimed, bounded := 0, true
	for _, q := range d.pools {
		claimed, bounded = claimed+q.claim(), bounded && q.claim() > 0
	}
	budget, known := d.budget().Get()
	maxima := figure{label: "pools' maxima", value: outOf(claimed, budget), note: "from " + model.SayCount(len(d.pools), "pool")}
	if known && claimed > budget {
		maxima.bad, maxima.note = true, model.SayNumber(claimed-budget)+" over the budget"
	} else if !bounded {
		maxima.note = "and a pool with no known maximum"
	}
	figures := []figure{sessionsFigure(d.Database, now), maxima}
	for _, state := range []model.SessionState{model.SessionRunning, model.SessionLocked, model.SessionIdleInTransaction, model.SessionIdle} {
		f := figure{label: state.String(), value: model.SayNumber(d.now.Counts[state]), note: "sessions"}
		if d.silent || d.Blind {
			f.value, f.note = unknown, "the monitor cannot see"
		}
		figures = append(figures, f)
	}
	return figures
}

// crowd is the sessions that have something in common.
type crowd struct {
	// Session is the one that has been in its state for longest.
	model.Session
	count int
}

// crowds groups sessions by key, largest group first.
func crowds(sessions []model.Session, key func(model.Session) string) []crowd {
	groups := map[string]crowd{}
	for _, s := range sessions {
		group := groups[key(s)]
		if group.count++; s.StateAge >= group.StateAge {
			group.Session = s
		}
		groups[key(s)] = group
	}
	return first(slices.SortedFunc(maps.Values(groups), func(a, b crowd) int {
		return cmp.Or(cmp.Compare(b.count, a.count), cmp.Compare(key(a.Session), key(b.Session)))
	}), maxRows)
}

func (d database) waits() []crowd {
	return crowds(d.now.Sessions, func(s model.Session) string { return s.State.String() + s.Wait })
}

func (d database) statements() []crowd {
	busy := slices.DeleteFunc(slices.Clone(d.now.Sessions), func(s model.Session) bool { return s.State == model.SessionIdle || s.Statement == "" })
	return crowds(busy, func(s model.Session) string { return s.Statement })
}

// blockers returns the sessions at the head of each chain of waits, and how many wait behind them.
func (d database) blockers() []crowd {
	byPID := make(map[uint32]model.Session, len(d.now.Sessions))
	for _, s := range d.now.Sessions {
		byPID[s.PID] = s
	}
	var heads []model.Session
	for _, s := range d.now.Sessions {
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
	return crowds(heads, func(s model.Session) string { return strconv.Itoa(int(s.PID)) })
}

// holderOf names the pool and call site that hold a session, if a watched one does.
func (d database) holderOf(pid uint32) string {
	for _, q := range d.pools {
		for _, in := range q.Instances {
			for _, group := range in.Callers.Holders {
				if slices.ContainsFunc(group.Calls, func(c model.Call) bool { return c.PID == pid }) {
					return q.String() + ", " + group.Stack.Site().String()
				}
			}
		}
	}
	return ""
}
