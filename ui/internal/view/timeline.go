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
	of      report.Subject
	ranking report.Ranking
	axis    chart.Axis
	// problem is why history could not be read.
	problem error
}

func (p *Page) pastOf(ctx context.Context, of report.Subject) past {
	r := p.shown()
	t, err := p.Source(p.Report, p.Recording).Timeline(ctx, of, r)
	axis := chart.Axis{Range: r, Incidents: p.shaded(of.PoolKey), Marks: marksOf(t.Events)}
	return past{Timeline: t, of: of, ranking: t.Ranking(r), axis: axis, problem: err}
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

func marksOf(events []frame.Event) []chart.Mark {
	var marks []chart.Mark
	for _, event := range events {
		mark := chart.Mark{At: event.At, Label: sayEvent(event)}
		if !slices.ContainsFunc(marks, func(m chart.Mark) bool { return m.Label == mark.Label && mark.At.Sub(m.At) < sameMark }) {
			marks = append(marks[max(0, len(marks)+1-maxMarks):], mark)
		}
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

// unmarked is the axis for every chart but the first, which carries the labels.
func (t past) unmarked() chart.Axis {
	axis := t.axis
	axis.Marks = nil
	return axis
}

func (p *Page) poolCharts(t past) []chart.Chart {
	return []chart.Chart{p.connectionsChart(t), chart.Waits(t.Timeline, t.unmarked()), chart.Churn(t.Timeline, t.unmarked())}
}
