package preflight

import (
	"cmp"
	"slices"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/judge/budget"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

// anyDatabase is the row of a pgbouncer.ini that serves the databases without one of their own.
const anyDatabase = "*"

// checkAsFleet holds the files' pools against their servers and poolers, as if they were running.
func checkAsFleet(pools []*pool, given Given, general *pool) []*report.Budget {
	fleet := fleetOf(pools, given)
	budget.OfFiles(&fleet)
	splitPoolers(&fleet, pools)
	budget.OfFiles(&fleet)

	byKey, unlimited := map[frame.PoolKey]*pool{}, false
	for i, p := range pools {
		w := &fleet.Pools[i]
		byKey[w.PoolKey] = p
		p.checkServerTimeout(w)
		unlimited = unlimited || p.front == nil && len(w.Budgets) == 0
	}
	checkBudgets(fleet.Budgets, byKey, general)
	if given.Database != nil {
		checkHiddenLimits(given.Database, general)
	} else if given.Instances > 0 && unlimited {
		general.warning(ruleUnknown, report.SettingMax).says("The connections of %s were held against no limit.", words.Count(given.Instances, "instance")).
			fix("Give --database, or name the pgbouncer.ini too.")
	}
	return fleet.Budgets
}

// fleetOf has a window for each pool, in their order.
func fleetOf(pools []*pool, given Given) (fleet report.Snapshot) {
	if given.Database != nil {
		sample, _ := given.Database.Latest()
		fleet.Now, fleet.Databases = sample.End, []report.Database{*given.Database}
	}
	withServices := slices.ContainsFunc(pools, func(p *pool) bool { return p.front == nil })
	taken := map[frame.PoolKey]int{}
	for _, p := range pools {
		in := report.InstanceWindow{}
		in.Driver, in.Settings, in.Endpoint = p.Driver, p.Settings, p.Endpoint
		w := report.PoolWindow{PoolKey: frame.PoolKey{Service: p.String(), Pool: p.Name}, Expected: max(1, given.Instances), Surge: given.Surge}
		if p.front != nil {
			front := *p.front
			if front.Database == anyDatabase {
				front.Database, in.Endpoint.Database = "", ""
			}
			w.Service, in.Front = cmp.Or(p.File, "PgBouncer"), &front
		}
		if p.front != nil && withServices {
			// The instances that are given are the services'.
			w.Expected, w.Surge = 1, 0
		}
		taken[w.PoolKey]++
		if n := taken[w.PoolKey]; n > 1 {
			w.Pool += " " + words.Number(n)
		}
		w.Instances = []report.InstanceWindow{in}
		fleet.Pools = append(fleet.Pools, w)
	}
	return fleet
}

// splitPoolers gives a row of a pgbouncer.ini a pool for each login that its clients
// have, as PgBouncer does. The further ones go at the end, under the row's key.
func splitPoolers(fleet *report.Snapshot, pools []*pool) {
	logins := map[*report.PoolWindow][]report.Login{}
	for i := range fleet.Pools {
		if w := &fleet.Pools[i]; w.Pooler != nil && !slices.Contains(logins[w.Pooler], w.Path.Login) {
			logins[w.Pooler] = append(logins[w.Pooler], w.Path.Login)
		}
	}
	var further []report.PoolWindow
	for i, p := range pools {
		row := &fleet.Pools[i]
		if split := poolsOfRow(*row, logins[row], p.databaseLimit); len(split) > 0 {
			*row, further = split[0], append(further, split[1:]...)
		}
	}
	fleet.Pools = append(fleet.Pools, further...)
}

// poolsOfRow keeps the pools of each database within databaseLimit together, unless that is 0.
func poolsOfRow(row report.PoolWindow, logins []report.Login, databaseLimit int) (split []report.PoolWindow) {
	opened := map[string]int{}
	for _, login := range logins {
		told := func(other report.Login) bool { return other.Database == login.Database && other.Role != "" }
		if login.Role == "" && slices.ContainsFunc(logins, told) {
			continue
		}
		in := row.Instances[0]
		front := *in.Front
		if in.Endpoint.Role == "" {
			front.Role = login.Role
		}
		front.Database = cmp.Or(front.Database, login.Database)
		in.Front, in.Endpoint.Role, in.Endpoint.Database = &front, login.Role, login.Database
		if size, left := in.Settings.Max.Or(0)+front.Reserve, databaseLimit-opened[login.Database]; databaseLimit > 0 && size > left {
			in.Settings.Max, front.Reserve = frame.Known(left), 0
		}
		opened[login.Database] += in.Settings.Max.Or(0) + front.Reserve
		w := row
		w.Instances = []report.InstanceWindow{in}
		split = append(split, w)
	}
	return split
}
