package adaptive

import (
	"cmp"
	"time"
)

// How limiting begins. Experiments at the ceiling would be slow, since holds are long there, so the first step is a leap.
// So is the step after a slump, when a rush that was spread out turns to one row, and the way back after a needless cut.

const (
	// The gate starts limiting after overloadedFor of a standing queue, or swollenFor of holds swollen times the uncontended.
	overloadedFor, swollenFor = 300 * time.Millisecond, time.Second
	swollen                   = 8
	// Where holds are long, a queue also stands by chance for a few of them.
	overloadedHolds, longestOverload = 8, 1500 * time.Millisecond
	// Callers who find no more than fewInside others inside show the uncontended hold, if no other instance is busy.
	// That is sure enough after calmHolds in slots that were all so.
	fewInside, calmHolds = 3, 10
	// Holds are flat up to flat times the uncontended.
	flat = 3
	// A slump is two beats in a row that get slumpBy times less done. One alone may be a stall.
	shortestBeat, slumpBy = 150 * time.Millisecond, 2.5
	// Below leapFrom permits, experiments are quick enough.
	leapFrom = 4
	// While holds are under unswollen times the calm ones, every few of them multiply the limit by reopenBy.
	unswollen, reopenBy = 1.4, 1.5
	// A probe cuts the permits to a probeShare, and waits for at least probeHolds.
	probeShare, probeHolds = 8, 6
)

// signs is what an open gate has seen.
type signs struct {
	// overloaded and swelling add up the slots for which each has lasted.
	overloaded, swelling half
	// calm adds up the last seconds with few callers inside.
	calm      half
	calmHolds int
	// calmHold is the uncontended hold as it was when the gate was last open.
	calmHold time.Duration
	// holdBefore is the mean hold when there was last no queue.
	holdBefore time.Duration
}

func (h half) extended(goesOn bool, next half) half {
	if !goesOn {
		return half{}
	}
	return h.plus(next)
}

// watch looks for overload at an open gate.
func (l *Limit) watch(s slot) {
	if s.span == 0 {
		return
	}
	seen := &l.signs
	if s.inUse() <= fewInside {
		const memory = 10 * time.Second
		if seen.calm.span > memory {
			seen.calm = half{span: seen.calm.span / 2, done: seen.calm.done / 2}
		}
		seen.calm, seen.calmHolds = seen.calm.plus(s.half), min(calmHolds, seen.calmHolds+s.holds)
	}
	if s.queued == 0 {
		seen.holdBefore = l.hold
	}
	// A stall is no contention, and nor is a server that has become slower for the same callers.
	busier := s.holds > 0 && (seen.calm.done == 0 || s.throughput() > 2*seen.calm.throughput())
	contended := busier && l.samples > 0 && l.hold >= swollen*l.uncontended && s.quick <= s.holds/10 && s.inUse() > swollen
	seen.overloaded, seen.swelling = seen.overloaded.extended(s.standing(), s.half), seen.swelling.extended(contended, s.half)
	rush := seen.overloaded
	if seen.swelling.span >= swollenFor {
		rush = seen.swelling
	} else if rush.span < l.patience(rush) {
		return
	}
	l.level, l.halves, l.lastQueued = max(1, min(float64(l.ceiling), s.inUse())), [2]half{}, l.last
	// By Little's law, this is the work that really gets done. Experiments climb from there.
	work := rush.throughput() * l.uncontended.Seconds()
	switch {
	case seen.calmHolds < calmHolds:
		l.startProbe()
	case rush.done+s.holds == 0:
		l.level = 0
	case flat*work < l.level:
		l.level, l.hold = max(1, work), l.uncontended
	}
}

// patience is how long a queue may stand by chance. That is brief if far less gets done than so many callers inside used to get.
func (l *Limit) patience(rush half) time.Duration {
	if rush.span > 0 && l.signs.calmHolds >= calmHolds && flat*float64(rush.done+1)*l.uncontended.Seconds() < rush.permits {
		return overloadedFor
	}
	return max(overloadedFor, min(longestOverload, overloadedHolds*l.signs.holdBefore))
}

