package preflight

import (
	"cmp"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/driver"
	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/judge/budget"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

// Deployment is what settings files do not say of where their pools run.
type Deployment struct {
	// Instances is how many of each service run, and Surge the share on top during a rollout.
	Instances  int
	Surge      float64
	IdleCutoff time.Duration
	Database   *report.Database
}

// Files holds the pools of some files against their servers and poolers, as if they were running.
// It adds to their problems, and to those of no one pool that were found in reading.
func Files(pools []*driver.Pool, found []report.Problem, given Deployment) report.Checkup {
	general := &driver.Pool{Problems: found}
	fleet := fleetOf(pools, given)
	budget.OfFiles(&fleet)
	splitPoolers(&fleet, pools)
	budget.OfFiles(&fleet)

	byKey := map[frame.PoolKey]*driver.Pool{}
	var unlimited bool
	for i, p := range pools {
		w := &fleet.Pools[i]
		byKey[w.PoolKey] = p
		checkMinIdle(p)
		checkIdleCutoff(p, given.IdleCutoff)
		checkServerTimeout(p, w)
		unlimited = unlimited || p.Front == nil && len(w.Budgets) == 0
	}
	for _, b := range fleet.Budgets {
		b.Others = 0 // Only in a running fleet can the pools' own sessions be told from the rest.
	}
	checkBudgets(fleet.Budgets, byKey, general)
	if given.Database != nil {
		checkHiddenLimits(given.Database, general)
	} else if given.Instances > 0 && unlimited {
		general.Warning(driver.RuleUnknown, report.SettingMax).Says("The connections of %s were held against no limit.", words.Count(given.Instances, "instance")).
			Fix("Give --database, or name the pgbouncer.ini too.")
	}
	return checkupOf(pools, fleet.Budgets, general)
}

// fleetOf has a window for each pool, in their order.
func fleetOf(pools []*driver.Pool, given Deployment) (fleet report.Snapshot) {
	if given.Database != nil {
		sample, _ := given.Database.Latest()
		fleet = report.Snapshot{Now: sample.End, Databases: []report.Database{*given.Database}}
	}
	withServices := slices.ContainsFunc(pools, func(p *driver.Pool) bool { return p.Front == nil })
	taken := map[frame.PoolKey]int{}
	for _, p := range pools {
		var in report.InstanceWindow
		in.PoolStatus = frame.PoolStatus{Driver: p.Driver, Settings: p.Settings, Endpoint: p.Endpoint}
		w := report.PoolWindow{PoolKey: frame.PoolKey{Service: p.String(), Pool: p.Name}, Expected: max(1, given.Instances), Surge: given.Surge}
		if p.Front != nil {
			front := *p.Front
			if front.Database == driver.AnyDatabase {
				front.Database, in.Endpoint.Database = "", ""
			}
			w.Service = cmp.Or(p.File, driver.Of(p.Driver).Title)
			in.Front = &front
		}
		if p.Front != nil && withServices {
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
func splitPoolers(fleet *report.Snapshot, pools []*driver.Pool) {
	logins := map[*report.PoolWindow][]report.Login{}
	for i := range fleet.Pools {
		if w := &fleet.Pools[i]; w.Pooler != nil && !slices.Contains(logins[w.Pooler], w.Path.Login) {
			logins[w.Pooler] = append(logins[w.Pooler], w.Path.Login)
		}
	}
	var further []report.PoolWindow
	for i, p := range pools {
		row := &fleet.Pools[i]
		if split := poolsOfRow(*row, logins[row], p.DatabaseLimit); len(split) > 0 {
			*row = split[0]
			further = append(further, split[1:]...)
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
		in.Front = &front
		in.Endpoint.Role, in.Endpoint.Database = login.Role, login.Database
		if left := databaseLimit - opened[login.Database]; databaseLimit > 0 && in.Settings.Max.Or(0)+front.Reserve > left {
			in.Settings.Max, front.Reserve = frame.Known(left), 0
		}
		opened[login.Database] += in.Settings.Max.Or(0) + front.Reserve
		w := row
		w.Instances = []report.InstanceWindow{in}
		split = append(split, w)
	}
	return split
}
