package advise

import (
	"fmt"
	"math"
	"time"

	"github.com/poolwatch/poolwatch/internal/words"
)

const (
	// lateShare is the share of callers who may wait past the budget: the p99.
	lateShare = 0.01
	// safeFactor is how many times the ordinary load a gate, or a pool that is cut, must still carry.
	safeFactor = 3
	// maxServers is beyond any database, and ends the search for an absurd demand.
	maxServers = 100_000
)

// demand is what some callers ask of one instance: so many a second, who keep so many connections in use.
type demand struct{ rate, connections float64 }

func atPeak(r Route) Rate     { return r.Peak }
func ordinarily(r Route) Rate { return r.Ordinary }

func (p *plan) demandOf(routes []Route, when func(Route) Rate) (d demand) {
	for _, r := range routes {
		rate := when(r).PerSecond / float64(p.running())
		d = d.plus(demand{rate, rate * r.Hold.Seconds()})
	}
	return d
}

func (d demand) plus(more demand) demand {
	return demand{d.rate + more.rate, d.connections + more.connections}
}

func (d demand) times(factor float64) demand { return demand{d.rate * factor, d.connections * factor} }

func (d demand) hold() time.Duration {
	if d.rate == 0 {
		return 0
	}
	return duration(d.connections / d.rate)
}

// servers returns the fewest connections with which no more than a share
// of callers wait longer than wait, by Erlang's C formula.
func (d demand) servers(wait time.Duration, share float64) int {
	if d.connections == 0 {
		return 0
	}
	blocked := 1.0
	for n := 1.0; ; n++ {
		blocked = d.connections * blocked / (n + d.connections*blocked)
		if n <= d.connections && n < maxServers {
			continue
		}
		queued := n * blocked / (n - d.connections*(1-blocked))
		if queued*math.Exp(-(n-d.connections)*wait.Seconds()*d.rate/d.connections) <= share || n >= maxServers {
			return int(n)
		}
	}
}

// needOf is a demand with headroom for chance.
func (p *plan) needOf(d demand) int { return d.servers(p.WaitBudget/2, lateShare) }

// carried returns how many times a demand so many connections would carry.
func (p *plan) carried(d demand, connections int) float64 {
	low, high := 0.0, float64(connections)/d.connections
	for range 10 {
		if middle := (low + high) / 2; p.needOf(d.times(middle)) <= connections {
			low = middle
		} else {
			high = middle
		}
	}
	return low
}

// hasPeak reports whether anything says how busy the pool gets.
func (p *plan) hasPeak() bool { return p.Load.Peak || p.expectsMore && p.Load.Whole.Hold > 0 }

// whyNoDemand says why demand cannot be worked out, or is empty if it can.
func (p *plan) whyNoDemand() string {
	switch {
	case p.Distortion != "":
		return fmt.Sprintf("Fix the cause (%s) first: while it lasts, the pool's use says nothing of the size that it needs.", p.Distortion)
	case !p.hasPeak():
		return "With no peak seen, there is nothing to size it by. Run a load test, or give the pool's peak_rate in the settings."
	}
	return ""
}

// peak is all routes, each at its busiest. A source that counts no callers shows only how many there were at once.
func (p *plan) peak() demand {
	if d := p.demandOf(p.routes, atPeak); d.connections > 0 {
		return d
	}
	return demand{connections: p.Load.MostAtOnce / float64(p.running())}
}

// need is the peak with headroom: for chance, and for callers who came all at once.
func (p *plan) need() int {
	peak := p.peak()
	if peak.rate == 0 {
		return max(1, roundUp(peak.connections))
	}
	atOnce := p.Load.MostAtOnce / float64(p.running()) * float64(peak.hold()) / float64(peak.hold()+p.WaitBudget/2)
	return max(p.needOf(peak), roundUp(atOnce))
}

func (p *plan) sayNeed() string {
	peak := p.peak()
	if peak.rate == 0 {
		return fmt.Sprintf("Each instance has had up to %d callers at once", p.need())
	}
	return fmt.Sprintf("At the peak each instance gets %s callers a second for %s each. That keeps %s connections busy on average, and needs %d to absorb bursts",
		words.Number(peak.rate), say(peak.hold()), words.Number(peak.connections), p.need())
}

// shownRoutes is as many as a reader takes in.
const shownRoutes = 5

func (p *plan) sayLoad() []string {
	var inputs []string
	for _, r := range p.seen[:min(len(p.seen), shownRoutes)] {
		if r.Peak.PerSecond > 0 && r.Hold > 0 && p.Load.Peak {
			inputs = append(inputs, fmt.Sprintf("%s: %s a second at the peak and %s ordinarily, %s each",
				sayRoutes([]Route{r}, "all callers"), words.Number(r.Peak.PerSecond), words.Number(r.Ordinary.PerSecond), say(r.Hold)))
		}
	}
	if p.Given.PeakRate > 0 {
		inputs = append(inputs, fmt.Sprintf("expected peak %s callers a second, from the settings", words.Number(p.Given.PeakRate)))
	}
	if room, limited := p.room.Get(); limited {
		inputs = append(inputs, fmt.Sprintf("the budget has room for %d each: %s", room, sayLimit(p.roomLimit)))
	} else if p.Pooled {
		inputs = append(inputs, "it connects through a pooler whose limit on clients is not known")
	} else if p.Driver.UsesDatabase() {
		inputs = append(inputs, "no connection budget is known: add --database")
	}
	return inputs
}

func namesOf(routes []Route) (names []string) {
	for _, r := range routes {
		if r.Name != "" {
			names = append(names, r.Name)
		}
	}
	return names
}

func sayRoutes(routes []Route, unnamed string) string {
	if names := namesOf(routes); len(names) > 0 {
		return words.List(names, 3)
	}
	return unnamed
}

// sayFactor has two figures, which is as exact as a load is known.
func sayFactor(factor float64) string {
	if factor >= 10 {
		return words.Number(math.Floor(factor))
	}
	if factor < 0.1 {
		return "under 0.1"
	}
	return fmt.Sprintf("%.1f", math.Floor(10*factor)/10)
}
