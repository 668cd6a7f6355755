package view

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/report/palette"
	"github.com/poolwatch/poolwatch/internal/words"
)

const (
	// findingSlack is how far from a finding's span the time in its address may be.
	findingSlack = 5 * time.Second
	// ruleLag is how long after its harm a Prometheus rule may still fire.
	ruleLag = 10 * time.Minute
	// leastLead is how much of the time around a finding its charts show, at least.
	leastLead = 10 * time.Second
)

func (p *Page) findingLink(f report.Finding) string { return p.link("/finding") + "?" + f.Query() }

func (p *Page) spanOf(f report.Finding) report.Range {
	return report.Range{From: f.Since, To: f.Until.Or(p.Report.Now)}
}

func overlap(a, b report.Range) bool { return !a.From.After(b.To) && !b.From.After(a.To) }

// findingsDuring returns a pool's findings that overlap r, latest first: an active one as it is now, and the others as they were at their worst.
func (p *Page) findingsDuring(ctx context.Context, key frame.PoolKey, r report.Range) (findings []report.KeptFinding, err error) {
	var stored []report.KeptFinding
	if p.History != nil {
		stored, err = p.History.Findings(ctx, key, r)
	}
	for _, f := range p.Report.Findings {
		if f.PoolKey == key && overlap(p.spanOf(f), r) {
			stored = append(stored, report.KeptFinding{Finding: f})
		}
	}
	// History and the report may both have one, and a restart of the dashboard finds one again.
	for _, f := range stored {
		i := slices.IndexFunc(findings, func(k report.KeptFinding) bool {
			return k.Cause == f.Cause && overlap(p.spanOf(k.Finding), p.spanOf(f.Finding))
		})
		if i < 0 {
			findings = append(findings, f)
		} else {
			findings[i] = joined(findings[i], f)
		}
	}
	slices.SortStableFunc(findings, func(a, b report.KeptFinding) int { return b.Since.Compare(a.Since) })
	return findings, err
}

func joined(kept, again report.KeptFinding) report.KeptFinding {
	since := frame.Earlier(kept.Since, again.Since)
	switch {
	case again.Active():
		kept.Finding = again.Finding
	case !kept.Active():
		kept.Until = frame.Known(frame.Later(kept.Until.Or(since), again.Until.Or(since)))
	}
	kept.Since = since
	return kept
}

// rootOf picks the latest finding or, if that is unexplained, one of the same time that names a cause.
func (p *Page) rootOf(findings []report.KeptFinding) report.KeptFinding {
	then := p.spanOf(findings[0].Finding)
	then.From = then.From.Add(-findingSlack)
	named := func(f report.KeptFinding) bool {
		return f.Cause != report.CauseUnexplained && overlap(p.spanOf(f.Finding), then)
	}
	return findings[max(0, slices.IndexFunc(findings, named))]
}

func withoutBlockers(kept []report.KeptFinding) []report.Finding {
	findings := make([]report.Finding, len(kept))
	for i, f := range kept {
		findings[i] = f.Finding
	}
	return findings
}

// Dossier is a finding with all that bears on it.
type Dossier struct {
	report.KeptFinding
	// others are the pool's other findings of that time that name a cause.
	others []report.KeptFinding
	// incident is the one that it was part of, or nil.
	incident *report.Recording
	// pool is nil if it no longer reports.
	pool *pool
	// charts covers some time on either side, and during the finding's own.
	charts, during past
	advice         report.Advice
	// blockersGone is set if the finding goes on, and its blockers are those that it had earlier.
	blockersGone bool
}

// Dossier finds the finding that the query names. One that leaves out its cause or its time means the
// latest, and gives an Elsewhere: that finding's own address or, if there is none, the pool's page of the time.
func (p *Page) Dossier(ctx context.Context) (*Dossier, error) {
	key, cause, at := p.Key(), report.Cause(p.Query.Get("cause")), p.Report.Now
	if p.Query.Has("at") {
		var err error
		if at, err = parseTime(p.Query, "at"); err != nil {
			return nil, err
		}
	}
	if cause == "" || !p.Query.Has("at") {
		return nil, p.latestFinding(ctx, cause, at)
	}
	near := report.Range{From: at.Add(-findingSlack), To: at.Add(findingSlack)}
	findings, err := p.findingsDuring(ctx, key, near)
	d := &Dossier{pool: p.pool(key)}
	findings = where(findings, func(f report.KeptFinding) bool { return f.Cause == cause })
	if len(findings) == 0 {
		findings = p.findingsOfIncident(ctx, cause, near)
	}
	if len(findings) == 0 {
		return nil, cmp.Or(err, error(Missing(fmt.Sprintf("%s has no finding %q from that time. It may have expired, or the dashboard may keep no history.", key, cause))))
	}
	distance := func(f report.KeptFinding) time.Duration {
		return max(0, f.Since.Sub(at), at.Sub(p.spanOf(f.Finding).To))
	}
	d.KeptFinding = slices.MinFunc(findings, func(a, b report.KeptFinding) int { return cmp.Compare(distance(a), distance(b)) })
	d.gather(ctx, p)
	return d, nil
}

