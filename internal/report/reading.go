package report

import (
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
)

// Reading is what one look at a target gave.
type Reading struct {
	Kind TargetKind
	// Interval is how often the target has news, once its kind is known.
	Interval time.Duration
	// Feeds has an entry for every instance behind the target, with news or without.
	Feeds []frame.Feed
}

// More reports whether the target has further news to give at once.
func (r Reading) More() bool {
	for i := range r.Feeds {
		if r.Feeds[i].More {
			return true
		}
	}
	return false
}
