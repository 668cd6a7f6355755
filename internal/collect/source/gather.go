package source

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	prom "github.com/prometheus/common/model"

	"github.com/poolwatch/poolwatch/internal/driver"
	"github.com/poolwatch/poolwatch/internal/frame"
)

// nameLabels are the labels that name a pool, best first. Prometheus
// makes "pool" into "exported_pool" where the target has a label of that name too.
var nameLabels = []prom.LabelName{"exported_pool", "pool", "pool_name", "db_client_connection_pool_name", "db_name", "name", "database", "db"}

// largestValue is where a float stops counting in ones; NaN, infinities and nonsense lie beyond.
const largestValue = 1 << 62

// recognised is a sample with what it means.
type recognised struct {
	sample
	meaning meaning
}

// poolID tells one family's pools apart, as far as their names do.
type poolID struct {
	family       *driver.Family
	prefix, name string
}

// gather sorts one process's samples into pools, each once, in order of name.
func gather(samples []sample) []*figures {
	groups := map[poolID][]recognised{}
	var pooler []recognised
	for _, s := range samples {
		found, prefix := recognise(s.name)
		for _, m := range found {
			otherState := m.State != "" && m.State != string(firstLabel(s.labels, "state", "db_client_connection_state"))
			switch {
			case otherState, !(math.Abs(s.value) < largestValue):
			case m.family.Driver.Pooler:
				pooler = append(pooler, recognised{s, m})
			default:
				id := poolID{m.family, prefix, cmp.Or(string(firstLabel(s.labels, nameLabels...)), prefix, "default")}
				groups[id] = append(groups[id], recognised{s, m})
			}
		}
	}
	pools := append(distinctPools(groups), gatherPooler(pooler)...)
	slices.SortFunc(pools, func(a, b *figures) int { return cmp.Compare(a.name, b.name) })
	return pools
}

func firstLabel(labels prom.LabelSet, names ...prom.LabelName) prom.LabelValue {
	for _, name := range names {
		if value := labels[name]; value != "" {
			return value
		}
	}
	return ""
}

// distinctPools makes pools of the groups, and drops those that a better family has already described.
func distinctPools(groups map[poolID][]recognised) []*figures {
	ids := slices.SortedFunc(maps.Keys(groups), func(a, b poolID) int {
		return cmp.Or(slices.Index(families, a.family)-slices.Index(families, b.family), cmp.Compare(a.prefix, b.prefix), cmp.Compare(a.name, b.name))
	})
	var pools []*figures
	named := map[string]*driver.Family{}
	// A family that repeats gives a pool another name, so only its maximum gives it away.
	unmatched := map[int32]int{}
	for _, id := range ids {
		for _, pool := range split(id, groups[id]) {
			switch other, taken := named[pool.name]; {
			case !pool.has(driver.Active) && !pool.has(driver.Idle), taken && other != id.family:
				continue
			case id.family.Repeats && unmatched[pool.gauge(driver.Max)] > 0:
				unmatched[pool.gauge(driver.Max)]--
				continue
			case taken:
				pool.name = id.prefix + "/" + pool.name
			}
			if !id.family.Repeats {
				unmatched[pool.gauge(driver.Max)]++
			}
			named[pool.name] = id.family
			pools = append(pools, pool)
		}
	}
	return pools
}

// split makes a pool of a group: one, unless further labels tell several apart.
func split(id poolID, group []recognised) []*figures {
	differing := differingLabels(group)
	byName := map[string]*figures{}
	for _, m := range group {
		parts := []string{id.name}
		for _, label := range differing {
			parts = append(parts, string(m.labels[label]))
		}
		name := strings.Join(parts, "/")
		pool := byName[name]
		if pool == nil {
			pool = &figures{name: name, family: id.family, endpoint: frame.Endpoint{Kind: id.family.Driver.Server}}
			byName[name] = pool
		}
		pool.take(m)
	}
	pools := slices.SortedFunc(maps.Values(byName), func(a, b *figures) int { return cmp.Compare(a.name, b.name) })
	for _, pool := range pools {
		pool.complete()
	}
	return pools
}

// differingLabels returns the labels that differ among the group's counts of held connections.
func differingLabels(group []recognised) []prom.LabelName {
	var first prom.LabelSet
	differing := map[prom.LabelName]bool{}
	for _, m := range group {
		if m.meaning.Figure != driver.Active {
			continue
		}
		if first == nil {
			first = m.labels
		}
		for name, value := range m.labels {
			if first[name] != value {
				differing[name] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(differing))
}

func (f *figures) take(m recognised) {
	// A negative maximum means none, as 0 does.
	value := max(0, m.value)
	if fig := m.meaning.Figure; fig < driver.FirstBucket {
		f.add(fig, value*m.meaning.Unit)
	} else if bound, err := strconv.ParseFloat(string(m.labels[prom.BucketLabel]), 64); err == nil && bound >= 0 {
		f.addBucket(fig, bound*m.meaning.Unit, value)
	}
	switch strings.ToLower(string(firstLabel(m.labels, "db_system", "db_system_name"))) {
	case "postgresql":
		f.endpoint.Kind = frame.ServerPostgres
	case "mysql", "mariadb":
		f.endpoint.Kind = frame.ServerMySQL
	case "redis":
		f.endpoint.Kind = frame.ServerRedis
	}
}
