package fleet

import (
	"math/rand/v2"
	"sort"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
)

const (
	// fewestFrames keeps enough of a coarse source to know its usual behaviour.
	fewestFrames = 40
	// maxFrames and maxEvents bound one series, whatever its source sends.
	maxFrames = 1024
	maxEvents = 2048
)

// retention appends news to a series and drops what has aged out. Snapshots share
// the series' memory, so an element is never written twice: the series only
// grows at its end, is cut at its start, or moves to a new array.
type retention struct {
	skew, span time.Duration
}

// extend adds the frames of news that end after past does.
func extend[F frame.Framed](k retention, past, news []F, period func(*F) *frame.Period) []F {
	for i := range news {
		p := period(&news[i])
		p.End = p.End.Add(k.skew)
		if p.Span > 0 && (len(past) == 0 || p.End.After(period(&past[len(past)-1]).End)) {
			past = appendTight(past, news[i])
		}
	}
	if len(past) == 0 {
		return nil
	}
	// Only a frame or two age out at a time, so a search would touch more memory.
	oldest := period(&past[len(past)-1]).End.Add(-k.span)
	for len(past) > maxFrames || !period(&past[0]).End.After(oldest) {
		past = past[1:]
	}
	return past
}

func (k retention) events(past, news []frame.Event, now time.Time) []frame.Event {
	for _, event := range news {
		event.At = event.At.Add(k.skew)
		past = appendTight(past, event)
	}
	past = past[max(0, len(past)-maxEvents):]
	return past[sort.Search(len(past), func(i int) bool { return now.Sub(past[i].At) <= k.span }):]
}

// status moves a freshly read status to our clock.
func (k retention) status(s *frame.PoolStatus) {
	k.shift(&s.Callers.At)
	for i := range s.Conns {
		s.Conns[i].Opened = s.Conns[i].Opened.Add(k.skew)
	}
}

// books does the same for a sale's.
func (k retention) books(books []frame.Books) {
	for i := range books {
		k.shift(&books[i].Audited)
		k.shift(&books[i].Followed)
	}
}

func (k retention) shift(t *time.Time) {
	if !t.IsZero() {
		*t = t.Add(k.skew)
	}
}

// appendTight is append with about an eighth to spare, where append would leave up
// to as much again: the series are most of the dashboard's memory. The spare room
// varies, or a fleet's series would all move at once, and memory double for a moment.
func appendTight[T any](s []T, v T) []T {
	if len(s) == cap(s) {
		s = append(make([]T, 0, len(s)+8+rand.IntN(len(s)/4+1)), s...)
	}
	return append(s, v)
}
