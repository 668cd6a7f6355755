package server

import (
	"context"
	"sync/atomic"

	"github.com/poolwatch/poolwatch/internal/collect/source"
	"github.com/poolwatch/poolwatch/internal/report"
)

// manyTargets is the most targets among which a feed is read after every frame: a thousand requests a second.
const manyTargets = 250

// pacedSource takes a feed's frames two at a time while there are many targets.
// Requests are half of a large dashboard's work, whatever each one carries.
type pacedSource struct {
	source.Source
	targets *atomic.Int64
}

func (s pacedSource) Read(ctx context.Context) (report.Reading, error) {
	reading, err := s.Source.Read(ctx)
	if reading.Kind == report.TargetFeed && s.targets.Load() > manyTargets {
		// Without a resolution, the longer interval would be taken for the length of a frame.
		for i := range reading.Feeds {
			reading.Feeds[i].Origin.Resolution = reading.Interval
		}
		reading.Interval *= 2
	}
	return reading, err
}
