// Package adaptive finds the limit at which a gate's callers get the most done: its knee.
//
// A limiter that goes by latency must know the latency of an idle server, which it cannot see
// while other instances load that server, and cannot tell a slower server from a contended one.
// One that goes by its own throughput learns that more permits win it a larger share of the
// same total. So this one experiments, and all instances at the same moments: by the wall clock, it
// lets a few more callers in for one slot and a few fewer for the next, and compares what they
// got done. It then stays for two slots with the better of the two. Instances whose clocks differ by a good part of a slot settle higher, at worst at the ceiling.
package adaptive

import (
	"cmp"
	"math"
	"time"
)

const (
	// A slot lasts shortestSlot, doubled until it is slotHolds holds long.
	shortestSlot, longestSlot = 80 * time.Millisecond, 20_480 * time.Millisecond
	slotHolds                 = 4
	// spread is the ratio of the upper limit of an experiment to the middle, and of that to the lower.
	spread = 1.2
	// fewestDone is the holds that each half of an experiment needs.
	fewestDone = 16

	// More permits are worth having while each percent of them brings worthwhile percent of throughput.
	// That asks more as holds swell beyond mildSwelling times the uncontended, up to mostAsked.
	worthwhile, mostAsked     = 0.1, 0.6
	mildSwelling, perSwelling = 4, 0.15
	// pace is the step in the limit's logarithm, for each unit that an experiment is off by.
	// It grows while experiments agree, until longestStreak of them have.
	pace, longestStreak = 0.45, 6
	// restSlots pass between experiments at the ceiling and at one permit, where they mostly cost.
	restSlots = 2 + cycleSlots

	// A queue stands if it is there for standingShare of the time. With none for openAfter, the gate opens up to its ceiling.
	standingShare = 0.8
	openAfter     = time.Second
)

// Limit is one gate's. It does not lock: it belongs to whoever holds the gate's lock.
type Limit struct {
	ceiling int
	// level is the middle of the experiments, or 0 while the gate is open up to its ceiling.
	level   float64
	resting int
	// streak counts the experiments that agreed with the one before, on whether the level is rising.
	streak int
	rising bool
	// better is the limit that won the last experiment.
	better int
	// probe is set while the overload's first cut is being tried.
	probe *probe

	// uncontended is the mean hold with nothing to wait for, over so many samples; hold is that of the last slot.
	uncontended, hold time.Duration
	samples           int

	slot slot
	// halves add up the lower and the upper slots of the experiment under way.
	halves [2]half
	signs  signs
	pulse  pulse
	// lately has the last few holds that ended while callers queued.
	lately holds

	last, lastQueued time.Duration
	inUse            int
	queued           bool
}

// slot is the present stretch of one limit. Its half counts from settled, when the holds of the slot before have mostly ended.
type slot struct {
	start, settled, end time.Duration
	stage               stage
	half
	// The rest count from its start. Quick holds are those that show no contention.
	holds, quick, timedOut int
	held                   time.Duration
}

// stage is a slot's place in the cycle of an experiment. Two slots of the better limit follow these.
type stage int

const (
	tryLower stage = iota
	tryUpper
	cycleSlots = 4
)

type half struct {
	span, queued time.Duration
	done         int
	// permits is in permit-seconds.
	permits float64
}

func (h half) plus(more half) half {
	return half{h.span + more.span, h.queued + more.queued, h.done + more.done, h.permits + more.permits}
}

func (h half) throughput() float64 { return float64(h.done) / h.span.Seconds() }
func (h half) inUse() float64      { return h.permits / h.span.Seconds() }
func (h half) standing() bool {
	return h.span > 0 && h.queued.Seconds() >= standingShare*h.span.Seconds()
}

// New returns a Limit that is open up to the ceiling.
func New(ceiling int) *Limit { return &Limit{ceiling: ceiling} }

// Reset opens it up to a ceiling, and drops the experiment under way.
func (l *Limit) Reset(ceiling int) {
	l.ceiling, l.level, l.probe, l.resting, l.better, l.halves = ceiling, 0, nil, 0, 0, [2]half{}
	l.signs.overloaded, l.signs.swelling, l.pulse = half{}, half{}, pulse{}
}

// Permits is how many callers may be inside now.
func (l *Limit) Permits() int {
	lower, upper := l.bounds()
	switch {
	case l.slot.stage == tryLower:
		return lower
	case l.slot.stage == tryUpper, l.better == 0 || l.resting > 0 || l.probe != nil:
		return upper
	}
	return min(upper, max(lower, l.better))
}

// Most is the upper limit of the present experiment.
func (l *Limit) Most() int {
	_, upper := l.bounds()
	return upper
}

func (l *Limit) bounds() (lower, upper int) {
	if l.level == 0 {
		return l.ceiling, l.ceiling
	}
	if l.resting > 0 {
		return int(l.level), int(l.level)
	}
	if l.probe != nil {
		return l.probe.permits, l.probe.permits
	}
	upper = min(l.ceiling, max(int(l.level)+1, int(l.level*spread+0.5)))
	return max(1, min(upper-1, int(l.level/spread+0.5))), upper
}

