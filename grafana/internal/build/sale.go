package main

import (
	"github.com/poolwatch/poolwatch/internal/frame"
	m "github.com/poolwatch/poolwatch/internal/frame/metrics"
	"github.com/poolwatch/poolwatch/internal/report/palette"
)

var saleBoard = board{
	name: "sale", title: "Sale", services: m.SaleInfo,
	about: "A flash sale from request to commit: the funnel, the queue, the books and the pool behind them.",
	sections: []section{
		{"Now", [][]panel{{stockLeft, ordersInRange, queuedNow, oldestEntry}, {deadLetters, disagreements, lostBuyers, blindInstances}}},
		{"Funnel", [][]panel{{answers, requestTime}, {stagePassed, stageStopped, stageTime}}},
		{"Queue", [][]panel{{queueDepth, queueDelay, orders}}},
		{"Broker", [][]panel{{brokerBacklog, brokerAge, brokerCalls}}},
		{"Books", [][]panel{{books}}},
		{"The pool behind it", [][]panel{{connections, waitTime, gatePermits}}},
	},
}

// shared adds up, over the chosen sales, a figure that every instance of one sale reports alike.
func shared(expr string) string { return sum("", highest(m.LabelService, expr)) }

func units(place string) query {
	return query{expr: highest("service_name, product", series(m.SaleUnits, ofSale, `place="`+place+`"`))}
}

