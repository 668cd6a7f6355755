package view

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
	"github.com/poolwatch/poolwatch/ui/internal/chart"
)

const (
	// maxMarks is as many labels as fit along an axis; the latest are kept.
	maxMarks = 6
	// sameMark is how close the same event on several instances must be to get one mark.
	sameMark = 5 * time.Second
)

// past is a subject's timeline over the shown range, with the axis to draw it on.
type past struct {
	report.Timeline
	of report.Subject
	// ranking is that of the range ranked.
	ranking report.Ranking
	ranked  report.Range
	axis    chart.Axis
	// problem is why history could not be read.
	problem error
}

func (p *Page) pastOf(ctx context.Context, of report.Subject) past {
	p.pin(of)
	return p.pastIn(ctx, of, p.shown())
}

func (p *Page) pastIn(ctx context.Context, of report.Subject, r report.Range) past {
	source := p.Source(p.Report, p.Recording)
	source.settled = p.inPast() || p.isAnchored()
	t, err := source.Timeline(ctx, of, r)
	axis := chart.Axis{Range: r, Incidents: p.shaded(of.PoolKey), Marks: marksOf(t, r)}
	return past{Timeline: t, of: of, ranking: t.Ranking(r), ranked: r, axis: axis, problem: err}
}

// shaded returns when a pool, or any pool of a service if the key names none, had incidents.
func (p *Page) shaded(key frame.PoolKey) []report.Range {
	var incidents []report.Incident
	if p.Recording != nil {
		incidents = []report.Incident{p.Recording.Incident}
	} else if p.History != nil {
		incidents = p.History.Incidents()
	}
	var ranges []report.Range
	for _, incident := range incidents {
		if incident.Name == "" && incident.Service == key.Service && cmp.Or(key.Pool, incident.Pool) == incident.Pool {
			ranges = append(ranges, report.Range{From: incident.Since, To: incident.Until.Or(p.shown().To)})
		}
	}
	return ranges
}

// marksOf has one mark for a deploy, in place of one for each of its restarts.
func marksOf(t report.Timeline, r report.Range) []chart.Mark {
	var marks []chart.Mark
	for _, event := range t.Events {
		deployed := event.Kind == frame.EventRestart && slices.ContainsFunc(t.Deploys, func(d report.Deploy) bool {
			return d.Overlaps(report.Range{From: event.At.Add(-sameMark), To: event.At.Add(sameMark)})
		})
		mark := chart.Mark{At: event.At, Label: sayEvent(event)}
		if !deployed && !slices.ContainsFunc(marks, func(m chart.Mark) bool { return m.Label == mark.Label && mark.At.Sub(m.At) < sameMark }) {
			marks = append(marks[max(0, len(marks)+1-maxMarks):], mark)
		}
	}
	for _, d := range t.Deploys {
		marks = append(marks, chart.Mark{At: frame.Later(d.Since, r.From), Label: markOf(d), Deploy: true})
	}
	return marks
}

func sayEvent(e frame.Event) string {
	switch e.Kind {
	case frame.EventPermits:
		return words.Count(e.Permits, "permit")
	case frame.EventControl:
		return e.Note
	default:
		return words.Spaced(e.Kind)
	}
}

// unmarked is the axis for every chart but the first, which carries the labels. A deploy's line runs through them all.
func (t past) unmarked() chart.Axis {
	axis := t.axis
	axis.Marks = where(axis.Marks, func(m chart.Mark) bool { return m.Deploy })
	for i := range axis.Marks {
		axis.Marks[i].Label = ""
	}
	return axis
}

func (p *Page) poolCharts(t past) []chart.Chart {
	return []chart.Chart{p.connectionsChart(t), chart.Waits(t.Timeline, t.unmarked()), chart.Churn(t.Timeline, t.unmarked())}
}
