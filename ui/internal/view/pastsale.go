package view

import (
	"fmt"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report/palette"
	"github.com/poolwatch/poolwatch/internal/words"
)

// saleThen is a sale during a past range. Its sale is zero, so that nothing of the present gets into its charts.
type saleThen struct {
	sale
	sum frame.SaleFrame
}

func saleDuring(t past) saleThen { return saleThen{sum: frame.MergeSaleFrames(frame.OverTime, t.Sale)} }

func (s saleThen) banner(p *Page, service string) banner {
	b := p.pastBanner(service, fmt.Sprintf("it answered %s, and wrote %s", words.Count(s.sum.Answers.Sum(), "request"), words.Count(s.sum.Orders, "order")))
	b.note = "Each product’s books are shown only for the present."
	switch {
	case s.sum.Span == 0:
		b.summary = "there is no data in this range"
	case s.sum.Failures > 0:
		b.color, b.summary = palette.Strained, fmt.Sprintf("%s; %s could not be written", b.summary, words.Count(s.sum.Failures, "order"))
	}
	return b
}

func (s saleThen) figures(t past) []figure {
	sum := s.sum
	figures := []figure{
		{label: "stock left", value: words.Number(sum.StockLeft.Last), note: "at the end"},
		{label: "orders", value: words.Number(sum.Orders), note: "written in this range"},
		{label: "busy", value: words.Number(sum.Answers[frame.AnswerBusy]), note: "told to try again"},
		{label: "answer p99", value: words.Duration(sum.Latency.Quantile(0.99)), note: "from request to answer"},
		{label: "failures", value: words.Number(sum.Failures), note: "orders not written", bad: sum.Failures > 0},
	}
	if s.met(frame.StageQueue, t) {
		figures = append(figures[:3],
			figure{label: "queue depth", value: words.Number(sum.QueueDepth.Max), note: "at the peak"},
			figure{label: "delay p99", value: words.Duration(sum.Stages[frame.StageQueue].Latency.Quantile(0.99)), note: "from queue to order"},
			figure{label: "dead letters", value: words.Number(sum.DeadLetters.Last), note: "at the end", bad: sum.DeadLetters.Last > 0})
	}
	if sum.Span == 0 {
		for i, f := range figures {
			figures[i] = figure{label: f.label, value: unknown, note: "no data in this range"}
		}
	}
	return figures
}

func (s saleThen) brokerFigures() []figure {
	broker := s.sum.Broker
	return []figure{
		{label: "backlog", value: words.Number(broker.Backlog.Max), note: "at the peak"},
		{label: "confirm p99", value: words.Duration(s.sum.Stages[frame.StageBroker].Latency.Quantile(0.99)), note: "before a buyer is told"},
		{label: "failed calls", value: words.Number(broker.Failures), note: "to the broker", bad: broker.Failures > 0},
		{label: "results", value: words.Number(broker.Results), note: "published for payment"},
		{label: "results waiting", value: words.Number(broker.ResultsWaiting.Max), note: "at the peak"},
	}
}
