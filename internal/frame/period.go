package frame

import (
	"sort"
	"time"
)

// FrameLength is how much time a Watcher's frame covers. Frames end on wall
// clock multiples of it, so those of different instances line up.
const FrameLength = 250 * time.Millisecond

// CoarseFrame is the length that a probe's frames are merged to in a large fleet.
const CoarseFrame = time.Second

// Period is the stretch of time that a frame covers.
type Period struct {
	End  time.Time     `json:"end"`
	Span time.Duration `json:"span"`
}

// When returns p itself, for code that takes any kind of frame.
func (p Period) When() Period { return p }

// Start returns when the period began.
func (p Period) Start() time.Time { return p.End.Add(-p.Span) }

// Slot numbers the step of time that the period ends in.
func (p Period) Slot(step time.Duration) int64 { return (p.End.UnixNano() - 1) / int64(step) }

// Rate turns a count over the period into a count a second.
func (p Period) Rate(count int64) float64 {
	if p.Span <= 0 {
		return 0
	}
	return float64(count) / p.Span.Seconds()
}

// Framed is any kind of frame.
type Framed interface{ When() Period }

// periodOf is When without the copy of the frame that a generic call makes.
func periodOf[F Framed](f *F) Period { return any(f).(Framed).When() }

// After returns the frames, oldest first, that end after t.
func After[F Framed](frames []F, t time.Time) []F {
	// Most questions are about the last moments, so the search widens from the end.
	reach := 1
	for reach <= len(frames) && periodOf(&frames[len(frames)-reach]).End.After(t) {
		reach *= 2
	}
	start := max(0, len(frames)-reach+1)
	return frames[start+sort.Search(len(frames)-reach/2-start, func(i int) bool { return periodOf(&frames[start+i]).End.After(t) }):]
}

// Between returns the frames that end after from and not after to.
func Between[F Framed](frames []F, from, to time.Time) []F {
	frames = After(frames, from)
	return frames[:len(frames)-len(After(frames, to))]
}

// LastEpisode returns the frames from the first bad one to the last, of the stretch that reaches
// to within gap of now and has no calm longer than gap; and how long its bad frames lasted.
func LastEpisode[F Framed](frames []F, now time.Time, gap time.Duration, bad func(*F) bool) (first, end int, lasted time.Duration) {
	first, end = len(frames), len(frames)
	for i := len(frames) - 1; i >= 0 && now.Sub(periodOf(&frames[i]).End) <= gap; i-- {
		if !bad(&frames[i]) {
			continue
		}
		if lasted == 0 {
			end = i + 1
		}
		first, now = i, periodOf(&frames[i]).Start()
		lasted += periodOf(&frames[i]).Span
	}
	return first, end, lasted
}

// Earlier returns the earlier of two times. A zero time counts as none.
func Earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// Later returns the later of two times.
func Later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
