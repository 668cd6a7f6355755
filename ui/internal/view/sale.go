package view

import (
	"fmt"
	"slices"

	"github.com/poolwatch/poolwatch/internal/model"
	"github.com/poolwatch/poolwatch/ui/internal/chart"
)

// sale is one service's sale, with its last second.
type sale struct {
	model.SaleWindow
	model.SaleStatus
	now model.SaleFrame
}

// saleOf returns the service's sale, or else the first.
func (p *Page) saleOf(service string) sale {
	sales := p.Report.Sales
	w := sales[max(0, slices.IndexFunc(sales, func(w model.SaleWindow) bool { return w.Service == service }))]
	fresh := max(0, slices.IndexFunc(w.Instances, func(in model.SaleInstance) bool { return !in.Stale }))
	return sale{SaleWindow: w, SaleStatus: w.Instances[fresh].SaleStatus, now: w.Summary(nowSpan)}
}

func (p *Page) saleChoices(chosen sale) []choice {
	var choices []choice
	for _, w := range p.Report.Sales {
		choices = append(choices, choice{name: w.Service, link: p.linkInRange("/sale", "service", w.Service), chosen: w.Service == chosen.Service})
	}
	return choices
}

func (s sale) stale() bool { return s.now.Span == 0 }

func (s sale) about() string {
	if s.stale() {
		return s.Service + ", no fresh data"
	}
	return fmt.Sprintf("%s, %s mode", s.Service, s.Mode)
}

func (s sale) figures() []figure {
	now, delay := s.now, s.now.Stages[model.StageQueue]
	figures := []figure{
		{label: "stock left", value: model.SayNumber(now.StockLeft.Last), note: "units on sale"},
		{label: "orders", value: perSecond(now.Period, now.Orders), note: "of " + perSecond(now.Period, now.Answers.Sum()) + " requests"},
		{label: "queue depth", value: model.SayNumber(now.QueueDepth.Last), note: model.SayShare(now.QueueUse) + " of capacity"},
		{label: "delay p99", value: model.SayDuration(delay.Latency.Quantile(0.99)), note: "the oldest has waited " + model.SayDuration(now.OldestEntry)},
		{label: "drain rate", value: perSecond(now.Period, delay.Passed), note: "out of the queue"},
		{label: "dead letters", value: model.SayNumber(now.DeadLetters.Last), note: "wait for a person", bad: now.DeadLetters.Last > 0},
	}
	if s.Mode != model.ModeQueue {
		figures = append(figures[:2],
			figure{label: "answer p99", value: model.SayDuration(now.Latency.Quantile(0.99)), note: "from request to answer"},
			figure{label: "busy", value: perSecond(now.Period, now.Answers[model.AnswerBusy]), note: "told to try again"},
			figure{label: "failures", value: perSecond(now.Period, now.Failures), note: "orders not written", bad: now.Failures > 0})
	}
	figures = append(figures, s.booksFigure())
	if s.stale() {
		for i, f := range figures {
			figures[i] = figure{label: f.label, value: unknown, note: "no fresh data"}
		}
	}
	return figures
}

func (s sale) glance() []figure {
	figures := s.figures()
	return append(figures[:3:3], figures[len(figures)-1])
}

func (s sale) booksFigure() figure {
	f := figure{label: "books", value: "not audited", note: model.SayCount(len(s.Books), "product")}
	for _, books := range s.Books {
		if books.Disagreements > 0 {
			f.value, f.bad = "✕ unbalanced", true
			break
		}
		if !books.Audited.IsZero() {
			f.value = "✓ balanced"
		}
	}
	return f
}

func (s sale) charts(t past) []chart.Chart {
	charts := []chart.Chart{chart.Answers(t.Timeline, t.axis), chart.Orders(t.Timeline, t.unmarked())}
	if s.queued(t) {
		charts = append(charts, chart.Queue(t.Timeline, t.unmarked()))
	}
	return charts
}

// queued reports whether the sale uses its queue, or did in the range shown.
func (s sale) queued(t past) bool {
	return s.Mode == model.ModeQueue || slices.ContainsFunc(t.Sale, func(f model.SaleFrame) bool { return f.Stages[model.StageQueue].Passed > 0 })
}

// stage is one row of the funnel.
type stage struct {
	model.StageFrame
	name string
	// widest is the most requests that met any stage.
	widest int64
}

func (s sale) funnel(t past) []stage {
	var stages []stage
	var widest int64
	for i, frame := range model.MergeSaleFrames(model.OverTime, t.Sale).Stages {
		if at := model.Stage(i); s.queued(t) || at != model.StageReserve && at != model.StageQueue {
			stages = append(stages, stage{StageFrame: frame, name: spaced(at.String())})
			widest = max(widest, frame.Passed+frame.Dropped+frame.Failed)
		}
	}
	for i := range stages {
		stages[i].widest = widest
	}
	return stages
}
