package main

import (
	"strconv"

	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/prometheus"
	"github.com/grafana/grafana-foundation-sdk/go/stat"
	"github.com/grafana/grafana-foundation-sdk/go/statetimeline"
	"github.com/grafana/grafana-foundation-sdk/go/table"
	"github.com/grafana/grafana-foundation-sdk/go/timeseries"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/report/palette"
)

// kind is one way to draw a panel. The SDK's own legend, tooltip and reduce
// options are empty or invalid, so each kind sets them.
type kind struct {
	look   cog.Builder[dashboard.Panel]
	height uint32
	// An instant kind asks for the end of the time range alone, in format.
	instant bool
	format  prometheus.PromQueryFormat
}

var (
	legend = common.NewVizLegendOptionsBuilder().ShowLegend(true).DisplayMode(common.LegendDisplayModeList).
		Placement(common.LegendPlacementBottom).Calcs([]string{})
	tooltip = common.NewVizTooltipOptionsBuilder().Mode(common.TooltipDisplayModeMulti).Sort(common.SortOrderDescending)
	dashes  = dashboard.DynamicConfigValue{Id: "custom.lineStyle", Value: common.LineStyle{Fill: cog.ToPtr(common.LineStyleFillDash), Dash: []float64{6, 6}}}
)

var chart = kind{height: 8, look: timeseries.NewPanelBuilder().Legend(legend).Tooltip(tooltip).
	LineWidth(1).FillOpacity(0).ShowPoints(common.VisibilityModeNever).AxisSoftMin(0).
	ColorScheme(dashboard.NewFieldColorBuilder().Mode(dashboard.FieldColorModeIdPaletteClassic))}

func stacking(below bool) dashboard.DynamicConfigValue {
	group := "above"
	if below {
		group = "below"
	}
	return dashboard.DynamicConfigValue{Id: "custom.stacking", Value: common.StackingConfig{Mode: cog.ToPtr(common.StackingModeNormal), Group: &group}}
}

// figure is one number, which turns red from alarm up. With no data it is grey, and says so.
func figure(alarm frame.Maybe[float64]) kind {
	steps := []dashboard.Threshold{{Color: "text"}}
	if from, ok := alarm.Get(); ok {
		steps = append(steps, dashboard.Threshold{Value: &from, Color: palette.Exhausted.Dark})
	}
	return kind{height: 4, instant: true, format: prometheus.PromQueryFormatTimeSeries, look: stat.NewPanelBuilder().
		ReduceOptions(common.NewReduceDataOptionsBuilder().Calcs([]string{"lastNotNull"})).
		GraphMode(common.BigValueGraphModeNone).ColorMode(common.BigValueColorModeValue).Orientation(common.VizOrientationAuto).NoValue("unknown").
		Thresholds(dashboard.NewThresholdsConfigBuilder().Mode(dashboard.ThresholdsModeAbsolute).Steps(steps))}
}

var (
	plainFigure = figure(frame.Maybe[float64]{})
	alarmFigure = figure(frame.Known(1.0))
)

// states are in the order of poolState's values.
var states = []report.State{report.StateOK, report.StateStrained, report.StateExhausted}

func stateTimeline() kind {
	names := map[string]dashboard.ValueMappingResult{}
	for i, state := range states {
		names[strconv.Itoa(i)] = dashboard.ValueMappingResult{Text: cog.ToPtr(string(state)), Color: cog.ToPtr(palette.State(state).Dark)}
	}
	return kind{height: 6, look: statetimeline.NewPanelBuilder().Legend(legend).Tooltip(tooltip).
		MergeValues(true).ShowValue(common.VisibilityModeAuto).
		ColorScheme(dashboard.NewFieldColorBuilder().Mode(dashboard.FieldColorModeIdFixed).FixedColor(palette.Unknown.Dark)).
		Mappings([]dashboard.ValueMapping{{ValueMap: &dashboard.ValueMap{Type: dashboard.MappingTypeValueToText, Options: names}}})}
}

// column is the heading and unit of one query's values in a listing.
type column struct{ name, unit string }

// organize is the options of Grafana's transformation of that name.
type organize struct {
	Exclude map[string]bool   `json:"excludeByName"`
	Rename  map[string]string `json:"renameByName"`
}

// listing has a row for each set of labels and a column for each query, sorted
// by the first. With no columns it lists the labels alone. empty is what it says without rows.
func listing(empty string, columns ...column) kind {
	fields := organize{
		Exclude: map[string]bool{"Time": true, "Value": len(columns) == 0},
		Rename:  map[string]string{"service_name": "service", "alertname": "alert"},
	}
	look := table.NewPanelBuilder().ShowHeader(true).NoValue(empty).
		Footer(common.NewTableFooterOptionsBuilder().Show(false).Reducer([]string{}))
	for i, c := range columns {
		fields.Rename["Value #"+string(rune('A'+i))] = c.name
		look.OverrideByName(c.name, []dashboard.DynamicConfigValue{{Id: "unit", Value: c.unit}})
	}
	if len(columns) > 0 {
		look.SortBy([]cog.Builder[common.TableSortByFieldState]{common.NewTableSortByFieldStateBuilder().DisplayName(columns[0].name).Desc(true)})
	}
	look.WithTransformation(dashboard.DataTransformerConfig{Id: "merge", Options: struct{}{}}).
		WithTransformation(dashboard.DataTransformerConfig{Id: "organize", Options: fields})
	return kind{height: 8, instant: true, format: prometheus.PromQueryFormatTable, look: look}
}
