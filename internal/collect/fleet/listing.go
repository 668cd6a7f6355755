package fleet

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

// listing is the fleet in a snapshot's order. It lasts while nothing comes or goes, so that a pool without news costs little.
type listing struct {
	instances []*instance
	pools     []listedPool
	targets   []*target
	// paired is set if some of the instances are copies, made for a pair.
	paired bool
}

// listedPool is a service's pool with its last window, and how many readings that was made from.
type listedPool struct {
	instances []*instance
	window    report.PoolWindow
	readings  uint64
}

// list also gives each target its pools.
func (f *Fleet) list(pairs map[*instance]*instance, now time.Time) *listing {
	l := &listing{instances: f.eachOnce(pairs, now), paired: len(pairs) > 0}
	slices.SortFunc(l.instances, func(a, b *instance) int {
		return cmp.Or(cmp.Compare(a.service, b.service), cmp.Compare(a.Instance, b.Instance))
	})
	byPool, byTarget := map[frame.PoolKey][]*instance{}, map[*target][]*instance{}
	for _, in := range l.instances {
		byTarget[in.target] = append(byTarget[in.target], in)
		for name := range in.pools {
			key := frame.PoolKey{Service: in.service, Pool: name}
			byPool[key] = append(byPool[key], in)
		}
	}
	l.pools = make([]listedPool, len(byPool))
	for i, key := range slices.SortedFunc(maps.Keys(byPool), comparePools) {
		l.pools[i].instances, l.pools[i].window.PoolKey = byPool[key], key
	}
	for _, name := range slices.Sorted(maps.Keys(f.targets)) {
		t := f.targets[name]
		t.Pools, t.Facts = poolsOf(byTarget[t])
		l.targets = append(l.targets, t)
	}
	return l
}

// upToDate reports whether the window would be made the same now. One with a departed instance never is, since that one's past shrinks.
func (p *listedPool) upToDate(now time.Time) bool {
	if len(p.window.Instances) != len(p.instances) || readingsOf(p.instances) != p.readings {
		return false
	}
	for i, in := range p.instances {
		if in.Behind || in.stale(now) != p.window.Instances[i].Stale {
			return false
		}
	}
	return true
}

func readingsOf(instances []*instance) (sum uint64) {
	for _, in := range instances {
		sum += in.readings
	}
	return sum
}

// poolsOf returns the instances' pools, and the facts that all of them have.
func poolsOf(instances []*instance) ([]frame.PoolKey, frame.Facts) {
	var keys []frame.PoolKey
	facts := frame.AllFacts
	for _, in := range instances {
		for name, pool := range in.pools {
			keys = append(keys, frame.PoolKey{Service: in.service, Pool: name})
			facts &= pool.Facts
		}
	}
	if len(keys) == 0 {
		return nil, 0
	}
	slices.SortFunc(keys, comparePools)
	return slices.Compact(keys), facts
}

func comparePools(a, b frame.PoolKey) int {
	return cmp.Or(cmp.Compare(a.Service, b.Service), cmp.Compare(a.Pool, b.Pool))
}
