package server

import (
	"cmp"
	"context"
	"hash/crc32"
	"sync/atomic"
	"time"

	"github.com/poolwatch/poolwatch/internal/collect/fleet"
	"github.com/poolwatch/poolwatch/internal/collect/source"
	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/pause"
	"github.com/poolwatch/poolwatch/internal/report"
)

const (
	// manyTargets is the most targets among which a feed is read after every frame: a thousand requests a second.
	manyTargets = 250
	// manyProbes is the most pools with probes whose every frame and profile is kept, at up to 2 MiB each.
	manyProbes = 500
	// Among many targets, each is read at its own moment in the first readsSpread of a second. All
	// at once, their answers would fill the memory, and nothing else would get a processor meanwhile.
	readsSpread = 700 * time.Millisecond
)

// crowd counts what the dashboard reads, for its pace.
type crowd struct {
	// targets is how many the settings and their files list, and probes how many pools have feeds.
	targets, probes atomic.Int64
}

func (c *crowd) hasManyProbes() bool { return c.probes.Load() > manyProbes }

// pacedSource takes a feed's frames two at a time while there are many targets, since requests are half of
// a large dashboard's work, whatever each one carries. While there are many probes, it takes whole seconds.
type pacedSource struct {
	source.Source
	crowd *crowd
	// probes is its own part of the crowd's.
	probes  int64
	seconds fleet.Coarsener
	// interval is how often it is read, unless it has more news at once.
	interval time.Duration
	more     bool
}

func (s *pacedSource) Read(ctx context.Context) (report.Reading, error) {
	if s.crowd.targets.Load() > manyTargets && s.interval >= time.Second && !s.more {
		pause.For(ctx, time.Duration(crc32.ChecksumIEEE([]byte(s.Name())))*time.Microsecond%readsSpread)
	}
	reading, err := s.Source.Read(ctx)
	if err == nil {
		reading = s.paced(reading)
		s.interval, s.more = cmp.Or(reading.Interval, s.interval), reading.More()
	}
	return reading, err
}

func (s *pacedSource) paced(reading report.Reading) report.Reading {
	if reading.Kind != report.TargetFeed {
		return reading
	}
	feed := &reading.Feeds[0]
	s.count(len(feed.Pools))
	if s.crowd.hasManyProbes() {
		s.seconds.Coarsen(feed)
		reading.Interval = frame.CoarseFrame
		return reading
	}
	s.seconds.Release(feed)
	if s.crowd.targets.Load() > manyTargets {
		// Without a resolution, the longer interval would be taken for the length of a frame.
		feed.Origin.Resolution = reading.Interval
		reading.Interval *= 2
	}
	return reading
}

func (s *pacedSource) Close() {
	s.count(0)
	s.Source.Close()
}

// count takes the source's pools.
func (s *pacedSource) count(probes int) {
	s.crowd.probes.Add(int64(probes) - s.probes)
	s.probes = int64(probes)
}
