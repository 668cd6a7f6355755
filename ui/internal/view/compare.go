package view

import (
	"fmt"
	"slices"
	"strings"

	"github.com/poolwatch/poolwatch/internal/judge/compare"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/report/palette"
	"github.com/poolwatch/poolwatch/internal/words"
	"github.com/poolwatch/poolwatch/ui/internal/chart"
)

// offeredIncidents bounds the lists to choose from. An older incident's own page leads here too.
const offeredIncidents = 100

// comparables returns the recordings, then the latest incidents and any that the query has.
func (p *Page) comparables() []report.Incident {
	var recordings, incidents []report.Incident
	for _, i := range p.History.Incidents() {
		switch {
		case i.Name != "":
			recordings = append(recordings, i)
		case len(incidents) < offeredIncidents || i.ID == p.Query.Get("before") || i.ID == p.Query.Get("after"):
			incidents = append(incidents, i)
		}
	}
	return append(recordings, incidents...)
}

func sayComparable(i report.Incident) string {
	return fmt.Sprintf("%s · %s · %s", incidentName(i), i.PoolKey, i.Since.UTC().Format("Jan 2, 15:04:05 UTC"))
}

// headlineFigures are those that a comparison is summed up by, with the words for each.
var headlineFigures = []struct{ name, label string }{{"served", "served"}, {"refused", "refused"}, {"wait_p99", "wait p99"}, {"opened", "opened"}}

func comparedFigures(c *compare.Comparison) (figures []figure) {
	for _, h := range headlineFigures {
		f := c.Figure(h.name)
		shown := figure{label: h.label, value: f.Unit.Say(f.Before) + " → " + f.Unit.Say(f.After), note: f.SayChange(), bad: f.Trend == compare.Worse}
		if !f.Before.IsKnown() && !f.After.IsKnown() {
			shown.value, shown.note = unknown, "neither source can tell"
		}
		figures = append(figures, shown)
	}
	return figures
}

// comparisonBanner says in a sentence what became better and what worse, and then what was set differently.
func comparisonBanner(c *compare.Comparison) banner {
	var changes []string
	var better, worse, known bool
	for _, h := range headlineFigures {
		f := c.Figure(h.name)
		known = known || f.Trend != compare.Unknown
		if f.Trend == compare.Better || f.Trend == compare.Worse {
			better, worse = better || f.Trend == compare.Better, worse || f.Trend == compare.Worse
			changes = append(changes, sayTrend(h.name, f.Difference.Or(0) > 0))
		}
	}
	b := banner{color: palette.Unknown, word: "alike", subject: "After", summary: strings.Join(changes, ", ")}
	switch {
	case better && worse:
		b.color, b.word = palette.Strained, "mixed"
	case better:
		b.color, b.word = palette.OK, "better"
	case worse:
		b.color, b.word = palette.Exhausted, "worse"
	case known:
		b.summary = "callers fared about the same"
	default:
		b.word, b.summary = unknown, "the sources cannot tell how callers fared"
	}
	var settings []string
	for _, s := range c.Settings {
		if s.Changed {
			settings = append(settings, fmt.Sprintf("%s from %s to %s", s.Label(), s.BeforeText, s.AfterText))
		}
	}
	b.note = "No setting is known to have changed."
	if len(settings) > 0 {
		b.note = "Changed: " + words.List(settings, 4) + "."
	}
	return b
}

func sayTrend(name string, rose bool) string {
	both := map[string][2]string{
		"served": {"fewer callers were served", "more callers were served"}, "refused": {"fewer were refused", "more were refused"},
		"wait_p99": {"waits were shorter", "waits were longer"}, "opened": {"there was less churn", "there was more churn"},
	}[name]
	if rose {
		return both[1]
	}
	return both[0]
}

func overlays(c *compare.Comparison) []chart.Chart {
	return chart.Overlays(chart.Run{Timeline: c.Before.Timeline, Range: c.Before.Range}, chart.Run{Timeline: c.After.Timeline, Range: c.After.Range})
}

// changedFirst puts the settings that changed before the others.
func changedFirst(settings []compare.Setting) []compare.Setting {
	return slices.Concat(where(settings, func(s compare.Setting) bool { return s.Changed }), where(settings, func(s compare.Setting) bool { return !s.Changed }))
}
