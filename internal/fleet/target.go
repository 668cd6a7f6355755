package fleet

import (
	"fmt"
	"time"

	"github.com/poolwatch/poolwatch/internal/model"
)

const (
	// silentIntervals is how many readings a target may miss before it is down.
	silentIntervals = 3
	// shortestInterval keeps a feed, which is read four times a second, from
	// being called down over one hiccup.
	shortestInterval = time.Second
)

var errTooManyPools = fmt.Errorf("the dashboard follows %d pools, which is its limit; split the targets between dashboards", MaxPools)

type target struct {
	model.Target
	instances map[instanceKey]bool
}

// silent reports whether too long has passed since last.
func (t *target) silent(last, now time.Time) bool {
	return now.Sub(last) > silentIntervals*max(t.Interval, shortestInterval)
}

func (t *target) down(now time.Time) bool {
	if t.LastSeen.IsZero() {
		return t.silent(t.Added, now)
	}
	return t.silent(t.LastSeen, now)
}
