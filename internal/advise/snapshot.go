package advise

import (
	"fmt"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/model"
)

// This file reads subjects out of a snapshot.

func findingsOn(key model.PoolKey, all []model.Finding) (findings []model.Finding) {
	for i := range all {
		if all[i].PoolKey == key {
			findings = append(findings, all[i])
		}
	}
	return findings
}

func subjectOf(w *model.PoolWindow, sales []model.SaleWindow, findings []model.Finding, load Load, limits []Limit, given Given) Subject {
	fresh := w.Fresh()
	// During a rollout the newest instance has the settings that the rest will get.
	in := slices.MaxFunc(fresh, func(a, b model.InstanceWindow) int { return a.Started.Compare(b.Started) })
	s := Subject{
		PoolKey: w.PoolKey, Driver: in.Driver, Settings: in.Settings, Probed: in.Facts.Has(model.FactHolders),
		Instances: len(fresh), WaitBudget: w.WaitBudget, Permits: permitsOf(&in), Limits: limits, Load: load, Given: given,
	}
	if len(in.Gates) > 0 {
		s.GateWait = in.Gates[0].MaxWait
	}
	if sale, sells := saleOn(w.PoolKey, sales); sells {
		capacity := sale.Instances[0].QueueCapacity
		s.QueueCapacity = model.KnownIf(capacity > 0, capacity)
	}
	if w.Database != nil && w.Pooler == nil {
		s.Database, s.ServerIdle = w.Database.Name(), w.Database.Timeouts.IdleSession
	}
	if i := slices.IndexFunc(findings, func(f model.Finding) bool { return f.Active() && distorts(f.Cause) }); i >= 0 {
		s.Distortion = findings[i].Cause
	}
	return s
}

func saleOn(pool model.PoolKey, sales []model.SaleWindow) (model.SaleWindow, bool) {
	for _, sale := range sales {
		if sale.Service == pool.Service && len(sale.Instances) > 0 && sale.Instances[0].Pool == pool.Pool {
			return sale, true
		}
	}
	return model.SaleWindow{}, false
}

func measureWithSale(w *model.PoolWindow, findings []model.Finding, sales []model.SaleWindow) Load {
	load := Measure(w, findings)
	if sale, sells := saleOn(w.PoolKey, sales); sells {
		load.Queue = measureQueue(sale)
	}
	return load
}

// limitsOf returns the limits that each pool is under. A pool behind a pooler has no session of its own.
func limitsOf(snapshot model.Snapshot) map[model.PoolKey][]Limit {
	users := map[*model.Database][]*model.PoolWindow{}
	for i := range snapshot.Pools {
		if w := &snapshot.Pools[i]; w.Database != nil && w.Database.Limits.MaxConnections > 0 && w.Pooler == nil {
			users[w.Database] = append(users[w.Database], w)
		}
	}
	limits := map[model.PoolKey][]Limit{}
	for db, pools := range users {
		// The monitor has a session too.
		server := Limit{Name: "the server at " + db.Endpoint.Address, Sessions: db.Limits.MaxConnections - db.Limits.Reserved, Unwatched: 1 + unwatched(db, pools)}
		for _, w := range pools {
			limits[w.PoolKey] = append(limits[w.PoolKey], server)
		}
		for _, named := range db.Limits.Named {
			under := slices.DeleteFunc(slices.Clone(pools), func(w *model.PoolWindow) bool { return !named.Covers(w.Instances[0].Endpoint) })
			limit := Limit{Name: sayLimit(named, db), Sessions: named.Limit}
			limit.Unwatched = min(server.Unwatched-1, max(0, named.Sessions-connectionsAt(under, snapshot.Now)))
			for _, w := range under {
				limits[w.PoolKey] = append(limits[w.PoolKey], limit)
			}
		}
	}
	addClientLimits(limits, snapshot.Pools)
	return limits
}

// addClientLimits adds the first hop's budget: the pools in front of a PgBouncer
// share its max_client_conn, whichever of its databases they use.
func addClientLimits(limits map[model.PoolKey][]Limit, pools []model.PoolWindow) {
	clients, watched := map[string]int{}, map[string]int{}
	for i := range pools {
		w := &pools[i]
		for _, in := range w.Fresh() {
			if in.Front != nil {
				clients[w.Service] += in.Front.Clients
			}
		}
		if w.Pooler != nil {
			watched[w.Pooler.Service] += connectionsAt([]*model.PoolWindow{w}, w.Now)
		}
	}
	for i := range pools {
		pooler := pools[i].Pooler
		if pooler == nil {
			continue
		}
		limit := Limit{Name: "max_client_conn of " + pooler.Service, Unwatched: max(0, clients[pooler.Service]-watched[pooler.Service])}
		for _, in := range pooler.Fresh() {
			if in.Front != nil {
				// Whoever reads its console is a client too.
				limit.Sessions, limit.Unwatched = limit.Sessions+in.Front.ClientLimit.Or(0), limit.Unwatched+1
			}
		}
		if limit.Sessions > 0 {
			limits[pools[i].PoolKey] = append(limits[pools[i].PoolKey], limit)
		}
	}
}

func sayLimit(named model.NamedLimit, db *model.Database) string {
	if named.Role != "" {
		return fmt.Sprintf("role %s at %s", named.Role, db.Endpoint.Address)
	}
	return fmt.Sprintf("database %s at %s", named.Database, db.Endpoint.Address)
}

// unwatched is the sessions that no watched pool accounts for. It is the median
// of a few looks, since a session outlives a cancelled query for a moment.
func unwatched(db *model.Database, pools []*model.PoolWindow) int {
	const looks = 5
	var others []int
	for i := len(db.Samples) - 1; i >= 0 && len(others) < looks; i -= 1 + len(db.Samples)/(2*looks) {
		others = append(others, max(0, int(db.Samples[i].Counts.Sum())-connectionsAt(pools, db.Samples[i].End)))
	}
	if len(others) == 0 {
		return 0
	}
	slices.Sort(others)
	return others[len(others)/2]
}

// connectionsAt is the most connections that the pools had around a moment.
func connectionsAt(pools []*model.PoolWindow, at time.Time) (total int) {
	for _, w := range pools {
		for i := range w.Instances {
			in := &w.Instances[i]
			around := max(time.Second, 2*in.Resolution)
			var most int32
			for _, f := range model.Between(in.Frames, at.Add(-2*around), at.Add(around)) {
				most = max(most, f.Total.Max+f.Opening.Max)
			}
			total += int(most)
		}
	}
	return total
}
