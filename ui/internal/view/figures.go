package view

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

// figure is one number in words, with what it is and how to read it.
type figure struct {
	// label is a term of the glossary.
	label, value, note string
	// bad marks a figure that shows harm.
	bad bool
}

// figures are a pool's last second.
type figures struct {
	inUse, waiting, wait, timeouts, rejected figure
}

var noGate = figure{label: "rejected", value: "no gate", note: "every caller reaches the pool"}

// teller returns a function that passes a figure on if the facts cover it. whyNone is for when there are none at all.
func teller(facts frame.Facts, whyNone string) func(needs frame.Facts, f figure) figure {
	return func(needs frame.Facts, f figure) figure {
		switch {
		case facts == 0:
			return figure{label: f.label, value: unknown, note: whyNone}
		case !facts.Has(needs):
			return figure{label: f.label, value: unknown, note: "this source cannot tell"}
		}
		return f
	}
}

// freshFacts is what can be told of the pool's present.
func (p *pool) freshFacts() frame.Facts {
	if len(p.Fresh()) == 0 {
		return 0
	}
	return p.Facts()
}

// lastSecond adds up the charts' last steps, so that no figure exceeds their peaks. Each instance's
// own last second may be newer than those, and its peak may not have come with the others'.
func (p *pool) lastSecond() (frame.PoolFrame, frame.GateFrame) {
	fresh := p.PoolWindow
	fresh.Instances, fresh.Departed = p.Fresh(), nil
	if len(fresh.Instances) < 2 {
		return p.Summary(nowSpan), p.GateSummary(nowSpan)
	}
	end := fresh.LastCompleteStep()
	t := fresh.Timeline(report.Range{From: end.Add(-max(nowSpan, fresh.Step())), To: end}, fresh.Step())
	return frame.MergePoolFrames(frame.OverTime, t.Pool), frame.MergeGateFrames(frame.OverTime, t.Gate)
}

func (p *pool) figures() figures {
	now, gate := p.lastSecond()
	facts := p.freshFacts()
	tell := teller(facts, "no fresh data")
	rejected := noGate
	if gate.Span > 0 {
		rejected.value = perSecond(gate.Period, gate.Rejected())
		rejected.note = "by a gate of " + words.Count(gate.Permits, "permit")
		rejected.bad = p.verdict.Word == report.VerdictShedding && gate.Rejected() > 0
	}
	return figures{
		// Both are the second's peak, or a pool that has just lost its connections would have more in use than open.
		inUse: tell(frame.FactConnections, figure{label: "active", value: outOf(now.Active.Max, now.Limit),
			note: words.Number(max(now.Total.Max, now.Active.Max)) + " open; this second’s peak", bad: p.verdict.Word == report.VerdictExhausted}),
		waiting: tell(frame.FactWaiters, figure{label: "waiting", value: words.Number(now.Waiters.Max),
			note: longestWait(now, facts), bad: p.hurts() && now.Waiters.Max > 0}),
		wait: tell(frame.FactWait, p.waitFigure(now)),
		timeouts: tell(frame.FactTimeouts, figure{label: "timeouts", value: perSecond(now.Period, now.Timeouts),
			note: arrivals(now, facts), bad: now.Timeouts > 0}),
		rejected: tell(0, rejected),
	}
}

func (p *pool) waitFigure(now frame.PoolFrame) figure {
	label, wait := "wait p99", now.WaitQuantile(0.99)
	if facts := p.Facts(); !facts.Has(frame.FactWaitQuantiles) && facts.Has(frame.FactWait) {
		label, wait = "mean wait", now.Wait.Mean()
	}
	return figure{label: label, value: words.Duration(wait), note: "budget " + words.Duration(p.WaitBudget), bad: wait > p.WaitBudget}
}

func longestWait(now frame.PoolFrame, facts frame.Facts) string {
	if now.Waiting.Count == 0 || !facts.CountsWaits() {
		return "callers with no connection"
	}
	// Callers come and go in a standing queue, and this source cannot tell them apart.
	if !facts.Has(frame.FactWaiterAges) {
		return "a queue has stood for " + words.Duration(now.Waiting.Max)
	}
	return "the oldest for " + words.Duration(now.Waiting.Max)
}

func arrivals(now frame.PoolFrame, facts frame.Facts) string {
	// Those who give up now arrived earlier, so they can be more than arrive now.
	if !facts.Has(frame.FactAttempts) || now.Timeouts > now.Attempts {
		return "callers who gave up"
	}
	return "of " + perSecond(now.Period, now.Attempts) + " arriving"
}

func (p *pool) headline() []figure {
	f := p.figures()
	return []figure{f.inUse, f.waiting, f.wait, f.timeouts, f.rejected, p.databaseFigure()}
}

func (p *pool) databaseFigure() figure {
	if p.Database == nil {
		return figure{label: "database", value: unknown, note: "not watched"}
	}
	f := sessionsFigure(*p.Database, p.Now)
	f.label = "database"
	if f.value == unknown {
		return f
	}
	f.note = "sessions " + f.note
	// A slow server is asked less often, and the pool may have grown since.
	latest, _ := p.Database.Latest()
	if age := p.Now.Sub(latest.End); age > nowSpan {
		f.note += ", " + sayAge(age) + " ago"
	}
	return f
}

// The size of a sparkline's view box, and how much of the past it shows.
const (
	sparkWidth, sparkHeight = 60, 20
	sparkStep               = 2 * time.Second
)

// sparkline draws the peaks of active connections as a share of the maximum, as an SVG path.
func (p *pool) sparkline() string {
	var active [sparkWidth]float64
	var ceiling float64
	end := p.Now.Truncate(sparkStep).Add(sparkStep)
	for n, in := range p.Served() {
		var peaks [sparkWidth]int32
		var limit int32
		for i := range in.Frames {
			f := &in.Frames[i]
			limit = max(limit, f.Limit, f.Total.Max)
			age := end.Sub(f.End)
			for slot := max(0, int(age/sparkStep)); slot <= min(sparkWidth-1, int((age+f.Span-1)/sparkStep)); slot++ {
				peaks[slot] = max(peaks[slot], f.Active.Max)
			}
		}
		if n < len(p.Instances) {
			ceiling += float64(limit)
		}
		for slot, peak := range peaks {
			active[slot] += float64(peak)
		}
	}
	var path strings.Builder
	fmt.Fprintf(&path, "M%d %d", sparkWidth, sparkHeight)
	last := 0
	for slot, n := range active {
		if height := int(math.Ceil(sparkHeight * min(1, n/max(ceiling, 1)))); height != last {
			fmt.Fprintf(&path, "H%dV%d", sparkWidth-slot, sparkHeight-height)
			last = height
		}
	}
	fmt.Fprintf(&path, "H0V%dZ", sparkHeight)
	return path.String()
}
