package advise

import (
	"fmt"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

// dialsTogether is how much longer dials take when they all start at once.
const dialsTogether = 1.5

func (p *plan) adviseMinIdle() report.Recommendation {
	a := count(report.SettingMinIdle, p.Settings.MinIdle)
	size, sized := afterAdvice(p.max)
	now, known := p.Settings.MinIdle.Get()
	usual := min(int(size), roundUp(p.Load.UsualActive/float64(p.running())))
	cold := slices.ContainsFunc(p.Load.Troubles, func(t Trouble) bool { return wantsWarmth(t.Cause) })
	switch why := p.whyNoDemand(); {
	case sized && p.max.IsChange() && now > int(size):
		return a.set(size, "It cannot be above the new maximum.")
	case why != "" && (!cold || !sized):
		return a.withhold("%s", why)
	case !sized:
		return a.withhold("This source does not tell the maximum.")
	case p.Driver.MinIdleIsLimit && !known && !p.max.IsChange() && !p.ClosesIdle:
		return a.withhold("%s does not tell its idle limit, which should be the maximum. It is not closing connections that it needs again, so there is nothing to change.", p.Driver.Title)
	case p.Driver.MinIdleIsLimit:
		return a.set(size, "%s closes each connection that comes back above its idle limit, so the limit should be the maximum. It opens none ahead of need.", p.Driver.Title)
	case known && now == int(size):
		return a.keep("The pool keeps all its connections open, so a peak waits for no dial. To save connections, lower the maximum and not this.")
	case known && now == p.Settings.Max.Or(-1):
		return a.set(size, "The minimum equals the maximum now, so it should change with it.")
	case !known && !cold:
		return a.withhold("This source does not tell the minimum, which may be high enough already. Name the service's settings file in the target.")
	case cold || p.Load.Spiky && p.regrowth(int(size)-now) > p.WaitBudget:
		return a.set(size, "%s Keep them all open, or warm the pool before the event. To save connections, lower the maximum.", p.sayRegrowth(now, int(size)))
	case now >= usual:
		return a.keep("Usual demand is %s, and growing from there is within the wait budget.", words.Count(usual, "connection"))
	}
	return a.set(float64(usual), "Usual demand is %s, and growing from there is within the wait budget.", words.Count(usual, "connection"))
}

// sayWarmCarries says what load the advised minimum would carry.
func (p *plan) sayWarmCarries() string {
	warm, given := p.minIdle.Recommended.Get()
	size, _ := afterAdvice(p.max)
	peak := p.peak()
	if !given || peak.rate == 0 || warm == 0 || warm >= size {
		return ""
	}
	return fmt.Sprintf(" That serves about %s callers a second without opening a connection.", words.Number(warm*float64(p.running())/peak.hold().Seconds()))
}

// regrowth is how long the pool takes to open n more connections.
func (p *plan) regrowth(n int) time.Duration {
	if pause := p.Driver.SerialDialPause; pause > 0 {
		return time.Duration(n) * (p.Load.Dial + pause)
	}
	return max(p.Load.SlowDial, time.Duration(dialsTogether*float64(p.Load.Dial)))
}

func (p *plan) sayRegrowth(from, to int) string {
	text := fmt.Sprintf("A peak has to wait for %s", words.Count(to-from, "dial"))
	if pause := p.Driver.SerialDialPause; pause > 0 {
		text += fmt.Sprintf(", one at a time: %d × (%s + %s)", to-from, say(p.Load.Dial), say(pause))
	}
	return fmt.Sprintf("%s, which takes about %s against a wait budget of %s.", text, say(p.regrowth(to-from)), say(p.WaitBudget))
}