func (p *Page) latestFinding(ctx context.Context, cause report.Cause, at time.Time) error {
	before := report.Range{From: at.Add(-ruleLag), To: at}
	findings, _ := p.findingsDuring(ctx, p.Key(), before) // The pool's page says what is wrong with history.
	findings = where(findings, func(f report.KeptFinding) bool { return cmp.Or(cause, f.Cause) == f.Cause })
	switch {
	case len(findings) > 0:
		return Elsewhere(p.findingLink(p.rootOf(findings).Finding))
	case p.Report.Now.Sub(at) < defaultSpan:
		return Elsewhere(p.poolLink("/pool", p.Key()))
	}
	return Elsewhere(p.link("/pool", "service", p.Key().Service, "pool", p.Key().Pool, "from", millis(before.From), "to", millis(before.To)))
}

// incidentDuring returns the pool's incident that overlaps r, or nil.
func (p *Page) incidentDuring(ctx context.Context, r report.Range) *report.Recording {
	if p.History == nil {
		return nil
	}
	for _, i := range p.History.Incidents() {
		if i.PoolKey == p.Key() && i.Name == "" && overlap(report.Range{From: i.Since, To: i.Until.Or(p.Report.Now)}, r) {
			recording, _ := p.History.Recording(ctx, i.ID) // The page does without one that cannot be read.
			return recording
		}
	}
	return nil
}

// findingsOfIncident serves the histories that kept findings only as part of an incident.
func (p *Page) findingsOfIncident(ctx context.Context, cause report.Cause, r report.Range) (findings []report.KeptFinding) {
	recording := p.incidentDuring(ctx, r)
	if recording == nil {
		return nil
	}
	for _, f := range recording.Report.Findings {
		if f.Cause == cause {
			f.Until = cmp.Or(f.Until, recording.Incident.Until, frame.Known(recording.Range.To))
			findings = append(findings, report.KeptFinding{Finding: f, Blockers: recording.AtWorst().Pools[0].Blockers()})
		}
	}
	return findings
}

func (d *Dossier) gather(ctx context.Context, p *Page) {
	span := wholeSeconds(p.spanOf(d.Finding))
	others, _ := p.findingsDuring(ctx, d.PoolKey, report.Range{From: span.From, To: span.To.Add(findingSlack)}) // The charts say what is wrong with history.
	d.others = where(others, func(f report.KeptFinding) bool { return f.Cause != d.Cause && f.Cause != report.CauseUnexplained })

	lead := max(leastLead, span.Length()/4).Truncate(time.Second)
	p.anchor = report.Range{From: span.From.Add(-lead), To: span.To.Add(lead)}
	if d.Active() {
		p.anchor.To, d.advice = span.To, p.Report.AdviceOn(d.PoolKey)
		d.updateBlockers()
	} else if d.incident = p.incidentDuring(ctx, span); d.incident != nil {
		d.advice = d.incident.Report.AdviceOn(d.PoolKey)
	}

	of := report.Subject{PoolKey: d.PoolKey}
	// An incident keeps its seconds for longer than the rest of history does.
	if d.incident != nil && !d.incident.Range.To.Before(span.To) {
		p.Recording = d.incident
	}
	d.during = p.pastIn(ctx, of, span)
	d.charts = p.pastOf(ctx, of)
	d.charts.axis.Incidents = []report.Range{span}
	if !p.span.isFixed() {
		d.charts.ranking, d.charts.ranked = d.during.ranking, span
	}
}

// updateBlockers prefers the present ones to those that were kept.
func (d *Dossier) updateBlockers() {
	var present []report.Blocker
	if d.pool != nil {
		present = d.pool.Blockers()
	}
	d.blockersGone = len(present) == 0
	if !d.blockersGone {
		d.Blockers = present
	}
}

func (d *Dossier) banner(p *Page) banner {
	span := p.spanOf(d.Finding)
	b := banner{color: palette.Unknown, word: "over", when: "lasted " + sayAge(wholeSeconds(span).Length()), during: wholeSeconds(span)}
	if d.Active() {
		b = banner{color: palette.Strained, word: string(report.VerdictAtRisk), lasted: sayAge(span.Length())}
		if d.pool != nil {
			b.color, b.word, b.basis = palette.Verdict(d.pool.verdict), string(d.pool.verdict.Word), d.pool.basis()
		}
	}
	b.subject, b.summary = d.String(), d.Summary
	// The verdict on the pool's first finding also says if its harm has just ended.
	if root, has := d.pool.activeFinding(); has && d.Active() && root.Cause == d.Cause && d.pool.verdict.Word == report.VerdictAtRisk {
		b.summary = d.pool.verdict.Reason
	}
	b.link, b.linkText = p.link("/pool", "service", d.Service, "pool", d.Pool), "The pool now"
	return b
}

// changesOf keeps the settings that should change or, if there is none, the first, which says why not.
func changesOf(advice report.Advice) report.Advice {
	changes := where(advice.Settings, report.Recommendation.IsChange)
	if len(changes) == 0 {
		changes = first(advice.Settings, 1)
	}
	advice.Settings = changes
	return advice
}

func (d *Dossier) title() string { return words.Spaced(d.Cause) + " on " + d.String() }

// showsBlockers leaves out those that have nothing to do with the finding, unless there is nothing else to go on.
func (d *Dossier) showsBlockers() bool {
	locked := slices.ContainsFunc(d.during.ranking.Rows, func(row report.RankedRow) bool { return row.Key.Doing == frame.DoingLock })
	return len(d.Blockers) > 0 && (locked || len(d.during.ranking.Rows) == 0)
}

// showsBlame is false for a long statement that the evidence has just given in full.
func showsBlame(f report.Finding) bool {
	told := slices.ContainsFunc(f.Evidence, func(line string) bool { return strings.Contains(line, f.Blame) })
	return f.Blame != "" && (!told || len(f.Blame) <= longStatement)
}
