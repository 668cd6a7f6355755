package view

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/judge/verdict"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/report/palette"
	"github.com/poolwatch/poolwatch/internal/words"
)

// banner is a verdict in words.
type banner struct {
	color palette.Color
	// word is a term of the glossary.
	word, lasted string
	// One about the past says when in place of how long, with the range that it is about and the way back to the present.
	when, back string
	during     report.Range

	subject, summary string
	do, avoid        string
	// note and link stand in for do and avoid where there is nothing to do.
	note, link, linkText string
	// basis says how fine and how complete the data is.
	basis string
}

// unharmed is all that a green verdict knows.
var unharmed = "at least " + words.Share(1-frame.HarmShare) + " of callers"

// bannerFor words a verdict. q is the pool that it is about, and may be nil.
func (p *Page) bannerFor(v report.Verdict, q *pool) banner {
	b := banner{color: palette.Verdict(v), word: string(v.Word), subject: v.Subject, summary: v.Reason}
	if q != nil {
		b.basis = q.basis()
	}
	switch {
	case v.Alert != nil:
		b.lasted = sayAge(p.Report.Now.Sub(v.Alert.Since))
		b.note = v.Alert.Annotations.Description
		b.link, b.linkText = p.link("/alerts"), "Alerts"
		if finding, explained := q.activeFinding(); explained {
			b.link, b.linkText = p.findingLink(finding), "Why? "+words.Spaced(finding.Cause)
		}
	case v.Word == report.VerdictIncomplete:
		b.note = "What can be seen is well. Nothing says that the rest is."
		b.link, b.linkText = p.link("/targets"), "Targets"
	case q != nil:
		p.explain(&b, q)
	}
	return b
}

// explain adds what a pool's own figures and findings say about its verdict.
func (p *Page) explain(b *banner, q *pool) {
	b.subject = q.String()
	finding, explained := q.activeFinding()
	switch {
	case q.verdict.Word == report.VerdictStale:
		b.lasted, b.summary = q.silence()
		b.do = "check that it is running and can be reached. Until then, nothing says that it is well."
		b.link, b.linkText = p.link("/targets"), "Targets"
	case explained:
		b.lasted = sayAge(q.Now.Sub(finding.Since))
		b.do, b.avoid = finding.Do, finding.Avoid
		b.link, b.linkText = p.findingLink(finding), "Why? "+words.Spaced(finding.Cause)
	case q.verdict.Word == report.VerdictShedding:
		b.note = "That keeps the pool behind it well, but those callers are not served."
		b.link, b.linkText = p.link("/runbooks/alerts")+"#gateshedding", "What to do"
	case q.verdict.Word == report.VerdictUnknown:
		b.link, b.linkText = p.link("/targets"), "What would tell more"
	case q.verdict.Word == report.VerdictOK:
		b.summary = unharmed + " wait less than the budget of " + words.Duration(q.WaitBudget)
		b.note = q.noteWhileWell()
		if last, had := q.lastFinding(); had {
			b.link, b.linkText = p.findingLink(last), "The last trouble"
		}
	default:
		b.summary, b.note = q.harm(), "The cause is not known yet."
	}
}

func (p *Page) poolBanner(q *pool) banner { return p.bannerFor(q.verdict, q) }

func (p *Page) fleetVerdict() report.Verdict {
	if p.Report == nil {
		return report.Verdict{Word: report.VerdictStarting}
	}
	return p.Report.Verdicts.Fleet
}

// overviewBanner is about q if the query names it, or if nothing in the fleet is worse.
func (p *Page) overviewBanner(q *pool) banner {
	v := p.fleetVerdict()
	if !p.namesPool() && verdict.Urgency(v) > verdict.Urgency(q.verdict) {
		return p.bannerFor(v, p.pool(v.Pool))
	}
	b := p.poolBanner(q)
	if !p.namesPool() && v.Word == report.VerdictOK && len(p.pools) > 1 {
		b.subject, b.summary = fmt.Sprintf("All %s pools", words.Number(len(p.pools))), unharmed+" wait less than their budget"
		b.note, b.basis = "Shown below is "+q.String()+". "+b.note, p.fleetBasis()
	}
	return b
}

