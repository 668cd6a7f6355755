package advise

import (
	"fmt"
	"math"
	"time"

	"github.com/poolwatch/poolwatch/internal/words"
)

// lateShare is the share of callers who may wait past the budget: the p99.
const lateShare = 0.01

// hasPeak reports whether anything says how busy the pool gets.
func (p *plan) hasPeak() bool { return p.Load.Peak || p.Given.PeakRate > 0 && p.Load.Hold > 0 }

// whyNoDemand says why demand cannot be worked out, or is empty if it can.
func (p *plan) whyNoDemand() string {
	switch {
	case p.Distortion != "":
		return fmt.Sprintf("Hold times say nothing of demand during this %s: fix that first.", p.Distortion)
	case !p.hasPeak():
		return "There is no peak seen. Run a load test, or give the pool's peak_rate in the settings."
	}
	return ""
}

func (p *plan) peakRate() float64 { return max(p.Load.PeakRate, p.Given.PeakRate) }

// demand is the connections that each instance has in use at the peak, by Little's law.
func (p *plan) demand() float64 {
	if p.Load.Hold == 0 || p.peakRate() == 0 {
		return p.Load.MostAtOnce / float64(p.Instances)
	}
	return p.peakRate() * p.Load.Hold.Seconds() / float64(p.Instances)
}

// need is demand with headroom: for chance, and for callers who came all at once.
func (p *plan) need() int {
	hold := p.Load.Hold
	if hold == 0 {
		return max(1, roundUp(p.demand()))
	}
	atOnce := p.Load.MostAtOnce / float64(p.Instances) * float64(hold) / float64(hold+p.WaitBudget/2)
	return max(serversFor(p.demand(), hold, p.WaitBudget/2), roundUp(atOnce))
}

// serversFor returns the fewest connections with which no more than lateShare
// of callers wait longer than wait, by Erlang's C formula.
func serversFor(demand float64, hold, wait time.Duration) int {
	blocked := 1.0
	for n := 1.0; ; n++ {
		blocked = demand * blocked / (n + demand*blocked)
		if n <= demand && n < maxServers {
			continue
		}
		queued := n * blocked / (n - demand*(1-blocked))
		if queued*math.Exp(-(n-demand)*float64(wait)/float64(hold)) <= lateShare || n >= maxServers {
			return int(n)
		}
	}
}

// maxServers is beyond any database, and ends the search for an absurd demand.
const maxServers = 100_000

func (p *plan) sayNeed() string {
	if p.Load.Hold == 0 || p.peakRate() == 0 {
		return fmt.Sprintf("Each instance has had up to %d callers at once", p.need())
	}
	return fmt.Sprintf("%s callers a second × %s = %s in use, and %d with headroom",
		words.Number(p.peakRate()/float64(p.Instances)), say(p.Load.Hold), words.Number(p.demand()), p.need())
}

func (p *plan) sayLoad() []string {
	var inputs []string
	if p.Load.Peak && p.Load.PeakRate > 0 {
		inputs = append(inputs, fmt.Sprintf("peak %s callers a second over %s, usually %s",
			words.Number(p.Load.PeakRate), words.Count(p.Instances, "instance"), words.Number(p.Load.UsualRate)))
	}
	if p.Given.PeakRate > 0 {
		inputs = append(inputs, fmt.Sprintf("expected peak %s callers a second, from the settings", words.Number(p.Given.PeakRate)))
	}
	if p.Load.Hold > 0 {
		inputs = append(inputs, "uncontended hold "+say(p.Load.Hold))
	}
	if room, limited := p.room.Get(); limited {
		inputs = append(inputs, fmt.Sprintf("the budget has room for %d each: %s", room, sayLimit(p.roomLimit)))
	} else if p.Pooled {
		inputs = append(inputs, "it connects through a pooler whose limit on clients is not known")
	} else {
		inputs = append(inputs, "no connection budget is known: add --database")
	}
	return inputs
}
