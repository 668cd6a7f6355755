package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/poolwatch/poolwatch/internal/model"
	"github.com/poolwatch/poolwatch/internal/palette"
)

// verdict is the answer to "what is wrong?".
type verdict struct {
	color palette.Color
	// word is a term of the glossary.
	word, lasted     string
	subject, summary string
	do, avoid        string
	// note and link stand in for do and avoid where there is nothing to do.
	note, link, linkText string
	// basis says how fine and how complete the data is.
	basis string
}

func (p *Page) verdictOn(q *pool) verdict {
	v := verdict{color: palette.State(q.state), word: string(q.state), subject: q.String(), basis: q.basis()}
	finding, explained := q.activeFinding()
	switch {
	case q.state == model.StateStale:
		v.lasted, v.summary = q.silence()
		v.do = "check that it is running and can be reached. Until then, nothing says that it is well."
		v.link, v.linkText = p.link("/targets"), "Targets"
	case explained:
		if q.state == model.StateOK || q.state == model.StateUnknown {
			v.color, v.word = palette.Strained, "at risk"
		}
		v.lasted, v.summary, v.do, v.avoid = sayAge(q.Now.Sub(finding.Since)), finding.Summary, finding.Do, finding.Avoid
		v.link, v.linkText = p.causeLink(finding.Cause), "Why? "+spaced(finding.Cause)
	case q.state == model.StateUnknown:
		v.summary = "its source cannot tell whether callers are harmed"
		v.link, v.linkText = p.link("/targets"), "What would tell more"
	case q.state == model.StateOK:
		v.summary = unharmed + " wait less than the budget of " + model.SayDuration(q.WaitBudget)
		v.note = q.calm()
	default:
		v.summary, v.note = q.harm(), "The cause is not known yet."
	}
	return v
}

// unharmed is all that a green verdict knows.
var unharmed = "at least " + model.SayShare(1-model.HarmShare) + " of callers"

// fleetVerdict is the verdict on the worst pool. It is green only if nothing else is wrong either.
func (p *Page) fleetVerdict() verdict {
	switch {
	case p.Report == nil:
		return verdict{color: palette.Unknown, word: "starting"}
	case len(p.pools) == 0 && downTargets(p.Report) > 0:
		return verdict{color: palette.Stale, word: "no data"}
	case len(p.pools) == 0:
		return verdict{color: palette.Unknown, word: "no pools"}
	}
	v := p.verdictOn(p.pools[0])
	if v.color != palette.OK {
		return v
	}
	if down := downTargets(p.Report); down > 0 {
		return verdict{color: palette.Stale, word: "incomplete", basis: v.basis, link: p.link("/targets"), linkText: "Targets",
			summary: fmt.Sprintf("%d of %s silent", down, model.SayCount(len(p.Report.Targets), "target")),
			note:    "The pools that still report are well."}
	}
	// A pool's alert outlasts its harm on purpose; the pool's own state is the newer news.
	for _, alert := range firing(p.Report) {
		if !strings.HasPrefix(alert.Name, "Pool") {
			return verdict{color: palette.Severity(alert.Labels.Severity), word: "alert", lasted: sayAge(p.Report.Now.Sub(alert.Since)),
				subject: alert.Name, summary: alert.Annotations.Summary, note: alert.Annotations.Description,
				basis: v.basis, link: p.link("/alerts"), linkText: "Alerts"}
		}
	}
	if len(p.pools) > 1 && len(p.pools[0].findings) == 0 {
		v.subject, v.summary = fmt.Sprintf("All %s pools", model.SayNumber(len(p.pools))), unharmed+" wait less than their budget"
		v.note = p.pools[0].String() + ": " + v.note
	}
	return v
}

func (p *Page) overviewVerdict() verdict {
	if named := p.pool(p.Key()); named != nil {
		return p.verdictOn(named)
	}
	return p.fleetVerdict()
}

func (p *pool) basis() string {
	var coarsest time.Duration
	for _, in := range p.Instances {
		coarsest = max(coarsest, in.Resolution)
	}
	database := "no database view"
	if p.Database != nil && !p.Database.Silent(p.Now) {
		database = "database seen"
	}
	return fmt.Sprintf("%s · every %s · %s", p.reporting(), model.SayDuration(coarsest), database)
}

func (p *pool) silence() (lasted, summary string) {
	var silent []string
	var last time.Time
	for _, in := range p.Instances {
		if in.Stale {
			silent = append(silent, in.Instance)
			latest, _ := in.Latest()
			last = earliest(last, cmp.Or(latest.End, in.LastSeen))
		}
	}
	return sayAge(p.Now.Sub(last)), "no news from " + sayList(silent, 3)
}

func (p *pool) harm() string {
	now := p.Summary(nowSpan)
	harm := now.Harm(p.WaitBudget)
	if harm.Harmed == 0 && now.DialsFailed > 0 {
		return "dials fail at " + perSecond(now.Period, now.DialsFailed)
	}
	return fmt.Sprintf("%s of callers wait longer than %s or give up, with %s connections active",
		model.SayShare(harm.Share()), model.SayDuration(p.WaitBudget), outOf(now.Active.Max, now.Limit))
}

// calm says what is worth knowing about a pool that is well.
func (p *pool) calm() string {
	if gate := p.GateSummary(nowSpan); gate.Rejected() > 0 {
		return fmt.Sprintf("The gate turns away %s to keep the pool well, which is its job.", perSecond(gate.Period, gate.Rejected()))
	}
	if len(p.findings) > 0 {
		last := slices.MaxFunc(p.findings, func(a, b model.Finding) int { return a.Until.Or(p.Now).Compare(b.Until.Or(p.Now)) })
		return fmt.Sprintf("The last trouble (%s) ended %s ago.", spaced(last.Cause), sayAge(p.Now.Sub(last.Until.Or(p.Now))))
	}
	if now := p.Summary(nowSpan); p.Facts().Has(model.FactAttempts) && now.Attempts > 0 {
		return fmt.Sprintf("Serving %s callers a second.", model.SayNumber(now.Rate(now.Attempts)))
	}
	return "Nothing needs doing."
}

// firing returns the alerts that somebody should look at.
func firing(report *model.Report) []model.Alert {
	return slices.DeleteFunc(slices.Clone(report.Alerts), func(a model.Alert) bool {
		return a.State != model.AlertFiring || a.Labels.Severity == model.SeverityNone
	})
}

func downTargets(report *model.Report) (down int) {
	for _, target := range report.Targets {
		if target.Down {
			down++
		}
	}
	return down
}

// freshness says how old the newest frame is.
func (p *Page) freshness() string {
	var newest time.Time
	for _, q := range p.pools {
		for _, in := range q.Instances {
			if n := len(in.Frames); n > 0 && in.Frames[n-1].End.After(newest) {
				newest = in.Frames[n-1].End
			}
		}
	}
	if newest.IsZero() {
		return "no data yet"
	}
	return model.SayDuration(max(p.Report.Now.Sub(newest), 100*time.Millisecond).Round(100*time.Millisecond)) + " old"
}
