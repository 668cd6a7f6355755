package server

import (
	"cmp"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/collect/source"
	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

// completingSink fills in what a target's pools do not tell, from its settings file. What they do tell stands.
type completingSink struct {
	source.Sink
	written []report.CheckedPool
}

func (s completingSink) Ingest(name string, reading report.Reading, now time.Time) {
	for _, feed := range reading.Feeds {
		for i := range feed.Pools {
			pool := &feed.Pools[i].PoolStatus
			only := len(s.written) == 1 && len(feed.Pools) == 1
			j := slices.IndexFunc(s.written, func(w report.CheckedPool) bool { return w.Driver == pool.Driver && (w.Name == pool.Name || only) })
			if j >= 0 {
				pool.Settings, pool.Endpoint = complete(pool.Settings, s.written[j].Settings), cmp.Or(pool.Endpoint, s.written[j].Endpoint)
			}
		}
	}
	s.Sink.Ingest(name, reading, now)
}

func complete(told, written frame.Settings) frame.Settings {
	return frame.Settings{
		Max: cmp.Or(told.Max, written.Max), Unlimited: told.Unlimited, MinIdle: cmp.Or(told.MinIdle, written.MinIdle),
		MaxLifetime: cmp.Or(told.MaxLifetime, written.MaxLifetime), LifetimeJitter: cmp.Or(told.LifetimeJitter, written.LifetimeJitter),
		IdleTimeout: cmp.Or(told.IdleTimeout, written.IdleTimeout), Keepalive: cmp.Or(told.Keepalive, written.Keepalive),
		AcquireTimeout: cmp.Or(told.AcquireTimeout, written.AcquireTimeout), HealthCheck: cmp.Or(told.HealthCheck, written.HealthCheck),
	}
}
