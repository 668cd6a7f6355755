package budget

import (
	"cmp"
	"slices"
	"strings"

	"github.com/poolwatch/poolwatch/internal/driver"
	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

// guessing says which pools may be taken for a pooler's clients by their login alone.
type guessing bool

const (
	// A running pooler is read at an address that its clients need not use.
	guessAlways guessing = true
	// Its file gives the port that they do use.
	guessWithoutAddress guessing = false
)

// IsCalled reports whether the settings mean a pooler's pool by name.
func IsCalled(pooler *report.PoolWindow, name string) bool {
	return name == pooler.Pool || name == pooler.Service+"/"+pooler.Pool
}

// linkPoolers gives each pool its path and, behind a pooler, that one's server.
func linkPoolers(snapshot *report.Snapshot, guess guessing) {
	var poolers []*report.PoolWindow
	for i := range snapshot.Pools {
		w := &snapshot.Pools[i]
		w.Pooler, w.Path = nil, report.Path{Login: loginOf(w), Direct: true}
		if statusOf(w).Front != nil {
			poolers = append(poolers, w)
		}
	}
	if len(poolers) == 0 {
		return
	}
	type client struct {
		to     frame.Endpoint
		server *report.Database
		pooler string
	}
	limits := clientLimits(poolers)
	routes := map[client][]*report.PoolWindow{}
	for i := range snapshot.Pools {
		w := &snapshot.Pools[i]
		if statusOf(w).Front != nil || !driver.Of(w.Driver()).UsesDatabase() {
			continue
		}
		// A fleet has far fewer ways to connect than pools.
		c := client{statusOf(w).Endpoint, w.Database, w.Given.Pooler}
		through, found := routes[c]
		if !found {
			through = poolersFor(c.to, c.server, c.pooler, poolers, guess)
			routes[c] = through
		}
		if len(through) > 0 {
			putBehind(w, through)
			w.Path.ClientLimit = limits[w.Path.Pooler]
		}
	}
}

// putBehind links a pool to the pools of one pooler that it may be using.
func putBehind(w *report.PoolWindow, through []*report.PoolWindow) {
	first := through[0]
	if w.Given.Database == "" && !slices.ContainsFunc(through, func(p *report.PoolWindow) bool { return p.Database != first.Database }) {
		w.Database = cmp.Or(first.Database, w.Database)
	}
	w.Path = report.Path{Pooler: first.Service, Login: loginOf(w)}
	if len(through) == 1 && serves(first, statusOf(w).Endpoint) {
		w.Pooler = first
		onward := statusOf(first).Endpoint
		w.Path.Login = report.Login{Role: cmp.Or(onward.Role, w.Path.Role), Database: cmp.Or(onward.Database, w.Path.Database)}
	}
}

// poolersFor returns the pools of one pooler that a client may be using; none if it connects directly.
func poolersFor(to frame.Endpoint, server *report.Database, name string, poolers []*report.PoolWindow, guess guessing) []*report.PoolWindow {
	if name != "" {
		return ofOneService(where(poolers, func(p *report.PoolWindow) bool { return name != NoPooler && IsCalled(p, name) }))
	}
	if server != nil {
		to.Kind = cmp.Or(to.Kind, server.Endpoint.Kind)
	}
	if cmp.Or(to.Kind, frame.ServerPostgres) != frame.ServerPostgres {
		return nil
	}
	fits := func(p *report.PoolWindow) bool { return serves(p, to) }
	if there := where(poolers, func(p *report.PoolWindow) bool { return listensAt(p, to.Address) }); len(there) > 0 {
		// PgBouncer lists a pool only once it has been used.
		there = preferring(there, fits)
		there = preferring(there, func(p *report.PoolWindow) bool { return fits(p) && statusOf(p).Front.Database == to.Database })
		return where(there, func(p *report.PoolWindow) bool { return p.Service == there[0].Service })
	}
	direct := server != nil && sameAddress(server.Endpoint.Address, to.Address) ||
		slices.ContainsFunc(poolers, func(p *report.PoolWindow) bool { return sameAddress(statusOf(p).Endpoint.Address, to.Address) })
	if direct || to.Address != "" && guess == guessWithoutAddress {
		return nil
	}
	return ofOneService(where(poolers, func(p *report.PoolWindow) bool { return fits(p) && (p.Database != nil || !isSilent(p)) }))
}

func isSilent(w *report.PoolWindow) bool {
	return !slices.ContainsFunc(w.Instances, func(in report.InstanceWindow) bool { return !in.Stale })
}

// serves reports whether nothing that is known of a client's login rules the pooler's pool out.
func serves(pooler *report.PoolWindow, to frame.Endpoint) bool {
	front := statusOf(pooler).Front
	agree := func(a, b string) bool { return a == "" || b == "" || a == b }
	return agree(to.Database, front.Database) && agree(to.Role, front.Role)
}

// listensAt takes a bare ":port" for that port on any host.
func listensAt(pooler *report.PoolWindow, address string) bool {
	return slices.ContainsFunc(pooler.Instances, func(in report.InstanceWindow) bool {
		if in.Front == nil {
			return false
		}
		return sameAddress(in.Front.Address, address) || strings.HasPrefix(in.Front.Address, ":") && strings.HasSuffix(address, in.Front.Address)
	})
}

func where(pools []*report.PoolWindow, keep func(*report.PoolWindow) bool) []*report.PoolWindow {
	return slices.DeleteFunc(slices.Clone(pools), func(w *report.PoolWindow) bool { return !keep(w) })
}

// preferring narrows the pools down, unless that would leave none.
func preferring(pools []*report.PoolWindow, better func(*report.PoolWindow) bool) []*report.PoolWindow {
	if kept := where(pools, better); len(kept) > 0 {
		return kept
	}
	return pools
}

func ofOneService(pools []*report.PoolWindow) []*report.PoolWindow {
	if slices.ContainsFunc(pools, func(w *report.PoolWindow) bool { return w.Service != pools[0].Service }) {
		return nil
	}
	return pools
}

// clientLimits returns, by service, the clients that a pooler's instances admit together. Each pool repeats its instance's limit.
func clientLimits(poolers []*report.PoolWindow) map[string]frame.Maybe[int] {
	type process struct{ service, instance string }
	counted, limits := map[process]bool{}, map[string]frame.Maybe[int]{}
	for _, w := range poolers {
		silent := isSilent(w)
		for i := range w.Instances {
			in := &w.Instances[i]
			p := process{w.Service, in.Instance}
			tellsLimit := in.Front != nil && in.Front.ClientLimit.IsKnown()
			if tellsLimit && (silent || !in.Stale) && !counted[p] {
				counted[p] = true
				limits[w.Service] = frame.Known(limits[w.Service].Or(0) + in.Front.ClientLimit.Or(0))
			}
		}
	}
	return limits
}
