package exporter

import (
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/frame/metrics"
	"github.com/poolwatch/poolwatch/internal/report"
)

// freshFor is how much of a new instance's past is counted. It brings minutes, which rate() would take for a burst.
const freshFor = 2 * time.Second

// viewedPool is the profile of a service's pool whose database the dashboard reads. Its instances
// are added up, so that the number of series does not grow with them.
type viewedPool struct {
	tally *metrics.ProfileTally
	// counted has the end of each instance's last profile in the tally.
	counted map[string]time.Time
	stale   bool
}

// viewPools returns the viewed pools after one more snapshot. Without
// a database's view, the dashboard knows nothing that the probe does not export.
func viewPools(snapshot report.Snapshot, before map[frame.PoolKey]viewedPool) map[frame.PoolKey]viewedPool {
	after := make(map[frame.PoolKey]viewedPool, len(before))
	for i := range snapshot.Pools {
		w := &snapshot.Pools[i]
		pool, known := before[w.PoolKey]
		if !known && w.Database == nil {
			continue
		}
		if !known {
			pool = viewedPool{tally: new(metrics.ProfileTally), counted: map[string]time.Time{}}
		}
		pool.catchUp(w, snapshot.Now)
		after[w.PoolKey] = pool
	}
	return after
}

func (v *viewedPool) catchUp(w *report.PoolWindow, now time.Time) {
	v.stale = true
	for i := range w.Instances {
		in := &w.Instances[i]
		v.stale = v.stale && in.Stale
		counted, known := v.counted[in.Instance]
		if !known {
			counted = now.Add(-freshFor)
		}
		for _, p := range frame.After(in.Profiles, counted) {
			v.tally.Add(p, in.Names)
			counted = p.End
		}
		v.counted[in.Instance] = counted
	}
	if len(v.counted) > len(w.Instances) {
		present := make(map[string]time.Time, len(w.Instances))
		for i := range w.Instances {
			name := w.Instances[i].Instance
			present[name] = v.counted[name]
		}
		v.counted = present
	}
}
