package fleet

import (
	"fmt"
	"time"

	"github.com/poolwatch/poolwatch/internal/report"
)

const (
	// silentIntervals is how many readings a target may miss before it is down.
	silentIntervals = 3
	// shortestInterval keeps a feed, which is read several times a second, from
	// being called down over one hiccup.
	shortestInterval = time.Second
	// discoveryLag is how long a list of targets may take to hear of a start or a stop.
	discoveryLag = 2 * time.Minute
)

var errTooManyPools = fmt.Errorf("the dashboard follows %d pools, which is its limit; split the targets between dashboards", MaxPools)

type target struct {
	report.Target
	instances  map[instanceKey]bool
	discovered bool
}

// silent reports whether too long has passed since last, for news that comes once in each interval.
func silent(last, now time.Time, interval time.Duration) bool {
	return now.Sub(last) > silentIntervals*max(interval, shortestInterval)
}

func (f *Fleet) down(t *target, now time.Time) bool {
	last := t.LastSeen
	if last.IsZero() {
		last = t.Added
	}
	if !silent(last, now, t.Interval) {
		return false
	}
	if !t.discovered || now.Sub(last) > discoveryLag {
		return true
	}
	for key := range t.instances {
		if in, ok := f.instances[key]; ok && f.leftUnderStrain(in) {
			return true
		}
	}
	return false
}