// fleetBasis is for a green verdict, under which every instance reports.
func (p *Page) fleetBasis() string {
	instances, step := map[[2]string]bool{}, frame.FrameLength
	for _, q := range p.pools {
		step = max(step, q.Step())
		for i := range q.Instances {
			instances[[2]string{q.Service, q.Instances[i].Instance}] = true
		}
	}
	return fmt.Sprintf("on %s · every %s or sooner", words.Count(len(instances), "instance"), words.Duration(step))
}

func (p *Page) saleBanner(service string) banner {
	v := p.Report.Verdicts.Sales[service]
	b := p.bannerFor(v, p.pool(v.Pool))
	if v.Word == report.VerdictOK {
		b.subject, b.summary = service, "the sale sees its servers, and nothing hurts it now"
	}
	return b
}

func (p *pool) basis() string {
	database := "no database view"
	if p.Database != nil && p.Database.ProblemAt(p.Now) == "" {
		database = "database seen"
	}
	return fmt.Sprintf("%d of %s · every %s · %s", len(p.Fresh()), words.Count(len(p.Instances), "instance"), words.Duration(p.Step()), database)
}

func (p *pool) silence() (lasted, summary string) {
	var silent []string
	var last time.Time
	for _, in := range p.Instances {
		if in.Stale {
			silent = append(silent, in.Instance)
			latest, _ := in.Latest()
			last = frame.Earlier(last, cmp.Or(latest.End, in.LastSeen))
		}
	}
	return sayAge(p.Now.Sub(last)), "no news from " + words.List(silent, 3)
}

func (p *pool) harm() string {
	now, _ := p.lastSecond()
	harm := now.Harm
	if !p.Facts().CountsWaits() && now.Waiting.Count > 0 {
		return fmt.Sprintf("%s stand in its queue, with %s connections active", words.Count(now.Waiting.Count, "caller"), outOf(now.Active.Max, now.Limit))
	}
	if harm.Harmed() == 0 && now.DialsFailed > 0 {
		return "dials fail at " + perSecond(now.Period, now.DialsFailed)
	}
	return fmt.Sprintf("%s of callers wait longer than %s or give up, with %s connections active",
		words.Share(harm.Share()), words.Duration(p.WaitBudget), outOf(now.Active.Max, now.Limit))
}

// noteWhileWell says what is worth knowing about a pool that is well.
func (p *pool) noteWhileWell() string {
	now, gate := p.lastSecond()
	if gate.Rejected() > 0 {
		return fmt.Sprintf("The gate turns away %s to keep the pool well, which is its job.", perSecond(gate.Period, gate.Rejected()))
	}
	if last, had := p.lastFinding(); had {
		return fmt.Sprintf("The last trouble (%s) ended %s ago.", words.Spaced(last.Cause), sayAge(p.Now.Sub(last.Until.Or(p.Now))))
	}
	if p.Facts().Has(frame.FactAttempts) && now.Attempts > 0 {
		return fmt.Sprintf("Serving %s callers a second.", words.Number(now.Rate(now.Attempts)))
	}
	return "Nothing needs doing."
}

func (p *pool) lastFinding() (report.Finding, bool) {
	if len(p.findings) == 0 {
		return report.Finding{}, false
	}
	return slices.MaxFunc(p.findings, func(a, b report.Finding) int { return a.Until.Or(p.Now).Compare(b.Until.Or(p.Now)) }), true
}

// firing reports whether somebody should look at an alert.
func firing(a report.Alert) bool {
	return a.State == report.AlertFiring && a.Labels.Severity != report.SeverityNone
}

func downTargets(rep *report.Report) int {
	return countOf(rep.Sources(), func(t report.Target) bool { return t.Down })
}

// freshness says how old the newest frame is.
func (p *Page) freshness() string {
	var newest time.Time
	for _, q := range p.pools {
		newest = frame.Later(newest, q.LastEnd())
	}
	if newest.IsZero() {
		return "no data yet"
	}
	return words.Duration(max(p.Report.Now.Sub(newest), 100*time.Millisecond).Round(100*time.Millisecond)) + " old"
}