var (
	stockLeft = panel{"Stock left", "Units on sale, over the products whose sales are running.", unitCount, plainFigure,
		[]query{{expr: shared(series(m.SaleStockLeft, ofSale))}}}
	ordersInRange = panel{"Orders", "Orders committed in the time range, as Prometheus estimates it. The books are exact.", unitCount, plainFigure,
		[]query{{expr: "round(" + sum("", inRange("increase", m.SaleOrders, ofSale)) + ")"}}}
	queuedNow = panel{"Queued", "Buyers who hold a unit and wait for their order.", unitCount, plainFigure,
		[]query{{expr: shared(series(m.SaleQueueDepth, ofSale))}}}
	oldestEntry = panel{"Oldest in the queue", "How long the first queued buyer has waited so far.", unitSeconds, plainFigure,
		[]query{{expr: highest("", series(m.SaleOldestEntry, ofSale))}}}
	deadLetters = panel{"Dead letters", "Orders that wait for a person: poolwatch seckill dead-letters list.", unitCount, alarmFigure,
		[]query{{expr: shared(series(m.SaleDeadLetters, ofSale))}}}
	disagreements = panel{"Failed audits", "Audits in a row in which a product's books did not balance. It should be 0.", unitCount, alarmFigure,
		[]query{{expr: highest("", series(m.SaleDisagreements, ofSale))}}}
	lostBuyers = panel{"Buyers lost", "Buyers who held a unit, and lost it with Redis's data in the last five minutes.", unitCount, alarmFigure,
		[]query{{expr: shared(series(m.SaleRecentlyLost, ofSale))}}}
	blindInstances = panel{"Blind instances", "Instances that cannot see PostgreSQL, a queue, the broker or an audit. Their figures are the last known.", unitCount, alarmFigure,
		[]query{{expr: sum("", highest(m.LabelService+", "+m.LabelInstance, series(m.SaleBlind, ofSale)))}}}

	answers = panel{"Answers", "What buyers were told. SOLD_OUT and BUSY are by design; UNAVAILABLE is not.", unitPerSecond, chart, []query{{
		expr: sum("status", rate(m.SaleAnswers, ofSale)), legend: "{{status}}", stacked: true,
		colors: colorsOf(len(frame.AnswerCounts{}), func(status string) string { return status }, palette.Answer),
	}}}
	requestTime = panel{"Time to answer", "From a buyer's request to its answer.", unitSeconds, chart, []query{
		{expr: quantile(0.99, "", m.SaleLatency, ofSale), legend: "p99", color: palette.Waiters},
		{expr: quantile(0.5, "", m.SaleLatency, ofSale), legend: "median", color: palette.Total},
	}}
	stagePassed = panel{"Passed each stage", "In order: rate_limit, eligibility, sold_out, reserve, broker, queue, gate, commit.", unitPerSecond, chart,
		[]query{{expr: sum("stage", rate(m.SaleStageRequests, ofSale, `outcome="passed"`)), legend: "{{stage}}"}}}
	stageStopped = panel{"Stopped at each stage", "Dropped is turned away by design. Failed, below the axis, is an error.", unitPerSecond, chart, []query{
		{expr: sum("stage", rate(m.SaleStageRequests, ofSale, `outcome="dropped"`)), legend: "{{stage}}", stacked: true},
		{expr: sum("stage", rate(m.SaleStageRequests, ofSale, `outcome="failed"`)), legend: "{{stage}}, failed", stacked: true, below: true},
	}}
	stageTime = panel{"Time in each stage", "The 99th percentile.", unitSeconds, chart,
		[]query{{expr: quantile(0.99, "stage", m.SaleStageLatency, ofSale), legend: "{{stage}}"}}}

	queueDepth = panel{"Depth", "Entries queued over all products. The peak has the moments between scrapes.", unitCount, chart, []query{
		{expr: shared(series(m.SaleQueueDepth, ofSale)), legend: "queued", color: palette.Waiters, stacked: true},
		{expr: shared(peak(m.SaleQueueDepthPeak, ofSale)), legend: "peak", color: palette.Waiters, dashed: true},
	}}
	queueDelay = panel{"Delay", "From queue to order. If consumers stop, only the oldest entry's age rises.", unitSeconds, chart, []query{
		{expr: mean(m.SaleStageLatency, ofSale, `stage="queue"`), legend: "mean", color: palette.Total},
		{expr: highest("", peak(m.SaleOldestEntry, ofSale)), legend: "oldest entry", color: palette.Queue, dashed: true},
	}}
	orders = panel{"Drain rate", "Orders committed, tried again and failed, and buyers whom a full queue turned away.", unitPerSecond, chart, []query{
		{expr: sum("", rate(m.SaleOrders, ofSale)), legend: "committed", color: palette.OK},
		{expr: sum("", rate(m.SaleRetries, ofSale)), legend: "tried again", color: palette.Strained},
		{expr: sum("", rate(m.SaleFailures, ofSale)), legend: "failed", color: palette.Exhausted},
		{expr: sum("", rate(m.SaleQueueFull, ofSale)), legend: "queue full", color: palette.Gate},
	}}

	brokerBacklog = panel{"Backlog", "Queued entries that the broker has confirmed, and results that it has yet to get. All 0 without a broker.", unitCount, chart, []query{
		{expr: shared(series(m.SaleBrokerBacklog, ofSale)), legend: "entries", color: palette.Waiters},
		{expr: shared(series(m.SaleResultsWaiting, ofSale)), legend: "results waiting", color: palette.Queue},
	}}
	brokerAge = panel{"Age", "How long the first of each has waited so far.", unitSeconds, chart, []query{
		{expr: highest("", peak(m.SaleBrokerOldest, ofSale)), legend: "oldest entry", color: palette.Waiters},
		{expr: highest("", peak(m.SaleOldestResult, ofSale)), legend: "oldest result", color: palette.Queue},
	}}
	brokerCalls = panel{"Results and failures", "Results that the broker has confirmed, and calls to it that failed.", unitPerSecond, chart, []query{
		{expr: sum("", rate(m.SaleResults, ofSale)), legend: "results published", color: palette.OK},
		{expr: sum("", rate(m.SaleBrokerFailures, ofSale)), legend: "failures", color: palette.Exhausted},
	}}

	books = panel{"Where each product's units are", "The four columns add up to the stock. At most 20 products are listed, unbalanced ones first.", unitCount,
		listing("no product", column{"ordered", "none"}, column{"on sale", "none"}, column{"queued", "none"}, column{"dead letters", "none"}),
		[]query{units("ordered"), units("on_sale"), units("queued"), units("dead_letter")}}
)