// Released counts a hold that began with so many others inside. Those that timed out are no throughput:
// under a deadline, twice the permits would always seem to get twice as much done.
func (l *Limit) Released(hold time.Duration, others int, timedOut bool) {
	s := &l.slot
	s.holds, s.held = s.holds+1, s.held+hold
	if hold <= 2*l.uncontended {
		s.quick++
	}
	if timedOut {
		s.timedOut++
	} else if l.last >= s.settled {
		s.done++
	}
	switch {
	case l.probe != nil:
		l.addToProbe(hold, timedOut)
	case l.level >= leapFrom && l.pulse.slumped(l.last, l.queued):
		l.resting, l.halves = 0, [2]half{}
		l.startProbe()
	case l.level > 0:
		l.reopen(hold, timedOut)
	}
	if others <= fewInside && l.level == 0 {
		const memory = 50
		l.samples = min(memory, l.samples+1)
		l.uncontended += (hold - l.uncontended) / time.Duration(l.samples)
		l.signs.calmHold = l.uncontended
	}
}

// Observe notes the gate's state from now on.
func (l *Limit) Observe(inUse int, queued bool) { l.inUse, l.queued = inUse, queued }

// Advance moves on to now, which is the time since 1970. Permits may change with it.
func (l *Limit) Advance(now time.Duration) {
	s := &l.slot
	if stepped := now < s.start-time.Second; stepped || l.last == 0 {
		l.Reset(l.ceiling)
		l.last, l.lastQueued = now, now
		l.startSlot(now)
	}
	if span := now - max(l.last, s.settled); span > 0 {
		s.span += span
		s.permits += float64(l.inUse) * span.Seconds()
		if l.queued {
			s.queued += span
		}
	}
	if l.queued {
		l.lastQueued = now
	}
	l.last = max(l.last, now)
	if l.level > 0 && now-l.lastQueued > openAfter {
		l.Reset(l.ceiling)
		l.startSlot(now)
	}
	if now >= s.end {
		l.endSlot(now)
	}
}

func (l *Limit) endSlot(now time.Duration) {
	s := l.slot
	if s.holds > 0 {
		l.hold = s.held / time.Duration(s.holds)
	}
	switch {
	case l.level == 0:
		l.watch(s)
	case l.resting > 0:
		l.resting--
	case l.probe == nil:
		l.experiment(s)
	}
	l.startSlot(now)
}

func (l *Limit) startSlot(now time.Duration) {
	length, settling := shortestSlot, time.Duration(0)
	for l.level > 0 && l.probe == nil && length < slotHolds*l.hold && length < longestSlot {
		length *= 2
	}
	if l.level > 0 {
		settling = min(length/2, 2*l.hold)
	}
	l.slot = slot{start: now, settled: now + settling, end: now.Truncate(length) + length, stage: stage(now / length % cycleSlots)}
}

func (l *Limit) experiment(s slot) {
	if s.holds >= fewestDone {
		l.noteQuicker()
	}
	lower, upper := l.bounds()
	// The permits from before a cut have yet to come back.
	if s.span == 0 || s.inUse() > float64(upper)+0.5 {
		return
	}
	if s.timedOut > max(1, s.holds/2) {
		l.level, l.halves = max(1, l.level/2), [2]half{}
		return
	}
	if s.stage <= tryUpper {
		l.halves[s.stage] = l.halves[s.stage].plus(s.half)
	}
	low, high := l.halves[0], l.halves[1]
	if s.stage != tryUpper || low.span == 0 {
		return
	}
	var step float64
	switch {
	case !low.standing() || !high.standing() || lower == upper:
		step = 1 // Its callers are keeping up, so the limit has nothing to gain from holding them back.
	case min(low.done, high.done) < fewestDone:
		return
	default:
		step = gain(low, high, float64(upper)/float64(lower)) - l.asked()
	}
	l.better = lower
	if step > 0 {
		l.better = upper
	}
	l.streak = min(longestStreak, l.streak+1)
	if rising := step > 0; rising != l.rising {
		l.rising, l.streak = rising, 0
	}
	step = max(-1, min(1, step*(1+float64(l.streak)/2)))
	l.level = max(1, min(float64(l.ceiling), l.level*math.Exp(pace*step)))
	l.halves = [2]half{}
	if l.level == float64(l.ceiling) || l.level == 1 {
		l.resting = restSlots
	}
}

// noteQuicker takes the last mean hold for the uncontended one, if it is shorter or that is not known.
func (l *Limit) noteQuicker() { l.uncontended = min(cmp.Or(l.uncontended, l.hold), l.hold) }

// gain is the percent of throughput that each percent of permits brought.
func gain(low, high half, ratio float64) float64 {
	return max(-1, min(1.5, math.Log(high.throughput()/low.throughput())/math.Log(ratio)))
}

func (l *Limit) asked() float64 {
	swelling := l.hold.Seconds() / l.uncontended.Seconds()
	if l.uncontended == 0 || swelling <= mildSwelling {
		return worthwhile
	}
	return min(mostAsked, worthwhile+perSwelling*math.Log(swelling/mildSwelling))
}
