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
	axis chart.Axis
	// problem is why history could not be read.
	problem error
}

// pastOf takes what it can from the report, which is finer and newer, and the rest from history.
func (p *Page) pastOf(ctx context.Context, of report.Subject) past {
	r := p.shown()
	snapshot := p.Report.Snapshot
	if p.Recording != nil {
		snapshot = p.Recording.Report.Snapshot
	}
	result := past{axis: chart.Axis{Range: r}}
	w, _ := snapshot.Pool(of.PoolKey)
	complete := report.Range{From: r.From, To: frame.Earlier(r.To, w.Only(of.Instance).CompleteUntil())}
	if p.History == nil || p.Recording != nil || r.Step() < time.Minute {
		result.Timeline = snapshot.Timeline(of, complete, r.Step())
	}
	if p.History != nil && p.Recording == nil {
		result.problem = result.prepend(ctx, p.History, of, r)
	}
	result.axis.Incidents = p.shaded(of.PoolKey)
	result.axis.Marks = marksOf(result.Events)
	return result
}

// prepend fills the part of r before the timeline's first frame from history.
func (t *past) prepend(ctx context.Context, history History, of report.Subject, r report.Range) error {
	first := cmp.Or(startOf(t.Pool), startOf(t.Sale), startOf(t.Sessions), r.To)
	if first.Sub(r.From) < time.Second {
		return nil
	}
	older, err := history.Timeline(ctx, of, r)
	if err != nil {
		return err
	}
	if len(t.Pool) == 0 {
		t.Facts = older.Facts
	}
	t.Pool, t.Gate = spliced(older.Pool, t.Pool), spliced(older.Gate, t.Gate)
	t.Sale, t.Sessions = spliced(older.Sale, t.Sale), spliced(older.Sessions, t.Sessions)
	t.Events = append(slices.DeleteFunc(older.Events, func(e frame.Event) bool { return e.At.After(first) }), t.Events...)
	return nil
}

func startOf[F frame.Framed](frames []F) time.Time {
	if len(frames) == 0 {
		return time.Time{}
	}
	return frames[0].When().Start()
}

// spliced joins two series that may overlap. Of the step in which newer begins,
// older has the whole, so older's frame stands.
func spliced[F frame.Framed](older, newer []F) []F {
	if len(newer) > 0 {
		older = slices.DeleteFunc(older, func(f F) bool { return !f.When().Start().Before(startOf(newer)) })
	}
	if len(older) == 0 {
		return newer
	}
	end := older[len(older)-1].When().End
	return append(older, slices.DeleteFunc(newer, func(f F) bool { return !f.When().End.After(end) })...)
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

func (t past) poolCharts() []chart.Chart {
	return []chart.Chart{chart.Connections(t.Timeline, t.axis), chart.Waits(t.Timeline, t.unmarked()), chart.Churn(t.Timeline, t.unmarked())}
}