// pulse follows a limiting gate's throughput. Slots would not do, since they grow with the holds.
type pulse struct {
	// The beat under way began at since, and has so many done. queued is set if a queue has stood all through it.
	since  time.Duration
	done   int
	queued bool
	// steady is the throughput of the last beats, but for the slow ones that end them.
	steady float64
	slow   int
}

// slumped counts a hold that has ended, and reports whether far less gets done than did.
func (p *pulse) slumped(now time.Duration, queued bool) bool {
	p.done, p.queued = p.done+1, p.queued && queued
	if p.done < fewestDone || now-p.since < shortestBeat {
		return false
	}
	next, throughput := pulse{since: now, queued: queued}, float64(p.done)/(now-p.since).Seconds()
	switch {
	case !p.queued:
	case slumpBy*throughput < p.steady:
		next.steady, next.slow = p.steady, p.slow+1
	default:
		next.steady = (3*cmp.Or(p.steady, throughput) + throughput) / 4
	}
	*p = next
	return p.slow >= 2
}

// reopen raises a limit at which callers queue although holds are as they were in calm, as after a
// cut that a stall brought about. Where holds are long, experiments would take many seconds to see that.
func (l *Limit) reopen(hold time.Duration, timedOut bool) {
	if !l.queued || timedOut || l.signs.calmHolds < calmHolds || slotHolds*l.signs.calmHold < shortestSlot {
		l.lately = holds{}
		return
	}
	l.lately = holds{l.lately.count + 1, l.lately.sum + hold}
	if l.lately.count < max(probeHolds, int(l.level)) {
		return
	}
	if mean := l.lately.mean(); mean.Seconds() < unswollen*l.signs.calmHold.Seconds() && l.level < float64(l.ceiling) {
		l.level, l.hold = min(float64(l.ceiling), l.level*reopenBy+1), mean
		l.resting, l.halves = 0, [2]half{}
		l.startSlot(l.last)
	}
	l.lately = holds{}
}

// probe is a cut that is being tried by a gate that does not know the uncontended hold of this load. If holds shorten with it, they were contended.
type probe struct {
	permits int
	since   time.Duration
	// before has the holds that began before the cut, of which the last ended at drained, and after the others.
	before, after holds
	drained       time.Duration
	// timedOut counts those of before that a deadline cut short, so that it is not known how long they would have been.
	timedOut int
}

type holds struct {
	count int
	sum   time.Duration
}

func (h holds) mean() time.Duration { return h.sum / time.Duration(max(1, h.count)) }

func (l *Limit) startProbe() {
	l.pulse = pulse{}
	l.probe = &probe{permits: max(1, int(l.level/probeShare)), since: l.last}
}

func (l *Limit) addToProbe(hold time.Duration, timedOut bool) {
	p := l.probe
	if l.last-hold < p.since {
		p.before, p.drained = holds{p.before.count + 1, p.before.sum + hold}, l.last
		if timedOut {
			p.timedOut++
		}
		return
	}
	// The first to be let in may still have queued behind those from before, on other instances too.
	if l.last-hold > p.drained {
		p.after = holds{p.after.count + 1, p.after.sum + hold}
	}
	if p.after.count < max(probeHolds, p.permits) {
		return
	}
	l.probe, l.hold = nil, p.before.mean()
	if after, cutShort := p.after.mean(), 2*p.timedOut > p.before.count; 2*after < l.hold || cutShort {
		l.level = max(1, l.level*after.Seconds()/l.hold.Seconds())
		if cutShort {
			l.level = float64(p.permits)
		}
		l.hold = after
		l.noteQuicker()
		if p.permits > 1 && l.level >= probeShare {
			l.startProbe()
		}
	}
	l.startSlot(l.last)
}
