package budget

import (
	"cmp"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

// member is a pool with what it may open.
type member struct {
	*report.PoolWindow
	claim report.Claim
	// least and most are the connections that it has around now.
	least, most int
}

// addBudgets gives the snapshot, its databases and its pools their budgets. The pools have their paths.
func addBudgets(snapshot *report.Snapshot) {
	var poolers []string
	users, clients := map[string][]*member{}, map[string][]*member{}
	for i := range snapshot.Pools {
		w := &snapshot.Pools[i]
		w.Budgets = nil
		m := &member{PoolWindow: w, claim: claimOf(w)}
		m.least, m.most = connectionsAt(w, snapshot.Now)
		switch {
		case m.claim.Instances == 0:
		case w.Pooled():
			if clients[w.Path.Pooler] == nil {
				poolers = append(poolers, w.Path.Pooler)
			}
			clients[w.Path.Pooler] = append(clients[w.Path.Pooler], m)
		case w.Database != nil:
			server := canonical(w.Database.Endpoint.Address)
			users[server] = append(users[server], m)
		}
	}
	snapshot.Budgets = nil
	// Views of one server's databases share its limits.
	views := map[string][]*report.Database{}
	for i := range snapshot.Databases {
		db := &snapshot.Databases[i]
		server := canonical(db.Endpoint.Address)
		views[server] = append(views[server], db)
	}
	for i := range snapshot.Databases {
		server := canonical(snapshot.Databases[i].Endpoint.Address)
		if views[server][0] != &snapshot.Databases[i] {
			continue
		}
		budgets := serverBudgets(views[server], users[server], snapshot.Now)
		for _, db := range views[server] {
			db.Budgets = budgets
		}
		snapshot.Budgets = append(snapshot.Budgets, budgets...)
	}
	for _, pooler := range poolers {
		if b, known := clientBudget(pooler, clients[pooler], snapshot); known {
			snapshot.Budgets = append(snapshot.Budgets, b)
		}
	}
}

// claimOf counts the instances that report, and those that the operator expects beside them.
// The sessions of one that has gone silent, if it still has any, count as another client's.
func claimOf(w *report.PoolWindow) report.Claim {
	running := w.Fresh()
	claim := report.Claim{Pool: w.PoolKey, Instances: MostInstances(len(running), w.Expected, w.Surge)}
	if len(running) == 0 {
		running = w.Instances[:1]
	}
	largest, bounded := 0, true
	for i := range running {
		size, known := running[i].Settings.Max.Get()
		largest, bounded = max(largest, size), bounded && known
		claim.Total += size
		if front := running[i].Front; front != nil {
			claim.Reserve = max(claim.Reserve, front.Reserve)
		}
	}
	claim.Total += (claim.Instances-len(running))*largest + claim.Instances*claim.Reserve
	claim.Max = frame.KnownIf(bounded, largest)
	return claim
}

// addClaims counts the members against the budget.
func addClaims(b *report.Budget, members []*member) *report.Budget {
	b.Claims = make([]report.Claim, 0, len(members))
	for _, m := range members {
		b.Claims = append(b.Claims, m.claim)
		b.Claimed += m.claim.Total
		m.Budgets = append(m.Budgets, b)
	}
	slices.SortStableFunc(b.Claims, func(x, y report.Claim) int { return cmp.Compare(y.Total, x.Total) })
	return b
}

// clientBudget is the first hop's: the pools in front of a PgBouncer share its max_client_conn, whichever of its databases they use.
func clientBudget(pooler string, clients []*member, snapshot *report.Snapshot) (*report.Budget, bool) {
	allowed, known := clients[0].Path.ClientLimit.Get()
	if !known {
		return nil, false
	}
	b := &report.Budget{Kind: report.LimitPooler, Name: pooler, Allowed: allowed}
	consoles := map[string]bool{}
	for i := range snapshot.Pools {
		if snapshot.Pools[i].Service != pooler {
			continue
		}
		for _, in := range snapshot.Pools[i].Fresh() {
			if in.Front != nil {
				b.InUse += in.Front.Clients
				consoles[in.Instance] = true
			}
		}
	}
	watched := mostNow(clients)
	// Whoever reads its console is a client too.
	b.Others = max(0, b.InUse-watched) + len(consoles)
	b.InUse += len(consoles)
	if len(consoles) == 0 {
		// The pooler does not report, so only its watched clients are known.
		b.InUse = watched
	}
	return addClaims(b, clients), true
}

func mostNow(members []*member) (total int) {
	for _, m := range members {
		total += m.most
	}
	return total
}

func mostAt(members []*member, at time.Time) (total int) {
	for _, m := range members {
		_, most := connectionsAt(m.PoolWindow, at)
		total += most
	}
	return total
}

// connectionsAt is the fewest and the most connections that a pool had around a moment.
func connectionsAt(w *report.PoolWindow, at time.Time) (least, most int) {
	for i := range w.Instances {
		in := &w.Instances[i]
		around := max(time.Second, 2*in.Resolution)
		frames := frame.Between(in.Frames, at.Add(-2*around), at.Add(around))
		if len(frames) == 0 {
			continue
		}
		low, high := frames[0].Total.Min, int32(0)
		for j := range frames {
			low, high = min(low, frames[j].Total.Min), max(high, frames[j].Total.Max+frames[j].Opening.Max)
		}
		least += int(low)
		most += int(high)
	}
	return least, most
}
