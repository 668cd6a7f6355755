package view

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/report/palette"
	"github.com/poolwatch/poolwatch/internal/words"
	"github.com/poolwatch/poolwatch/ui/internal/chart"
)

// inPast reports whether the page is about a fixed range, and so says nothing of the present.
func (p *Page) inPast() bool { return p.span.isFixed() && p.Recording == nil }

// outcome is how a pool's callers fared during a range.
type outcome struct {
	facts    frame.Facts
	budget   string
	pool     frame.PoolFrame
	gate     frame.GateFrame
	impact   report.Impact
	state    report.State
	slowWait bool
}

// outcomeOf adds a timeline up. q is nil for a pool that no longer reports.
func outcomeOf(t report.Timeline, q *pool) outcome {
	budget := frame.DefaultWaitBudget
	if q != nil {
		budget = q.WaitBudget
	}
	t.Pool = frame.Assessed(t.Pool, budget)
	o := outcome{
		facts: t.Facts, budget: words.Duration(budget), state: report.StateOK, impact: report.ImpactOf(t),
		pool: frame.MergePoolFrames(frame.OverTime, t.Pool), gate: frame.MergeGateFrames(frame.OverTime, t.Gate),
	}
	o.slowWait = o.pool.WaitQuantile(0.99) > budget
	for i := range t.Pool {
		o.pool.Limit = max(o.pool.Limit, t.Pool[i].Limit)
		if state := report.StateOf(t.Pool[i:i+1], t.Facts); state.Rank() > o.state.Rank() {
			o.state = state
		}
	}
	if len(t.Pool) == 0 {
		o.facts, o.state = 0, report.StateUnknown
	}
	return o
}

func (o outcome) hurt() bool { return o.state.Rank() >= report.StateStrained.Rank() }

func (o outcome) figures() figures {
	tell := teller(o.facts, "no data in this range")
	wait := figure{label: "wait p99", value: words.Duration(o.pool.WaitQuantile(0.99)), note: "budget " + o.budget, bad: o.slowWait}
	if !o.facts.Has(frame.FactWaitQuantiles) && o.facts.Has(frame.FactWait) {
		wait = figure{label: "mean wait", value: words.Duration(o.pool.Wait.Mean()), note: wait.note}
	}
	timeouts := figure{label: "timeouts", value: words.Number(o.pool.Timeouts), note: "callers who gave up", bad: o.pool.Timeouts > 0}
	if o.facts.Has(frame.FactAttempts) {
		timeouts.note = "of " + words.Count(o.impact.Seen().Callers, "caller")
	}
	rejected := noGate
	if o.gate.Span > 0 {
		shed := report.SheddingOf(o.gate)
		rejected = figure{label: "rejected", value: words.Number(shed.Refused), note: words.Share(shed.Share()) + " of the gate's callers", bad: shed.Exceeds(report.ShedShare)}
	}
	return figures{
		inUse:   tell(frame.FactConnections, figure{label: "active", value: outOf(o.pool.Active.Max, o.pool.Limit), note: "at the peak", bad: o.state == report.StateExhausted}),
		waiting: tell(frame.FactWaiters, figure{label: "waiting", value: words.Number(o.pool.Waiters.Max), note: "at the peak", bad: o.hurt() && o.pool.Waiters.Max > 0}),
		wait:    tell(frame.FactWait, wait), timeouts: tell(frame.FactTimeouts, timeouts), rejected: tell(0, rejected),
	}
}

func (o outcome) headline() []figure {
	f := o.figures()
	harmed := figure{label: "harmed", value: words.Number(o.impact.Harmed), note: "waited too long or failed", bad: o.hurt() && o.impact.Harmed > 0}
	if !o.facts.CountsWaits() || !o.impact.Counted() {
		harmed = figure{label: "harmed", value: unknown, note: "no wait was seen to end"}
	}
	return []figure{f.inUse, f.waiting, f.wait, f.timeouts, f.rejected, teller(o.facts, "no data in this range")(0, harmed)}
}

// retrospect is what a page says of one pool in a past range.
type retrospect struct {
	past
	outcome  outcome
	findings []report.KeptFinding
}

