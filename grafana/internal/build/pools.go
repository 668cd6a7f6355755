package main

import (
	"github.com/poolwatch/poolwatch/internal/frame"
	m "github.com/poolwatch/poolwatch/internal/frame/metrics"
	"github.com/poolwatch/poolwatch/internal/report/palette"
)

var poolsBoard = board{
	name: "pools", title: "Pools", services: m.PoolInfo,
	about: "State, profile, waits, churn and gates of the chosen connection pools, added up over their instances.",
	sections: []section{
		{"Does it hurt?", [][]panel{{waitingNow, longestWait, timeoutsInRange, exhaustedInRange}, {statePanel}}},
		{"Where the connections go", [][]panel{{byActivity, heldByRoute}, {waitersByRoute, holdByRoute}}},
		{"Connections and waits", [][]panel{{connections, waiters}, {waitTime, callers}, {holdTime, holders}}},
		{"Churn", [][]panel{{churn, dialTime}}},
		{"Gate", [][]panel{{gatePermits, gateCallers, gateWait}}},
	},
}

var (
	waitingNow = panel{"Waiting now", "Callers waiting for a connection at the last scrape.", unitCount, plainFigure,
		[]query{{expr: sum("", series(m.PoolWaiters, ofInstance))}}}
	longestWait = panel{"Longest wait", "The longest wait in the time range, ended or not, also between scrapes.", unitSeconds,
		figure(frame.Known(frame.DefaultWaitBudget.Seconds())),
		[]query{{expr: highest("", inRange("max_over_time", m.PoolWaitPeak, ofInstance))}}}
	timeoutsInRange = panel{"Gave up", "Callers who gave up waiting for a connection in the time range.", unitCount, alarmFigure,
		[]query{{expr: "round(" + sum("", inRange("increase", m.PoolTimeouts, ofInstance)) + ")"}}}
	exhaustedInRange = panel{"Exhausted for", "How long the worst instance was full with callers harmed, in the time range.", unitSeconds, alarmFigure,
		[]query{{expr: highest("", inRange("increase", m.PoolHarmSeconds, ofInstance, `state="exhausted"`))}}}

	statePanel = panel{"State", "Exhausted: full, and callers waited past the budget or gave up. Strained: the same harm with room in the pool. A gap: no data.",
		unitCount, stateTimeline(), []query{{expr: poolState(), legend: "{{service_name}} / {{pool}}"}}}

	connections = panel{"Connections", "Active and idle at each scrape. The peak has every moment between scrapes, and lasts a minute.", unitCount, chart, []query{
		{expr: sum("", series(m.PoolConnections, ofInstance, `state="active"`)), legend: "active", color: palette.Active, stacked: true},
		{expr: sum("", series(m.PoolConnections, ofInstance, `state="idle"`)), legend: "idle", color: palette.Idle, stacked: true},
		{expr: sum("", peak(m.PoolActivePeak, ofInstance)), legend: "active, peak", color: palette.Active, dashed: true},
		maximum,
	}}
	waiters = panel{"Waiters", "Callers waiting for a connection. A burst between two scrapes shows in the peak alone.", unitCount, chart, []query{
		{expr: sum("", series(m.PoolWaiters, ofInstance)), legend: "waiting", color: palette.Waiters, stacked: true},
		{expr: sum("", peak(m.PoolWaitersPeak, ofInstance)), legend: "peak", color: palette.Waiters, dashed: true},
	}}
	waitTime = panel{"Wait", "Queueing means that the pool is full; dialling, that it is cold. The longest counts waits that have not ended.", unitSeconds, chart, []query{
		{expr: quantile(0.99, "", m.PoolQueueWait, ofInstance), legend: "queueing p99", color: palette.Queue},
		{expr: quantile(0.99, "", m.PoolDialWait, ofInstance), legend: "dialling p99", color: palette.Dial},
		{expr: mean(m.PoolWait, ofInstance), legend: "mean", color: palette.Total},
		{expr: highest("", peak(m.PoolWaitPeak, ofInstance)), legend: "longest", color: palette.Waiters, dashed: true},
	}}
	callers = panel{"Callers", "Arrivals, and those who were harmed. If arrivals are as usual while callers wait, look at the hold time.", unitPerSecond, chart, []query{
		{expr: sum("", rate(m.PoolAttempts, ofInstance)), legend: "arrived", color: palette.Total},
		{expr: sum("", rate(m.PoolHarmedCallers, ofInstance)), legend: "harmed", color: palette.Strained},
		{expr: sum("", rate(m.PoolTimeouts, ofInstance)), legend: "gave up", color: palette.Timeouts},
	}}
	holdTime = panel{"Hold", "How long connections were kept. A hold counts when it ends, so a leak shows only in the oldest holder.", unitSeconds, chart, []query{
		{expr: quantile(0.99, "", m.PoolHold, ofInstance), legend: "p99", color: palette.Hold},
		{expr: mean(m.PoolHold, ofInstance), legend: "mean", color: palette.Total},
		{expr: highest("", peak(m.PoolOldestHolder, ofInstance)), legend: "oldest holder", color: palette.Strained, dashed: true},
	}}
	holders = panel{"Signs of a leak", "With a leak both lines climb, whatever the traffic. The poolwatch dashboard names the call site.", unitCount, chart, []query{
		{expr: sum("", series(m.PoolActiveFloor, ofInstance)), legend: "fewest active in a minute", color: palette.Active},
		{expr: sum("", series(m.PoolLongHolders, ofInstance)), legend: "held for over 30 s", color: palette.Strained},
	}}

	churn = panel{"Opened and closed", "Opened above the axis and closed below it, by reason.", unitPerSecond, chart, []query{
		{
			expr: sum("reason", rate(m.PoolOpened, ofInstance)), legend: "opened: {{reason}}", stacked: true,
			colors: colorsOf(len(frame.OpenCounts{}), func(reason string) string { return "opened: " + reason }, palette.Open),
		},
		{
			expr: sum("reason", rate(m.PoolClosed, ofInstance)), legend: "closed: {{reason}}", stacked: true, below: true,
			colors: colorsOf(len(frame.CloseCounts{}), func(reason string) string { return "closed: " + reason }, palette.Close),
		},
		{expr: sum("", rate(m.PoolDialFailures, ofInstance)), legend: "failed dials", color: palette.Exhausted, dashed: true},
	}}
	dialTime = panel{"Dial", "Time to open a connection. It is what a caller pays when the pool has to grow.", unitSeconds, chart, []query{
		{expr: quantile(0.99, "", m.PoolDial, ofInstance), legend: "p99", color: palette.Dial},
		{expr: mean(m.PoolDial, ofInstance), legend: "mean", color: palette.Total},
	}}

	gatePermits = panel{"Permits", "Permits in use against those that the gates may hand out. Empty for a pool with no gate.", unitCount, chart, []query{
		{expr: sum("", series(m.GateInUse, ofInstance)), legend: "in use", color: palette.Active, stacked: true},
		{expr: sum("", peak(m.GateInUsePeak, ofInstance)), legend: "in use, peak", color: palette.Active, dashed: true},
		{expr: sum("", series(m.GatePermits, ofInstance)), legend: "permits", color: palette.Permits, dashed: true},
	}}
	gateCallers = panel{"At the gate", "What became of the callers. Turning some away while the pool is well is the gate's job.", unitPerSecond, chart, []query{{
		expr: sum("outcome", rate(m.GateCallers, ofInstance)), legend: "{{outcome}}", stacked: true,
		colors: map[string]palette.Color{"admitted": palette.OK, "timed_out": palette.Gate, "queue_full": palette.Declined, "cancelled": palette.Cancelled},
	}}}
	gateWait = panel{"Wait for a permit", "Time in the gate's queue.", unitSeconds, chart, []query{
		{expr: quantile(0.99, "", m.GateWait, ofInstance), legend: "p99", color: palette.Gate},
		{expr: mean(m.GateWait, ofInstance), legend: "mean", color: palette.Total},
	}}
)
