package view

import (
	"fmt"
	"math"

	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

// forecastRoutes is how many routes a forecast lists.
const forecastRoutes = 6

// proposal is what the nth field of a name starts with: what the reader last asked, or else the advice.
func (p *Page) proposal(r report.Recommendation, nth int) string {
	if asked := p.Query[string(r.Name)]; nth < len(asked) {
		return asked[nth]
	}
	if p.Query.Has("load") {
		return "" // The forecast left it as it is.
	}
	return sayAdvised(r)
}

func sayGateField(r report.Recommendation) string {
	if r.NewGate {
		return "permits for " + r.SayRoutes()
	}
	return r.Label()
}

// comparison is one row of a forecast: today's settings, the proposed and the advised.
type comparison struct {
	label string
	// route is set if the label is one's name.
	route bool
	cells [3]string
}

func forecastRows(f report.Forecast, advice report.Advice) (rows []comparison) {
	add := func(label string, say func(report.Prediction) string) {
		rows = append(rows, comparison{label: label, cells: [3]string{say(f.Current), say(f.Proposed), say(f.Advised)}})
	}
	orNone := func(n int, none string) string {
		if n == 0 {
			return none
		}
		return words.Number(n)
	}
	for i, gate := range first(advice.Gates(), len(f.Current.Sizes.Permits)) {
		add(sayGateField(gate), func(p report.Prediction) string { return orNone(p.Sizes.Permits[i], "no gate") })
	}
	add("max", func(p report.Prediction) string { return orNone(p.Sizes.Max, "unlimited") })
	add("min idle", func(p report.Prediction) string { return words.Number(p.Sizes.MinIdle) })
	add("served", func(p report.Prediction) string { return words.Number(p.Served) })
	add("served late", func(p report.Prediction) string { return words.Number(p.Late) })
	add("refused", func(p report.Prediction) string { return words.Number(p.Refused) })
	add("failed", func(p report.Prediction) string { return words.Number(p.Failed) })
	add("wait p99", func(p report.Prediction) string { return words.Duration(p.WaitP99) })
	add("peak connections", func(p report.Prediction) string { return words.Number(p.PeakConnections) })
	add("holds to", func(p report.Prediction) string { return sayHeadroom(p) + " ×" })
	if len(f.Current.Routes) < 2 {
		return rows
	}
	for i, route := range first(f.Current.Routes, forecastRoutes) {
		add(route.Route, func(p report.Prediction) string {
			fates := p.Routes[i]
			return words.Share(float64(fates.Served)/float64(max(1, fates.Callers()))) + " served"
		})
		rows[len(rows)-1].route = true
	}
	return rows
}

func sayHeadroom(p report.Prediction) string {
	factor := words.Number(math.Floor(10*p.HoldsTo) / 10)
	if p.Unbounded {
		return "over " + factor
	}
	return factor
}

// sayTodaysHeadroom is the forecast in one sentence.
func (p *Page) sayTodaysHeadroom(f report.Forecast) string {
	load := "this peak"
	if p.Query.Get("of") == "ordinary" {
		load = "the busiest ordinary load"
	}
	if route := p.Query.Get("route"); route != "" {
		load += " on " + route
	}
	load += " (" + words.Number(f.Rate) + " callers a second in all)"
	if f.Current.HoldsTo < 0.1 {
		return fmt.Sprintf("Today’s settings do not hold even a tenth of %s.", load)
	}
	return fmt.Sprintf("Today’s settings hold to %s times %s.", sayHeadroom(f.Current), load)
}