func (p *Page) retrospectOf(ctx context.Context, of report.Subject, q *pool) retrospect {
	r := retrospect{past: p.pastOf(ctx, of)}
	findings, err := p.findingsDuring(ctx, of.PoolKey, p.shown())
	r.findings = where(findings, func(f report.KeptFinding) bool {
		return of.Instance == "" || len(f.Instances) == 0 || slices.Contains(f.Instances, of.Instance)
	})
	r.outcome, r.problem = outcomeOf(r.Timeline, q), cmp.Or(r.problem, err)
	return r
}

// pastBanner says of what time a page is, and leads back to the present.
func (p *Page) pastBanner(subject, summary string) banner {
	b := banner{color: palette.Unknown, word: "past", subject: subject, summary: summary, during: p.shown()}
	b.back, b.when = p.here("from", "", "to", ""), "not over yet"
	if ago := p.Report.Now.Sub(p.shown().To); ago >= 0 {
		b.when = sayAge(ago) + " ago"
	}
	return b
}

func (p *Page) retrospectBanner(r retrospect) banner {
	o := r.outcome
	b := p.pastBanner(saySubject(r.of), unharmed+" waited less than the budget of "+o.budget)
	shed := report.SheddingOf(o.gate)
	switch {
	case len(r.Pool) == 0:
		b.summary = "there is no data in this range"
	case o.hurt() && o.impact.Harmed == 0 && o.pool.DialsFailed > 0:
		b.summary = words.Count(o.pool.DialsFailed, "dial") + " failed"
	case o.hurt():
		b.summary = string(o.state) + "; " + sayToll(o.impact)
	case shed.Exceeds(report.ShedShare):
		b.color, b.summary = palette.Strained, fmt.Sprintf("a gate refused %s of its callers", words.Share(shed.Share()))
	case o.state == report.StateUnknown:
		b.summary = "its source could not tell whether callers were harmed"
	}
	if len(r.findings) > 0 {
		f := p.rootOf(r.findings)
		b.color, b.link, b.linkText = palette.Strained, p.findingLink(f.Finding), "Why? "+words.Spaced(f.Cause)
		if !o.hurt() {
			b.note = "There was a finding: " + f.Summary + "."
		}
	}
	if o.hurt() {
		b.color = palette.State(o.state)
	}
	return b
}

func saySubject(of report.Subject) string {
	if of.Instance != "" {
		return of.String() + " on " + of.Instance
	}
	return of.String()
}

// servedThen is one instance's part in a past range.
type servedThen struct {
	name     string
	timeline report.Timeline
	outcome  outcome
}

// instancesThen returns the first of those that served during the shown range, worst first, and how many there were.
func (p *Page) instancesThen(ctx context.Context, r *retrospect, q *pool) (served []servedThen, count int) {
	if p.History == nil || r.of.Instance != "" {
		return nil, 0
	}
	each, count, err := p.History.Instances(ctx, r.of.PoolKey, p.shown(), 2*maxRows)
	r.problem = cmp.Or(r.problem, err)
	for _, name := range slices.Sorted(maps.Keys(each)) {
		served = append(served, servedThen{name, each[name], outcomeOf(each[name], q)})
	}
	slices.SortStableFunc(served, func(a, b servedThen) int { return b.outcome.state.Rank() - a.outcome.state.Rank() })
	return served, count
}

// lifelinesThen draws the connections that were open in the shown range, from those that have closed and those that are still open.
func (p *Page) lifelinesThen(ctx context.Context, r *retrospect, q *pool, served []servedThen) chart.Chart {
	of := r.of
	if len(served) > 0 {
		of.Instance = served[0].name
	}
	var closes []frame.Event
	if p.History != nil {
		var err error
		closes, err = p.History.Closes(ctx, of, p.shown())
		r.problem = cmp.Or(r.problem, err)
	}
	in := report.InstanceWindow{PoolFeed: frame.PoolFeed{PoolStatus: frame.PoolStatus{Facts: cmp.Or(r.Facts, frame.AllFacts)}}}
	if q != nil {
		if live := q.Only(of.Instance).Instances; len(live) > 0 {
			in = live[0]
		}
	}
	lifelines := chart.Lifelines(in, closes, r.axis)
	if len(served) > 1 {
		lifelines.Of = of.Instance
	}
	return lifelines
}
