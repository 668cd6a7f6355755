package advise

import (
	"fmt"
	"slices"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/judge/diagnose"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

const (
	// A maximum is cut only once it is oversized times what it would be cut to: so the
	// same load, measured again, does not change the answer.
	oversized = 2
	// largestGrowth bounds one step into concurrency that nobody has measured.
	largestGrowth = 4
)

// wantedMax is the maximum before the budget has its say. A knee may hold its growth back, and never
// lowers it: a knee belongs to one route, and the pool is shared with the others.
func (p *plan) wantedMax() report.Recommendation {
	a := count(report.SettingMax, p.Settings.Max)
	now, known := p.Settings.Max.Get()
	switch why := p.whyNoDemand(); {
	case why != "":
		return a.withhold("%s", why)
	case !known && !p.Settings.Unlimited:
		return a.withhold("This source does not tell the maximum.")
	case p.hasKnee():
		return p.maxBesideKnee()
	}
	needed, safe := p.neededWithoutKnee(), p.safeMax()
	switch {
	case !known:
		return a.set(float64(safe), "%s. With no maximum, a burst can take every session that the server has.", p.sayNeed())
	case needed > now:
		return p.grownMax(now, needed)
	case now > oversized*safe && len(p.Load.Troubles) == 0 && p.peak().rate > 0:
		return a.set(float64(safe), "%s. %d has room for three times the busiest load seen; more would only take sessions that other clients could use.", p.sayNeed(), safe)
	}
	return a.keep("%s: %d is enough.", p.sayNeed(), now)
}

// neededWithoutKnee lets every route have its peak at once, and each gate what its routes can use.
func (p *plan) neededWithoutKnee() int {
	needed := roundUp(float64(p.need()) / frame.GatedShare)
	if len(p.gates) > 0 {
		needed = max(needed, p.poolFor(p.connectionsFor))
	}
	return needed
}

// safeMax is the least that a pool may be cut to.
func (p *plan) safeMax() int {
	seen := p.demandOf(p.seen, atPeak)
	return max(p.neededWithoutKnee(), p.needOf(seen.times(safeFactor)), roundUp(safeFactor*p.Load.UsualActive/float64(p.running())))
}

// poolFor is the maximum that gives each gate its connections, and the routes beside them theirs.
func (p *plan) poolFor(connections func(*gatePlan) int) int {
	gated := p.gated(connections)
	return max(roundUp(float64(gated)/frame.GatedShare), gated+p.besideNeed())
}

func (p *plan) gated(connections func(*gatePlan) int) (sum int) {
	for _, g := range p.gates {
		sum += connections(g)
	}
	return sum
}

// maxBesideKnee grows a pool only for the callers that a gate does not help.
func (p *plan) maxBesideKnee() report.Recommendation {
	a := count(report.SettingMax, p.Settings.Max)
	now, known := p.Settings.Max.Get()
	crowded := known && p.crowded(now)
	wanted := p.safeConnections
	if known && !crowded && !p.growingHelps() {
		wanted = func(g *gatePlan) int { return max(p.connectionsFor(g), min(p.safeConnections(g), p.bound(g, now))) }
	}
	needed, gated, busyDay := p.poolFor(wanted), p.gated(wanted), p.busyDayMax()
	var behind []Route
	for _, g := range p.gates {
		behind = append(behind, g.routes...)
	}
	who := sayRoutes(behind, "The busy path") + " needs"
	if len(behind) > 1 {
		who = "The gated routes need"
	}
	sum := fmt.Sprintf("%s %s and the other routes need %d at their busiest, so %d", who, words.Count(gated, "connection"), p.besideNeed(), gated+p.besideNeed())
	if needed > gated+p.besideNeed() {
		sum += fmt.Sprintf(", or %d with a fifth of the pool outside the gate", needed)
	}
	if busyDay > needed && (crowded || p.growingHelps()) {
		needed, sum = busyDay, fmt.Sprintf("%s. But three times the ordinary load needs %d: with fewer it queues, and the gate would turn ordinary callers away", sum, busyDay)
	}
	switch {
	case !known:
		safe := max(needed, gated+p.needOf(p.besideDemand().times(safeFactor)))
		return a.set(float64(safe), "%s. With no maximum, a burst can take every session that the server has.", sum)
	case needed <= now:
		return a.keep("%s: %d is enough. The gate holds the busy route at its knee, and leaves the rest of the pool to the other routes.", sum, now)
	case p.growingHelps():
		return a.set(float64(needed), "%s.", sum)
	case crowded:
		return a.set(float64(needed), "%s. Raise it only together with the gate: by itself, a bigger pool lengthens the queue for the lock.", sum)
	}
	return a.keep("%s. But %d will do with fewer permits, and more connections would not make the busy route any faster.", sum, now)
}

// busyDayMax is the pool in which three times the ordinary load does not queue. It is 0 if no ordinary
// caller goes through a gate, or if the pool was far too small for that load before its trouble.
func (p *plan) busyDayMax() int {
	const nearly = 1.3
	gated := slices.ContainsFunc(p.gates, func(g *gatePlan) bool { return p.ordinaryNeed(g, 1) > 0 })
	if !gated || safeFactor*p.demandOf(p.routes, ordinarily).connections > nearly*float64(p.Load.lastTrouble().Limit) {
		return 0
	}
	return p.needOf(p.ordinaryAtMost(p.routes, safeFactor))
}

// crowded reports whether a pool lacks room for its gates' ordinary callers beside the other routes.
func (p *plan) crowded(size int) bool {
	poolAt := func(factor float64) int {
		return p.poolFor(func(g *gatePlan) int { return max(1, p.ordinaryNeed(g, factor)) })
	}
	tightening := slices.ContainsFunc(p.gates, func(g *gatePlan) bool { return !g.exists || p.tooWide(g, size) })
	switch {
	case p.routes[0].Name == "":
		return false
	case !tightening:
		return alike*float64(size) < float64(poolAt(1))
	case size < p.busyDayMax():
		return true
	case safeFactor*p.demandOf(p.routes, ordinarily).connections <= float64(size):
		// It can carry a busy ordinary day, and must still do so with the gates in it.
		return size < poolAt(safeFactor)
	}
	return size < poolAt(1)
}

func (p *plan) grownMax(now, needed int) report.Recommendation {
	a := count(report.SettingMax, p.Settings.Max)
	// A server that slowed down for all routes alike has a knee of its own.
	var atKnee int
	if knee := p.Load.Whole.Knee; knee != nil && !knee.Locked {
		atKnee = roundUp(float64(max(1, knee.Concurrency/p.running())) / frame.GatedShare)
	}
	last, helps := p.Load.lastTrouble(), p.growingHelps()
	switch {
	case atKnee > 0 && atKnee <= now:
		return a.keep("The server was already doing all that it can: more connections would get no more done.")
	case !helps && last.Cause == report.CauseUnexplained && now <= last.Limit:
		return a.keep("The trouble is unexplained, and a bigger pool makes most causes worse.")
	case !helps && last.Cause != "" && now <= last.Limit:
		return a.keep("The trouble was %s, which a bigger pool does not cure.", last.Cause)
	case !helps:
		return a.keep("%s, but no caller has suffered for want of connections at %d.", p.sayNeed(), now)
	case atKnee > 0 && atKnee < needed:
		return a.set(float64(atKnee), "%s. But the server gets no more done beyond its knee, which leaves %d for each instance.", p.sayNeed(), atKnee)
	case needed > largestGrowth*now && !p.expectsMore:
		return a.set(float64(largestGrowth*now), "%s. That is far beyond what has been measured: grow the pool fourfold at most, and run poolwatch knee before going further.", p.sayNeed())
	}
	return a.set(float64(needed), "%s. With a fifth of the pool to spare, that is %d.", p.sayNeed(), needed)
}

// growingHelps reports whether the pool, at its present size, is what held a peak back, or will.
func (p *plan) growingHelps() bool {
	return p.expectsMore || slices.ContainsFunc(p.Load.Troubles, func(t Trouble) bool {
		stillAsSmall := p.Settings.Max.Or(0) <= t.Limit
		switch t.Cause {
		case diagnose.Overload:
			return stillAsSmall
		case diagnose.PoolerQueue:
			return stillAsSmall && p.Driver.Pooler
		case diagnose.GateTooTight:
			return stillAsSmall && slices.ContainsFunc(p.gates, p.tooTight)
		}
		return false
	})
}

func (p *plan) maxWithinBudget() report.Recommendation {
	a := count(report.SettingMax, p.Settings.Max)
	room, limited := p.room.Get()
	wanted, known := afterAdvice(p.max)
	switch {
	case p.nothingFits:
		return a.set(1, "%s. Even 1 each is too many: run fewer instances, or put a pooler in front.", p.roomWhy)
	case !limited, known && int(wanted) <= room, !known && !p.Settings.Unlimited:
		return p.max
	case !known:
		bound := min(room, p.wants())
		return a.set(float64(bound), "With no maximum, a burst can take every session that the server has. %d fits the budget; a peak would tell what it needs.", bound)
	}
	return a.set(float64(room), "%s: %d each.", p.roomWhy, room)
}

// sayMaxCarries says what load the advised maximum would carry.
func (p *plan) sayMaxCarries() string {
	size, given := p.max.Recommended.Get()
	left, load, what := int(size), p.demandOf(p.seen, atPeak), "the busiest load seen"
	if p.hasKnee() {
		for _, g := range p.gates {
			permits, _ := afterAdvice(g.permits)
			left -= min(roundUp(permits/p.stretch(g)), p.safeConnections(g))
		}
		load, what = p.besideDemand(), "the other routes' busiest load"
	}
	if !given || load.connections == 0 || left < 1 || p.Distortion != "" {
		return ""
	}
	factor := p.carried(load, left)
	return fmt.Sprintf(" That size serves up to %s callers a second over all instances, which is %s times %s.", words.Number(factor*load.rate*float64(p.running())), sayFactor(factor), what)
}
