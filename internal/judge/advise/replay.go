package advise

import (
	"math"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

const (
	// replayedSpan is how much of a peak is kept for what-if.
	replayedSpan = 30 * time.Second
	// contentionLead is how long a row is hot before that shows.
	contentionLead = 2 * time.Second
)

// Replay is the busiest stretch of a peak, for what-if.
type Replay struct {
	At   time.Time     `json:"at"`
	Step time.Duration `json:"step"`
	// Streams has each route's arrivals, or one without a name for all.
	Streams []Stream `json:"streams"`
	// Together is the share of each step's callers who came at the same moment.
	Together []float32 `json:"together"`
	// Regular is set if callers came at even intervals, as from a timer, and not at random.
	Regular bool `json:"regular,omitempty"`
	// Troubled is set if callers were harmed or refused.
	Troubled bool         `json:"troubled,omitempty"`
	Holds    frame.Sketch `json:"holds,omitzero"`
	Dials    frame.Sketch `json:"dials,omitzero"`
	// Open is the connections that an instance began with, and Seen the most that the service had in use.
	Open int `json:"open"`
	Seen int `json:"seen"`
}

// Stream is a route's callers in each step, over the whole service. It was contended from the step HotFrom until before HotTo.
type Stream struct {
	Route    string  `json:"route,omitempty"`
	Arrivals []int64 `json:"arrivals"`
	HotFrom  int     `json:"hotFrom,omitempty"`
	HotTo    int     `json:"hotTo,omitempty"`
}

func (r *Replay) span() time.Duration { return r.Step * time.Duration(len(r.Together)) }

func (r *Replay) callers() (n int64) {
	for _, s := range r.Streams {
		for _, count := range s.Arrivals {
			n += count
		}
	}
	return n
}

// with keeps trouble over calm, and else the one with more callers.
func (r *Replay) with(next *Replay) *Replay {
	const more = 1.05
	switch {
	case next == nil, r != nil && r.Troubled && !next.Troubled:
		return r
	case r == nil, next.Troubled && !r.Troubled, float64(next.callers()) > more*float64(r.callers()):
		return next
	}
	return r
}

func replayOf(w *report.PoolWindow, whole []point, step time.Duration, routes profiles, load *Load) *Replay {
	if len(whole) == 0 || !w.Facts().Has(frame.FactAttempts|frame.FactHold) {
		return nil
	}
	from, to := busiestSteps(whole, max(8, int(replayedSpan/step)))
	kept := whole[from:to]
	r := &Replay{
		At: w.Now, Step: step, Dials: dialSketch(w),
		Troubled: slices.ContainsFunc(kept, func(p point) bool { return p.harmed || p.shed }),
	}
	for _, s := range routes {
		if sumOf(s.points[from:to]).came > 0 {
			route, _ := find(load.Routes, func(r Route) bool { return r.Name == s.name })
			r.Streams = append(r.Streams, streamOf(s.name, route.Knee, s.points[from:to], step))
		}
	}
	if len(r.Streams) == 0 || len(r.Streams) == 1 && r.Streams[0].Route == frame.OtherPaths {
		r.Streams = []Stream{streamOf("", load.Whole.Knee, kept, step)}
	}
	r.readFrames(w, stepsOf(kept, step), load.Whole.Hold)
	return r
}

// busiestSteps returns the stretch with the most callers, of those that have the most trouble.
func busiestSteps(whole []point, length int) (from, to int) {
	weight := func(p point) int64 {
		if p.harmed || p.shed {
			return 10 * p.came
		}
		return p.came
	}
	var sum, best int64
	for i, p := range whole {
		sum += weight(p)
		if i >= length {
			sum -= weight(whole[i-length])
		}
		if sum > best || i < length {
			best, from, to = sum, max(0, i+1-length), i+1
		}
	}
	return from, to
}

func streamOf(route string, knee *Knee, points []point, step time.Duration) Stream {
	s := Stream{Route: route}
	for i, p := range points {
		s.Arrivals = append(s.Arrivals, p.came)
		if p.locked || p.shed || p.harmed && knee != nil && !knee.Locked {
			if s.HotTo == 0 {
				s.HotFrom = max(0, i-int(contentionLead/step))
			}
			s.HotTo = i + 1
		}
	}
	return s
}

// readFrames takes what only an instance's own frames show.
func (r *Replay) readFrames(w *report.PoolWindow, steps steps, hold time.Duration) {
	var holds frame.Histogram
	r.Together, r.Regular = make([]float32, len(steps.whole)), true
	for i := range w.Instances {
		all := w.Instances[i].Frames
		for j := range all {
			if f := &all[j]; f.Closed[frame.CloseCancelled] == 0 && f.Hold.Mean() <= hold*3/2 {
				holds.Merge(f.Hold)
			}
		}
		frames := frame.Between(all, steps.whole[0].Start(), steps.whole[len(steps.whole)-1].End)
		if len(frames) == 0 {
			continue
		}
		usual, regular := usualArrivals(&w.Instances[i], frames)
		r.Regular, r.Open = r.Regular && regular, int(frames[0].Total.Last)
		var most int32
		var before frame.PoolFrame
		for _, f := range frames {
			// Callers who came at once show as a number in the pool that grew by nearly all of them, though holds were ending.
			extra, rise := f.Attempts-usual, int64(f.Active.Max+f.Waiters.Max-before.Active.Last-before.Waiters.Last)
			if at, known := steps.bySlot[f.Slot(steps.length)]; known && extra > usual && rise >= extra*3/4 {
				r.Together[at] += float32(extra) / float32(max(1, steps.whole[at].came))
			}
			most, before = max(most, f.Active.Max), f
		}
		r.Seen += int(most)
	}
	r.Holds = holds.Sketch()
}

// usualArrivals returns the median of an instance's callers in a frame, and whether they vary less than chance would have them.
func usualArrivals(in *report.InstanceWindow, frames []frame.PoolFrame) (usual int64, regular bool) {
	counts := make([]int64, len(frames))
	for i, f := range frames {
		counts[i] = f.Attempts
		for _, gate := range in.Gates {
			for _, g := range frame.Between(gate.Frames, f.Start(), f.End) {
				// The gate counts its callers as they come, and the pool only once they are let through.
				counts[i] = max(0, counts[i]+g.Attempts-g.Admitted)
			}
		}
	}
	slices.Sort(counts)
	usual = counts[len(counts)/2]
	// By chance alone, the middle half of the counts would span 1.35 √usual.
	return usual, float64(counts[len(counts)*3/4]-counts[len(counts)/4]) < 0.75*math.Sqrt(float64(usual))
}

// steadyReplay stands in for a recording: each route at its ordinary rate, with no hot row.
func steadyReplay(routes []Route) *Replay {
	const length = int(replayedSpan / time.Second)
	r := &Replay{Step: time.Second, Together: make([]float32, length)}
	for _, route := range routes {
		s := Stream{Route: route.Name, Arrivals: make([]int64, length)}
		for i := range s.Arrivals {
			rate := route.Ordinary.PerSecond
			s.Arrivals[i] = int64(rate*float64(i+1)) - int64(rate*float64(i))
		}
		r.Streams = append(r.Streams, s)
	}
	return r
}
