package view

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
	"github.com/poolwatch/poolwatch/ui/internal/chart"
)

// sale is one service's sale, with its last second.
type sale struct {
	report.SaleWindow
	frame.SaleStatus
	lastSecond frame.SaleFrame
	// stock and queue come from the instances that can see them, and are zero if none can.
	stock, queue frame.SaleFrame
	// unseen says what cannot be seen, if anything.
	unseen string
}

// saleOf returns the service's sale, or else the first.
func (p *Page) saleOf(service string) sale {
	sales := p.Report.Sales
	w := sales[max(0, slices.IndexFunc(sales, func(w report.SaleWindow) bool { return w.Service == service }))]
	now := p.Report.Now
	return sale{
		SaleWindow: w, SaleStatus: bestStatus(w, now), lastSecond: w.Summary(nowSpan), unseen: w.Unseen(now),
		stock: w.Current(now, nowSpan, frame.SaleStatus.SeesStock), queue: w.Current(now, nowSpan, frame.SaleStatus.SeesQueue),
	}
}

// bestStatus is that of an instance that sees all, or else of one that reports.
func bestStatus(w report.SaleWindow, now time.Time) frame.SaleStatus {
	best := w.Instances[0].StatusAt(now)
	for _, in := range w.Instances {
		if in.Stale {
			continue
		}
		best = in.StatusAt(now)
		if len(best.Blind) == 0 {
			break
		}
	}
	return best
}

func (p *Page) saleChoices(chosen sale) []choice {
	var choices []choice
	for _, w := range p.Report.Sales {
		choices = append(choices, choice{name: w.Service, link: p.linkInRange("/sale", "service", w.Service), chosen: w.Service == chosen.Service})
	}
	return choices
}

func (s sale) stale() bool { return s.lastSecond.Span == 0 }

func (s sale) about() string {
	if s.stale() {
		return s.Service + ", no fresh data"
	}
	return fmt.Sprintf("%s, %s mode", s.Service, s.Mode)
}

func (s sale) figures() []figure {
	now, queue := s.lastSecond, s.queue
	delay := now.Stages[frame.StageQueue]
	figures := []figure{
		ifSeen(s.stock, figure{label: "stock left", value: words.Number(s.stock.StockLeft.Last), note: "units on sale"}),
		{label: "orders", value: perSecond(now.Period, now.Orders), note: "of " + perSecond(now.Period, now.Answers.Sum()) + " requests"},
		ifSeen(queue, figure{label: "queue depth", value: words.Number(queue.QueueDepth.Last), note: words.Share(queue.QueueUse) + " of capacity"}),
		ifSeen(queue, figure{label: "delay p99", value: words.Duration(delay.Latency.Quantile(0.99)), note: "the oldest has waited " + words.Duration(queue.OldestEntry)}),
		{label: "drain rate", value: perSecond(now.Period, delay.Passed), note: "out of the queue"},
		ifSeen(queue, figure{label: "dead letters", value: words.Number(queue.DeadLetters.Last), note: "wait for a person", bad: queue.DeadLetters.Last > 0}),
	}
	if s.Mode != frame.ModeQueue {
		figures = append(figures[:2],
			figure{label: "answer p99", value: words.Duration(now.Latency.Quantile(0.99)), note: "from request to answer"},
			figure{label: "busy", value: perSecond(now.Period, now.Answers[frame.AnswerBusy]), note: "told to try again"},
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

// ifSeen returns f, or its label alone if no instance could give the frame that it came from.
func ifSeen(from frame.SaleFrame, f figure) figure {
	if from.Span == 0 {
		return figure{label: f.label, value: unknown, note: "cannot be seen"}
	}
	return f
}

func (s sale) booksFigure() figure {
	f := figure{label: "books", value: "✓ balanced", note: words.Count(max(s.Products, len(s.Books)), "product")}
	switch {
	case slices.ContainsFunc(s.Books, func(b frame.Books) bool { return b.Disagreements > 0 }):
		f.value, f.bad = "✕ unbalanced", true
	case s.unseen != "":
		f.value, f.note = unknown, "cannot be confirmed"
	case len(s.Books) == 0, slices.ContainsFunc(s.Books, func(b frame.Books) bool { return b.Audited.IsZero() }):
		f.value = "not audited"
	}
	return f
}

// confirmed reports whether a product's figures are current.
func (s sale) confirmed(b frame.Books) bool { return b.Blind == "" && !s.stale() }

func (s sale) charts(t past) []chart.Chart {
	charts := []chart.Chart{chart.Answers(t.Timeline, t.axis), chart.Orders(t.Timeline, t.unmarked(), s.lastSeen(s.stock))}
	if s.queued(t) {
		charts = append(charts, chart.Queue(t.Timeline, t.unmarked(), s.lastSeen(s.queue)))
	}
	return charts
}

// lastSeen is zero while some instance gives the frame, and else the time of the last audit.
func (s sale) lastSeen(current frame.SaleFrame) (last time.Time) {
	if current.Span > 0 || s.stale() {
		return time.Time{}
	}
	for _, b := range s.Books {
		last = frame.Later(last, cmp.Or(b.Audited, b.Followed))
	}
	return last
}

// queued reports whether the sale uses its queue, or did in the range shown.
func (s sale) queued(t past) bool {
	return s.Mode == frame.ModeQueue || slices.ContainsFunc(t.Sale, func(f frame.SaleFrame) bool { return f.Stages[frame.StageQueue].Passed > 0 })
}

// stage is one row of the funnel.
type stage struct {
	frame.StageFrame
	name string
}

// funnel also returns the most requests that met any stage.
func (s sale) funnel(t past) (stages []stage, widest int64) {
	for i, f := range frame.MergeSaleFrames(frame.OverTime, t.Sale).Stages {
		at := frame.Stage(i)
		needsQueue := at == frame.StageReserve || at == frame.StageQueue
		if !needsQueue || s.queued(t) {
			stages = append(stages, stage{StageFrame: f, name: words.Spaced(at.String())})
			widest = max(widest, f.Passed+f.Dropped+f.Failed)
		}
	}
	return stages, widest
}
