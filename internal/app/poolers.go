package app

import (
	"cmp"
	"slices"

	"github.com/poolwatch/poolwatch/internal/model"
)

// linkPoolers gives each pool the PgBouncer pool that it connects through, and that one's server.
func linkPoolers(snapshot *model.Snapshot, settings *Settings) {
	var poolers []*model.PoolWindow
	for i := range snapshot.Pools {
		if pool := &snapshot.Pools[i]; pool.Instances[0].Front != nil {
			poolers = append(poolers, pool)
		}
	}
	if len(poolers) == 0 {
		return
	}
	for i := range snapshot.Pools {
		pool := &snapshot.Pools[i]
		if pool.Instances[0].Front != nil {
			continue
		}
		own := settings.forPool(pool.PoolKey)
		if own.Pooler == "" {
			pool.Pooler = poolerOf(pool, poolers)
		} else {
			pool.Pooler = sole(poolers, func(p *model.PoolWindow) bool { return isCalled(p, own.Pooler) })
		}
		if pool.Pooler != nil && own.Database == "" {
			pool.Database = cmp.Or(pool.Pooler.Database, pool.Database)
		}
	}
}

func isCalled(pooler *model.PoolWindow, name string) bool {
	return name == pooler.Pool || name == pooler.Service+"/"+pooler.Pool
}

// poolerOf returns the pooler at the pool's address or else, since proxies and
// name servers hide addresses, the only one that fits what is known of the pool.
func poolerOf(pool *model.PoolWindow, poolers []*model.PoolWindow) *model.PoolWindow {
	to := pool.Instances[0].Endpoint
	if pool.Database != nil {
		to.Kind = cmp.Or(to.Kind, pool.Database.Endpoint.Kind)
	}
	if cmp.Or(to.Kind, model.ServerPostgres) != model.ServerPostgres {
		return nil
	}
	fits := func(p *model.PoolWindow) bool {
		front := p.Instances[0].Front
		return cmp.Or(to.Database, front.Database) == front.Database && cmp.Or(to.Role, front.Role) == front.Role
	}
	if to.Address == "" {
		return sole(poolers, fits)
	}
	listensThere := func(in model.InstanceWindow) bool { return in.Front != nil && in.Front.Address == to.Address }
	if found := sole(poolers, func(p *model.PoolWindow) bool { return fits(p) && slices.ContainsFunc(p.Instances, listensThere) }); found != nil {
		return found
	}
	direct := pool.Database != nil && pool.Database.Endpoint.Address == to.Address ||
		slices.ContainsFunc(poolers, func(p *model.PoolWindow) bool { return p.Instances[0].Endpoint.Address == to.Address })
	if direct {
		return nil
	}
	return sole(poolers, fits)
}

// sole returns the pooler that matches, unless none or several do.
func sole(poolers []*model.PoolWindow, matches func(*model.PoolWindow) bool) *model.PoolWindow {
	i := slices.IndexFunc(poolers, matches)
	if i < 0 || slices.ContainsFunc(poolers[i+1:], matches) {
		return nil
	}
	return poolers[i]
}
