package fleet

import (
	"sort"
	"time"

	"github.com/poolwatch/poolwatch/internal/model"
)

const (
	// fewestFrames keeps enough of a coarse source to know its usual behaviour.
	fewestFrames = 40
	// maxFrames and maxEvents bound one series, whatever its source sends.
	maxFrames = 1024
	maxEvents = 2048
)

// keeper appends news to a series and drops what has aged out. Snapshots share
// the series' memory, so an element is never written twice: the series only
// grows at its end, is cut at its start, or moves to a new array.
type keeper struct {
	skew, span time.Duration
}

// extend adds the frames of news that end after past does.
func extend[F model.Framed](k keeper, past, news []F, period func(*F) *model.Period) []F {
	for _, frame := range news {
		p := period(&frame)
		p.End = p.End.Add(k.skew)
		if p.Span > 0 && (len(past) == 0 || p.End.After(past[len(past)-1].When().End)) {
			past = appendTight(past, frame)
		}
	}
	if len(past) == 0 {
		return nil
	}
	end := past[len(past)-1].When().End
	return model.Between(past[max(0, len(past)-maxFrames):], end.Add(-k.span), end)
}

func (k keeper) events(past, news []model.Event, now time.Time) []model.Event {
	for _, event := range news {
		event.At = event.At.Add(k.skew)
		past = appendTight(past, event)
	}
	past = past[max(0, len(past)-maxEvents):]
	return past[sort.Search(len(past), func(i int) bool { return now.Sub(past[i].At) <= k.span }):]
}

// status moves a freshly read status to our clock.
func (k keeper) status(s *model.PoolStatus) {
	if !s.Callers.At.IsZero() {
		s.Callers.At = s.Callers.At.Add(k.skew)
	}
	for i := range s.Conns {
		s.Conns[i].Opened = s.Conns[i].Opened.Add(k.skew)
	}
}

// appendTight is append with an eighth to spare, where append would leave up to
// as much again: the series are most of the dashboard's memory.
func appendTight[T any](s []T, v T) []T {
	if len(s) == cap(s) {
		s = append(make([]T, 0, len(s)+len(s)/8+8), s...)
	}
	return append(s, v)
}
