// Package chart turns timelines into ECharts options, with a legend that the
// page writes as text. Colours are names of CSS variables, which the page's
// script resolves, so that one option serves light and dark.
package chart

import (
	"time"

	"github.com/go-echarts/go-echarts/v2/charts"
	"github.com/go-echarts/go-echarts/v2/opts"

	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/report/palette"
	"github.com/poolwatch/poolwatch/internal/words"
)

// Chart is one chart, ready for a page.
type Chart struct {
	ID, Title string
	// Of names the instance that it shows, where the page is about several.
	Of string
	// Partial says what it leaves out, if anything.
	Partial string
	// Timed is set if it shares the page's time axis and cursor.
	Timed bool
	// Elapsed is set if that axis is the time since a start.
	Elapsed bool
	Legend  []Key
	// Peaks says what the legend's figures are.
	Peaks string
	// Note stands in for a chart that has nothing to draw.
	Note string
	// Option is what go-echarts built, for templ.JSONScript.
	Option map[string]any
}

// Key is one entry of a legend.
type Key struct {
	Name string
	// Meaning explains a name that is not one of the pages' own terms.
	Meaning string
	Color   palette.Color
	Shape   Shape
	Unit    Unit
	// Peak is the series' greatest value in words; empty if it has no values.
	Peak string
}

// Shape is how a series is drawn.
type Shape string

// The shapes.
const (
	Area   Shape = "area"
	Line   Shape = "line"
	Dashed Shape = "dashed"
	// Shade is a faint area, to draw before the others.
	Shade Shape = "shade"
)

// Unit is what a series counts.
type Unit string

// The units.
const (
	Count     Unit = "count"
	PerSecond Unit = "rate"
	Seconds   Unit = "seconds"
)

func (u Unit) say(value float64) string {
	switch u {
	case Seconds:
		return words.Seconds(value)
	case PerSecond:
		return words.Number(value) + "/s"
	}
	if value > 0 && value < 0.05 {
		return "<0.1"
	}
	return words.Number(value)
}

// Axis is the time axis that a page's charts share, with what is marked on it.
type Axis struct {
	report.Range
	// Incidents are shaded.
	Incidents []report.Range
	// Marks are drawn as labelled lines.
	Marks []Mark
}

// Mark is a labelled moment.
type Mark struct {
	At    time.Time
	Label string
	// Deploy is set on the start of one.
	Deploy bool
}

func (a Axis) option() charts.GlobalOpts {
	return charts.WithXAxisOpts(opts.XAxis{Type: "time", Min: a.From.UnixMilli(), Max: a.To.UnixMilli()})
}

// markLine is ECharts' item, with what the script needs to style it.
type markLine struct {
	Name   string `json:"name"`
	XAxis  int64  `json:"xAxis"`
	Deploy bool   `json:"deploy,omitempty"`
}

const backdropID = "backdrop"

// backdrop is an empty series that carries the axis' shading and marks.
func (a Axis) backdrop() charts.SingleSeries {
	series := charts.SingleSeries{Id: backdropID, Type: "line", MarkAreas: &opts.MarkAreas{}, MarkLines: &opts.MarkLines{}}
	for _, r := range a.Incidents {
		from, to := max(r.From.UnixMilli(), a.From.UnixMilli()), min(r.To.UnixMilli(), a.To.UnixMilli())
		if from < to {
			series.MarkAreas.Data = append(series.MarkAreas.Data, []opts.MarkLineNameXAxisItem{{XAxis: from}, {XAxis: to}})
		}
	}
	for _, mark := range a.Marks {
		series.MarkLines.Data = append(series.MarkLines.Data, markLine{mark.Label, mark.At.UnixMilli(), mark.Deploy})
	}
	return series
}

func variable(c palette.Color) string { return "--" + c.Name }
