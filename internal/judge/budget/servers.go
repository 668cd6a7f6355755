package budget

import (
	"cmp"
	"slices"
	"strings"

	"github.com/poolwatch/poolwatch/internal/driver"
	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

// linkServers gives each pool the view of its server.
func linkServers(snapshot *report.Snapshot) {
	targets := make(map[string]bool, len(snapshot.Targets))
	for _, t := range snapshot.Targets {
		targets[t.Name] = true
	}
	// A pool whose targets were taken away, as a drill's are, may have taken its server's view with it.
	watched := func(in report.InstanceWindow) bool { return !in.Stale || targets[in.Target] }
	for i := range snapshot.Pools {
		w := &snapshot.Pools[i]
		if w.Given.Database != "" {
			w.Database = viewOf(frame.Endpoint{}, snapshot.Databases, func(db *report.Database) bool { return db.Alias == w.Given.Database })
			continue
		}
		to := statusOf(w).Endpoint
		if d := driver.Of(w.Driver()); !d.UsesDatabase() {
			to.Kind = d.Server
		}
		w.Database = viewOf(to, snapshot.Databases, func(db *report.Database) bool { return sameAddress(db.Endpoint.Address, to.Address) })
		if w.Database == nil && slices.ContainsFunc(w.Instances, watched) {
			// Proxies and name servers hide addresses, so the only server of its kind is taken to be the pool's.
			w.Database = viewOf(to, snapshot.Databases, func(db *report.Database) bool { return cmp.Or(to.Kind, db.Endpoint.Kind) == db.Endpoint.Kind })
		}
	}
}

// viewOf returns a view of the one server that fits, or nil. Of several, it prefers that of the pool's own database.
func viewOf(to frame.Endpoint, views []report.Database, fits func(*report.Database) bool) (found *report.Database) {
	for i := range views {
		switch db := &views[i]; {
		case !fits(db):
		case found != nil && !sameAddress(found.Endpoint.Address, db.Endpoint.Address):
			return nil
		case found == nil || db.Endpoint.Database == to.Database:
			found = db
		}
	}
	return found
}

// unlinkElsewhere takes a server from the pools that name another address, if some pool names this one.
// A service's files often list a replica, or an unrelated server, beside the one that is checked.
func unlinkElsewhere(snapshot *report.Snapshot) {
	isThere := func(w *report.PoolWindow) bool {
		return w.Database != nil && sameAddress(w.Database.Endpoint.Address, statusOf(w).Endpoint.Address)
	}
	named := map[*report.Database]bool{}
	for i := range snapshot.Pools {
		if w := &snapshot.Pools[i]; isThere(w) && !w.Pooled() {
			named[w.Database] = true
		}
	}
	for i := range snapshot.Pools {
		if w := &snapshot.Pools[i]; named[w.Database] && !w.Pooled() && statusOf(w).Endpoint.Address != "" && !isThere(w) {
			w.Database = nil
		}
	}
}

func sameAddress(a, b string) bool { return a != "" && canonical(a) == canonical(b) }

// canonical spells a host:port in one way, with one name for the loopback.
func canonical(address string) string {
	address = strings.ToLower(address)
	for _, loopback := range []string{"localhost:", "[::1]:"} {
		if port, found := strings.CutPrefix(address, loopback); found {
			return "127.0.0.1:" + port
		}
	}
	return address
}
