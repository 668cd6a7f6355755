package fleet

import (
	"maps"
	"net"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
)

// A process that is both a target and in Prometheus is a pair of twins: a direct instance and a relayed one.

// eachOnce returns the instances with no pool twice. Of twins the direct one is
// finer, and stands while it answers; both go by one name, so the pool has one past.
func (f *Fleet) eachOnce(now time.Time) []*instance {
	twins := f.twins()
	instances := make([]*instance, 0, len(f.instances))
	paired := make(map[*instance]bool, 2*len(twins))
	for relayed, direct := range twins {
		paired[relayed], paired[direct] = true, true
		better, worse := *direct, *relayed
		if direct.origin.Unnamed {
			better.service, better.Instance = relayed.service, relayed.Instance
		} else {
			worse.service, worse.Instance = direct.service, direct.Instance
		}
		if len(better.Labels) == 0 {
			better.Labels = relayed.Labels
		}
		if direct.stale(now) && !relayed.stale(now) {
			better, worse = worse, better
		}
		worse.pools = maps.Clone(worse.pools)
		maps.DeleteFunc(worse.pools, func(_ string, pool frame.PoolFeed) bool { return better.describes(pool) })
		instances = append(instances, &better, &worse)
	}
	for _, in := range f.instances {
		if !paired[in] {
			instances = append(instances, in)
		}
	}
	return instances
}

// Renamed returns the services that Prometheus knows by one name and a target by another, by Prometheus's.
func (f *Fleet) Renamed() map[string]string {
	f.mu.Lock()
	defer f.mu.Unlock()
	names := map[string]string{}
	for relayed, direct := range f.twins() {
		if !direct.origin.Unnamed {
			names[relayed.service] = direct.service
		}
	}
	return names
}

// describes goes by the driver, since a probe and a metrics library need not give a pool the same name.
func (in *instance) describes(pool frame.PoolFeed) bool {
	for name, own := range in.pools {
		if name == pool.Name || own.Driver == pool.Driver {
			return true
		}
	}
	return false
}

// twins returns the direct instance of each relayed one that has one.
func (f *Fleet) twins() map[*instance]*instance {
	relayed := map[mark][]*instance{}
	for _, in := range f.instances {
		if in.relayed {
			for _, m := range in.marks() {
				relayed[m] = append(relayed[m], in)
			}
		}
	}
	if len(relayed) == 0 {
		return nil
	}
	twins := map[*instance]*instance{}
	for rank := range markKinds {
		taken := map[*instance]bool{}
		for _, direct := range twins {
			taken[direct] = true
		}
		for _, in := range f.instances {
			if in.relayed || taken[in] {
				continue
			}
			for _, m := range in.marks() {
				if alike := relayed[m]; m.kind == rank && len(alike) == 1 && twins[alike[0]] == nil {
					twins[alike[0]] = in
				}
			}
		}
	}
	return twins
}

// mark is something that tells a process from all others, if only one has it.
type mark struct {
	kind    markKind
	text    string
	started int64
}

// markKind orders marks from the surest.
type markKind int

const (
	byAddress markKind = iota
	byName
	// byStart finds a process that is reached under two host names.
	byStart
	// byPoolerHost finds PgBouncer's exporter, which has a port of its own.
	byPoolerHost
	markKinds
)

func (in *instance) marks() []mark {
	marks := []mark{{kind: byName, text: in.service + "\n" + in.Instance}}
	host, _, err := net.SplitHostPort(in.origin.Address)
	if err == nil {
		marks = append(marks, mark{kind: byAddress, text: in.origin.Address})
	}
	if len(in.pools) == 0 {
		return marks
	}
	first := slices.Min(slices.Collect(maps.Keys(in.pools)))
	if !in.Started.IsZero() {
		marks = append(marks, mark{kind: byStart, text: first, started: in.Started.UnixMilli()})
	}
	if err == nil && in.pools[first].Front != nil {
		marks = append(marks, mark{kind: byPoolerHost, text: host + "\n" + first})
	}
	return marks
}
