package advise

import (
	"container/heap"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
)

// tally is how a simulation's callers fared.
type tally struct {
	waits                      frame.Histogram
	served, timeouts, rejected int64
}

// simulation is one instance's gate and pool, event by event.
type simulation struct {
	*poolModel
	sizes
	*tally
	random *rand.Rand

	now    time.Duration
	events eventHeap
	// atGate and atPool hold when their waiters came, oldest first.
	atGate, atPool []time.Duration
	// idleSince has an entry for each idle connection, the longest idle first.
	idleSince               []time.Duration
	admitted, held, opening int
	peak                    int
}

// run returns the most connections that were open at once.
func (s *simulation) run(in recorded, factor float64) int {
	if !s.driver.MinIdleIsLimit {
		s.idleSince = make([]time.Duration, max(s.minIdle, min(in.total, s.max)))
	}
	for _, f := range in.frames {
		for _, at := range s.moments(f, factor, in.regular) {
			s.advance(at)
			s.atGate = append(s.atGate, at)
			s.moveCallers()
		}
	}
	// As in a frame, the waits that are still going on count.
	last := in.frames[len(in.frames)-1]
	s.advance(last.start + last.span)
	for _, came := range slices.Concat(s.atGate, s.atPool) {
		s.waits.Add(s.now - came)
	}
	return s.peak
}

func (s *simulation) moments(f arrivals, factor float64, regular bool) []time.Duration {
	moments := make([]time.Duration, int(float64(f.count)*factor+s.random.Float64()))
	together := int(float64(f.together) * factor)
	for i := range moments {
		var place float64
		if i >= together && regular {
			place = (float64(i-together) + 0.5) / float64(len(moments)-together)
		} else if i >= together {
			place = s.random.Float64()
		}
		moments[i] = f.start + time.Duration(place*float64(f.span))
	}
	slices.Sort(moments)
	return moments
}

func (s *simulation) advance(to time.Duration) {
	for len(s.events) > 0 && s.events[0].at <= to {
		next := s.events[0]
		heap.Pop(&s.events)
		s.now = next.at
		switch next.kind {
		case dialled:
			s.opening--
		case released, cancelled:
			s.held--
			s.admitted--
		}
		if next.kind != cancelled {
			s.idleSince = append(s.idleSince, s.now)
		}
		s.moveCallers()
	}
	s.now = max(s.now, to)
}

// moveCallers moves every caller as far as it can go now.
func (s *simulation) moveCallers() {
	s.retire()
	for len(s.atPool) > 0 && s.deadline > 0 && s.now-s.atPool[0] >= s.deadline {
		s.waits.Add(s.deadline)
		s.atPool = s.atPool[1:]
		s.admitted--
		s.timeouts++
	}
	for len(s.atGate) > 0 {
		if came := s.atGate[0]; s.now-came >= s.gateWait {
			s.waits.Add(s.gateWait)
			s.rejected++
		} else if s.permits == 0 || s.admitted < s.permits {
			s.atPool = append(s.atPool, came)
			s.admitted++
		} else {
			break
		}
		s.atGate = s.atGate[1:]
	}
	for len(s.atPool) > 0 && len(s.idleSince) > 0 {
		s.serve(s.atPool[0])
		s.atPool = s.atPool[1:]
		s.idleSince = s.idleSince[:len(s.idleSince)-1]
	}
	s.dial()
	s.peak = max(s.peak, s.held+len(s.idleSince))
}

func (s *simulation) serve(came time.Duration) {
	s.waits.Add(s.now - came)
	s.held++
	hold := s.holds.draw(s.random)
	if s.saturation > 0 {
		hold = time.Duration(float64(hold) * max(1, float64(s.held)/s.saturation))
	}
	if end := came + s.deadline; s.deadline > 0 && s.now+hold > end && s.driver.DeadlineEndsQuery {
		s.timeouts++
		heap.Push(&s.events, event{end, cancelled})
		return
	}
	s.served++
	heap.Push(&s.events, event{s.now + hold, released})
}

// dial opens a connection for each waiter: all at once, or one at a time.
func (s *simulation) dial() {
	pause := s.driver.SerialDialPause
	for s.opening < len(s.atPool) && s.held+s.opening < s.max {
		took := s.dials.draw(s.random) + pause
		if pause > 0 && s.opening > 0 {
			return
		}
		s.opening++
		heap.Push(&s.events, event{s.now + took, dialled})
	}
}

func (s *simulation) retire() {
	for len(s.idleSince) > 0 {
		expired := s.idleTimeout > 0 && s.now-s.idleSince[0] > s.idleTimeout && s.held+len(s.idleSince) > s.minIdle
		overLimit := s.driver.MinIdleIsLimit && len(s.idleSince)-len(s.atPool) > s.minIdle
		if !expired && !overLimit {
			return
		}
		s.idleSince = s.idleSince[1:]
	}
}

type eventKind int

const (
	dialled eventKind = iota
	released
	cancelled
)

type event struct {
	at   time.Duration
	kind eventKind
}

// eventHeap is a heap of events, the soonest first.
type eventHeap []event

func (a eventHeap) Len() int           { return len(a) }
func (a eventHeap) Less(i, j int) bool { return a[i].at < a[j].at }
func (a eventHeap) Swap(i, j int)      { a[i], a[j] = a[j], a[i] }
func (a *eventHeap) Push(e any)        { *a = append(*a, e.(event)) }
func (a *eventHeap) Pop() any          { *a = (*a)[:len(*a)-1]; return nil }
