package advise

import (
	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/judge/diagnose"
	"github.com/poolwatch/poolwatch/internal/report"
)

const (
	// A maximum is cut only once it is oversized times what is needed, and then to
	// trimmed times: so the same load, measured again, does not change the answer.
	oversized = 3
	trimmed   = 1.5
	// largestGrowth bounds one step into concurrency that nobody has measured.
	largestGrowth = 4
)

// wantedMax is the maximum before the budget has its say. A knee may hold its growth back, and never
// lowers it: a knee belongs to one route, and the pool is shared with the others.
func (p *plan) wantedMax() report.Recommendation {
	a := count(report.SettingMax, p.Settings.Max)
	if why := p.whyNoDemand(); why != "" {
		return a.withhold("%s", why)
	}
	now, known := p.Settings.Max.Get()
	needed := p.poolFor(p.need())
	switch {
	case !known && !p.Settings.Unlimited:
		return a.withhold("This source does not tell the maximum.")
	case !known:
		return a.set(float64(needed), "%s; ÷ 0.8 = %d. With no maximum, a burst can take every session that the server has.", p.sayNeed(), needed)
	case needed > now:
		return p.grownMax(now, needed)
	case p.knee > 0:
		// Behind a gate at the knee the pool looks oversized, so its demand is no ground for a cut either.
		return a.keep("%s: %d is enough. The knee sets the permits, and leaves the rest of the pool to the other routes.", p.sayNeed(), now)
	case now > oversized*needed && p.Load.Cause == "":
		return a.set(float64(roundUp(trimmed*float64(needed))), "%s; ÷ 0.8, and half as much again, is enough. The rest only takes up the server's budget.", p.sayNeed())
	}
	return a.keep("%s: %d is enough.", p.sayNeed(), now)
}

func (p *plan) grownMax(now, needed int) report.Recommendation {
	a := count(report.SettingMax, p.Settings.Max)
	atKnee := p.poolFor(p.knee)
	switch cause := p.Load.Cause; {
	case p.knee > 0 && atKnee <= now:
		return a.keep("It is at the database's knee, %d for each instance: more connections would get no more done.", p.knee)
	case cause == report.CauseUnexplained && now <= p.Load.Limit:
		return a.keep("The trouble is unexplained, and a bigger pool makes most causes worse.")
	case !p.growingHelps() && cause != "" && now <= p.Load.Limit:
		return a.keep("The trouble was %s, which a bigger pool does not cure.", cause)
	case !p.growingHelps():
		return a.keep("%s, but no caller has suffered for want of connections at %d.", p.sayNeed(), now)
	case p.knee > 0 && atKnee < needed:
		return a.set(float64(atKnee), "%s, but the knee is %d for each instance; ÷ 0.8 = %d.", p.sayNeed(), p.knee, atKnee)
	case p.knee == 0 && needed > largestGrowth*now:
		return a.set(float64(largestGrowth*now), "%s. That is far beyond what has been measured: grow fourfold, and run poolwatch knee before going further.", p.sayNeed())
	}
	return a.set(float64(needed), "%s; ÷ 0.8 = %d.", p.sayNeed(), needed)
}

// growingHelps reports whether the pool, at its present size, is what held the peak back.
func (p *plan) growingHelps() bool {
	stillAsSmall := p.Settings.Max.Or(0) <= p.Load.Limit
	switch p.Load.Cause {
	case diagnose.Overload:
		return stillAsSmall
	case diagnose.PoolerQueue:
		return stillAsSmall && p.Driver.Pooler
	case diagnose.GateTooTight:
		return stillAsSmall && p.gateTooTight()
	case "":
		return p.Given.PeakRate > p.Load.PeakRate
	}
	return false
}

// poolFor is the maximum that leaves the callers outside the gate their share beside n permits.
func (p *plan) poolFor(n int) int {
	return max(roundUp(float64(n)/frame.GatedShare), n+p.outsideGate())
}

// outsideGate is the connections that callers outside the gate need.
func (p *plan) outsideGate() int { return max(1, roundUp(p.Load.Ungated/float64(p.Instances))) }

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
