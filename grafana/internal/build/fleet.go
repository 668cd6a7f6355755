package main

import (
	"strings"

	m "github.com/poolwatch/poolwatch/internal/frame/metrics"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/report/exporter"
	"github.com/poolwatch/poolwatch/internal/report/palette"
)

var fleetBoard = board{
	name: "fleet", title: "Fleet", services: m.PoolInfo,
	about: "The worst pools, the databases' budgets, and the findings and advice of the poolwatch dashboard, whose /metrics must be scraped too.",
	sections: []section{
		{"Worst pools", [][]panel{{worstPools}, {statePanel}, {topRoutes()}}},
		{"Findings and alerts", [][]panel{{findings, alertList}}},
		{"Advice", [][]panel{{sizeAdvice, timerAdvice}}},
		{"Databases and sources", [][]panel{{budget, sessions, targets}}},
	},
}

func advice(title, about, unit string, current, recommended *m.Family) panel {
	const by = byPool + ", setting"
	return panel{title, about + " A missing recommendation is withheld; the poolwatch dashboard says why.", unit,
		listing("unknown", column{"current", unit}, column{"recommended", unit}),
		[]query{{expr: highest(by, series(current, ofPool))}, {expr: highest(by, series(recommended, ofPool))}}}
}

var (
	worstPools = panel{"Pools, worst first", "Over the time range. Exhausted is the worst instance's time; the peaks include the moments between scrapes.", unitCount,
		listing("unknown", column{"exhausted for", unitSeconds}, column{"callers harmed", unitCount}, column{"longest wait", unitSeconds},
			column{"peak use", unitShare}, column{"instances", unitCount}),
		[]query{
			{expr: highest(byPool, inRange("increase", m.PoolHarmSeconds, ofInstance, `state="exhausted"`))},
			{expr: "round(" + sum(byPool, inRange("increase", m.PoolHarmedCallers, ofInstance)) + ")"},
			{expr: highest(byPool, inRange("max_over_time", m.PoolWaitPeak, ofInstance))},
			{expr: highest(byPool, inRange("max_over_time", m.PoolActivePeak, ofInstance)+" / "+inRange("max_over_time", m.PoolMaxConnections, ofInstance))},
			{expr: sum(byPool, series(m.PoolInfo, ofInstance))},
		}}

	findings = panel{"Findings", "The causes that the poolwatch dashboard found in the time range. Its runbook explains each.", unitCount, listing("none"),
		[]query{{expr: highest(byPool+", cause", inRange("max_over_time", exporter.Finding, ofPool)) + " == 1"}}}
	alertList = panel{"Firing alerts", "Those of the poolwatch dashboard and of its Prometheus rules, at the end of the time range.", unitCount, listing("none"),
		[]query{{expr: firingAlerts()}}}

	sizeAdvice  = advice("Sizes", "Permits and connections, for each instance.", "none", exporter.AdviceCurrentConnections, exporter.AdviceRecommendedConnections)
	timerAdvice = advice("Timers", "A timer of 0 is off.", unitSeconds, exporter.AdviceCurrentSeconds, exporter.AdviceRecommendedSeconds)

	budget = panel{"Connection budgets", "If the pools' maxima add up to more than the budget, a peak will meet refused dials. It needs serve --database.", unitCount, chart, []query{
		{expr: sum(exporter.LabelDatabase, highest("database, state", exporter.DatabaseSessions.Name)), legend: "{{database}}: sessions", color: palette.Active},
		{expr: highest(exporter.LabelDatabase, exporter.DatabaseClaimed.Name), legend: "{{database}}: pools' maxima", color: palette.Total, dashed: true},
		{expr: highest(exporter.LabelDatabase, exporter.DatabaseBudget.Name), legend: "{{database}}: budget", color: palette.Limit, dashed: true},
	}}
	sessions = panel{"Sessions by state", "What the servers' sessions were doing at each scrape.", unitCount, chart, []query{{
		expr: sum("state", highest("database, state", exporter.DatabaseSessions.Name)), legend: "{{state}}", stacked: true,
		colors: colorsOf(len(report.SessionCounts{}), func(state string) string { return strings.ReplaceAll(state, " ", "_") }, palette.Session),
	}}}
	targets = panel{"Sources", "The pools behind a silent source are not being watched.", unitCount, chart, []query{
		{expr: sum("", exporter.TargetUp.Name), legend: "reporting", color: palette.OK, stacked: true},
		{expr: sum("", "1 - "+exporter.TargetUp.Name), legend: "silent", color: palette.Stale, stacked: true},
	}}
)
