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
	now        time.Time
	lastSecond frame.SaleFrame
	// stock and queue come from the instances that can see them, and are zero if none can.
	stock, queue frame.SaleFrame
	// unseen says what cannot be seen, if anything.
	unseen string
}

// saleService is the one that the query names, or else the first that has a sale.
func (p *Page) saleService() string {
	if p.Query.Get("service") != "" || len(p.Report.Sales) == 0 {
		return p.Query.Get("service")
	}
	return p.Report.Sales[0].Service
}

// saleOf returns the service's sale, or else the first.
func (p *Page) saleOf(service string) sale {
	w, reports := p.Report.Sale(service)
	if !reports {
		w = p.Report.Sales[0]
	}
	now, end := p.Report.Now, w.CompleteUntil()
	// Its figures end where the charts do.
	w.Instances = slices.Clone(w.Instances)
	for i := range w.Instances {
		if drawn := frame.Between(w.Instances[i].Frames, time.Time{}, end); len(drawn) > 0 {
			w.Instances[i].Frames = drawn
		}
	}
	return sale{
		SaleWindow: w, SaleStatus: bestStatus(w, now), now: now, lastSecond: w.Summary(nowSpan), unseen: w.Unseen(now),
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

func (p *Page) saleChoices(chosen string) []choice {
	var choices []choice
	for _, w := range p.Report.Sales {
		choices = append(choices, choice{name: w.Service, link: p.linkInRange("/sale", "service", w.Service), chosen: w.Service == chosen})
	}
	return choices
}

func (s sale) stale() bool { return s.lastSecond.Span == 0 }

func (s sale) about() string {
	if s.stale() {
		return s.Service + ", no fresh data"
	}
	if s.Broker != "" && s.Mode == frame.ModeQueue {
		return fmt.Sprintf("%s, queued in %s", s.Service, s.Broker)
	}
	return fmt.Sprintf("%s, %s mode", s.Service, s.Mode)
}

func (s sale) figures() []figure {
	now, queue := s.lastSecond, s.queue
	delay := now.Stages[frame.StageQueue]
	figures := []figure{
		ifSeen(s.stock, figure{label: "stock left", value: words.Number(s.stock.StockLeft.Last), note: "units on sale"}),
		{label: "orders", value: perSecond(now.Period, now.Orders), note: "requests: " + perSecond(now.Period, now.Answers.Sum())},
		ifSeen(queue, figure{label: "queue depth", value: words.Number(queue.QueueDepth.Max), note: words.Share(queue.QueueUse) + " of capacity, at its peak"}),
		ifSeen(queue, figure{label: "delay p99", value: words.Duration(delay.Latency.Quantile(0.99)), note: "oldest waiting: " + words.Duration(queue.OldestEntry)}),
		{label: "drain rate", value: perSecond(now.Period, delay.Passed), note: "out of the queue"},
		ifSeen(queue, figure{label: "dead letters", value: words.Number(queue.DeadLetters.Last), note: "wait for a person", bad: queue.DeadLetters.Last > 0}),
	}
	if s.Mode != frame.ModeQueue {
		figures = append(figures[:2],
			figure{label: "answer p99", value: words.Duration(now.Latency.Quantile(0.99)), note: "from request to answer"},
			figure{label: "busy", value: perSecond(now.Period, now.Answers[frame.AnswerBusy]), note: "told to try again"},
			figure{label: "failures", value: perSecond(now.Period, now.Failures), note: "orders not written", bad: now.Failures > 0})
	}
	return s.ifFresh(append(figures, s.booksFigure()))
}

func (s sale) brokerFigures() []figure {
	now, backlog, results := s.lastSecond, s.queue.Broker, s.stock.Broker
	reach := figure{label: "broker", value: "✓ reached", note: string(s.Broker)}
	if s.missesBroker() {
		reach.value, reach.bad = "✕ unreachable", true
	}
	return s.ifFresh([]figure{
		reach,
		ifSeen(s.queue, figure{label: "backlog", value: words.Number(backlog.Backlog.Last), note: "oldest: " + words.Duration(backlog.Oldest)}),
		{label: "confirm p99", value: words.Duration(now.Stages[frame.StageBroker].Latency.Quantile(0.99)), note: "before a buyer is told"},
		{label: "failed calls", value: perSecond(now.Period, now.Broker.Failures), note: "to the broker", bad: now.Broker.Failures > 0},
		{label: "results", value: perSecond(now.Period, now.Broker.Results), note: "published for payment"},
		ifSeen(s.stock, figure{label: "results waiting", value: words.Number(results.ResultsWaiting.Last), note: "oldest: " + words.Duration(results.OldestResult)}),
	})
}

// missesBroker reports whether any instance that reports cannot reach it.
func (s sale) missesBroker() bool {
	return slices.ContainsFunc(s.Instances, func(in report.SaleInstance) bool { return !in.Stale && slices.Contains(in.Blind, frame.BlindBroker) })
}

func (s sale) ifFresh(figures []figure) []figure {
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

func (s sale) charts(t past) []chart.Chart {
	charts := []chart.Chart{chart.Answers(t.Timeline, t.axis), chart.Orders(t.Timeline, t.unmarked(), s.lastSeen(s.stock))}
	if s.met(frame.StageQueue, t) {
		charts = append(charts, chart.Queue(t.Timeline, t.unmarked(), s.lastSeen(s.queue)))
	}
	if s.met(frame.StageBroker, t) {
		charts = append(charts, chart.Broker(t.Timeline, t.unmarked(), s.lastSeen(s.queue)))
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

// met reports whether requests go through a stage, or did in the range shown.
func (s sale) met(at frame.Stage, t past) bool {
	queued := func(f frame.SaleFrame) bool {
		return f.Stages[frame.StageQueue].Passed > 0 || f.QueueDepth.Max > 0 || f.DeadLetters.Max > 0
	}
	brokered := func(f frame.SaleFrame) bool {
		return f.Stages[frame.StageBroker].Passed+f.Broker.Failures > 0 || f.Broker.Backlog.Max > 0 || f.Broker.ResultsWaiting.Max > 0
	}
	switch at {
	case frame.StageReserve, frame.StageQueue:
		return s.Mode == frame.ModeQueue || slices.ContainsFunc(t.Sale, queued)
	case frame.StageBroker:
		return s.Broker != "" || slices.ContainsFunc(t.Sale, brokered)
	default:
		return true
	}
}

// stage is one row of the funnel.
type stage struct {
	frame.StageFrame
	name string
}

// funnel also returns the most requests that met any stage.
func (s sale) funnel(t past) (stages []stage, widest int64) {
	sum := frame.MergeSaleFrames(frame.OverTime, t.Sale)
	for _, at := range frame.Funnel {
		if f := sum.Stages[at]; s.met(at, t) {
			stages = append(stages, stage{StageFrame: f, name: words.Spaced(at.String())})
			widest = max(widest, f.Passed+f.Dropped+f.Failed)
		}
	}
	return stages, widest
}
