package main

import (
	"fmt"

	"github.com/poolwatch/poolwatch/internal/frame"
	m "github.com/poolwatch/poolwatch/internal/frame/metrics"
	"github.com/poolwatch/poolwatch/internal/report/exporter"
	"github.com/poolwatch/poolwatch/internal/report/palette"
)

const (
	byRoute = byPool + ", " + m.LabelRoute
	// listedRoutes fill a table without scrolling far.
	listedRoutes = 20
)

// eitherProfile takes each pool's series from the first family if that has the pool, and else from
// the second, so that none counts twice. The dashboard's family has no instances, so it drops out when some are chosen.
func eitherProfile(by string, over func(*m.Family, ...string) string, first, second *m.Family) string {
	return fmt.Sprintf("%s or on (%s) %s", sum(by, over(first, ofInstance)), byPool, sum(by, over(second, ofInstance)))
}

func rateInRange(f *m.Family, matchers ...string) string { return inRange("rate", f, matchers...) }

// busy leaves out the series that are zero, of which a profile has many.
func busy(expr string) string { return expr + " > 0" }

var (
	routeColors = map[string]palette.Color{frame.OtherPaths: palette.Unknown}
	maximum     = query{expr: sum("", series(m.PoolMaxConnections, ofInstance)), legend: "maximum", color: palette.Limit, dashed: true}

	byActivity = panel{"Connections by activity",
		"Mean connections held, by what they were doing. With All instances, the poolwatch dashboard's view of the database splits server into running, lock, commit and network.",
		unitCount, chart, []query{{
			expr:   busy(sum(m.LabelDoing, eitherProfile(byPool+", "+m.LabelDoing, rate, exporter.ProfileHeld, m.PoolRouteHeld))),
			legend: "{{doing}}", stacked: true,
			colors: colorsOf(int(frame.Activities), func(doing string) string { return doing }, palette.Activity),
		}, maximum}}
	heldByRoute = panel{"Connections by route", "Mean connections held, by route or else by function. A pool without a probe has the database's roles and applications instead.",
		unitCount, chart, []query{{
			expr:   busy(sum(m.LabelRoute, eitherProfile(byRoute, rate, m.PoolRouteHeld, exporter.ProfileHeld))),
			legend: "{{route}}", stacked: true, colors: routeColors,
		}, maximum}}
	waitersByRoute = panel{"Waiters by route", "Mean callers waiting for a connection. A route that waits and holds little is a victim, not the cause.",
		unitCount, chart, []query{{expr: busy(sum(m.LabelRoute, rate(m.PoolRouteWaited, ofInstance))), legend: "{{route}}", stacked: true, colors: routeColors}}}
	holdByRoute = panel{"Hold by route", "Connection time for each release. If a route's connections rise and this does not, it has more callers, not slower work.",
		unitSeconds, chart, []query{{
			expr:   sum(m.LabelRoute, rate(m.PoolRouteHeld, ofInstance)) + " / (" + busy(sum(m.LabelRoute, rate(m.PoolRouteReleases, ofInstance))) + ")",
			legend: "{{route}}", colors: routeColors,
		}}}
)

func topRoutes() panel {
	top := fmt.Sprintf("topk(%d, %s)", listedRoutes, busy("("+eitherProfile(byRoute, rateInRange, m.PoolRouteHeld, exporter.ProfileHeld)+")"))
	ofTop := func(f *m.Family) query {
		return query{expr: fmt.Sprintf("%s and %s", sum(byRoute, rateInRange(f, ofInstance)), top)}
	}
	return panel{"Routes that hold the most", "Means over the time range, on all the chosen instances together.", unitCount,
		listing("unknown", column{"connections", unitCount}, column{"waiters", unitCount}, column{"acquires", unitPerSecond}),
		[]query{{expr: top}, ofTop(m.PoolRouteWaited), ofTop(m.PoolRouteAcquires)}}
}
