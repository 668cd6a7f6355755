package exporter

import (
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/frame/metrics"
	"github.com/poolwatch/poolwatch/internal/report"
)

type relayKey struct {
	process metrics.Process
	pool    string
}

// relay is a pool that the dashboard exports on its behalf.
type relay struct {
	tally *metrics.PoolTally
	// counted is the end of the last frame in the tally.
	counted time.Time
	status  frame.PoolStatus
	stale   bool
}

// relayPools returns the relays after one more snapshot. A pool with a feed
// exports itself, and is left out so that scraping both counts it once.
func relayPools(snapshot report.Snapshot, before map[relayKey]relay) map[relayKey]relay {
	hasFeed := make(map[string]bool, len(snapshot.Targets))
	for _, t := range snapshot.Targets {
		hasFeed[t.Name] = t.Kind == report.TargetFeed
	}
	after := make(map[relayKey]relay, len(before))
	for _, w := range snapshot.Pools {
		for n := range w.Instances {
			in := &w.Instances[n]
			if hasFeed[in.Target] {
				continue
			}
			key := relayKey{metrics.Process{Service: w.Service, Instance: in.Instance}, w.Pool}
			r, ok := before[key]
			if !ok {
				r.tally = new(metrics.PoolTally)
			}
			r.catchUp(in)
			after[key] = r
		}
	}
	return after
}

func (r *relay) catchUp(in *report.InstanceWindow) {
	r.status, r.stale = in.PoolStatus, in.Stale
	for _, f := range frame.After(in.Frames, r.counted) {
		r.tally.Add(f)
		r.counted = f.End
	}
}
