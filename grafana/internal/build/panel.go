package main

import (
	"maps"
	"slices"

	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/prometheus"

	"github.com/poolwatch/poolwatch/internal/report/palette"
)

// Grafana's names for units.
const (
	unitCount     = "short"
	unitSeconds   = "s"
	unitPerSecond = "cps"
	unitShare     = "percentunit"
)

// panel is what a panel shows. Its kind decides how.
type panel struct {
	title, about, unit string
	kind               kind
	queries            []query
}

// query is one PromQL expression, and the look of its series.
type query struct {
	expr, legend string
	color        palette.Color
	// colors is for a legend such as "{{reason}}", by the name that each series gets.
	colors map[string]palette.Color
	// stacked series are filled; a dashed one is a bound or a peak; below mirrors it under the axis.
	stacked, dashed, below bool
}

// placed is a panel with its place on a dashboard.
type placed struct {
	panel
	id, width uint32
}

type override = dashboard.DashboardFieldConfigSourceOverrides

// Build implements cog.Builder.
func (p placed) Build() (dashboard.Panel, error) {
	built, err := p.kind.look.Build()
	if err != nil {
		return built, err
	}
	built.Id = &p.id
	built.Title, built.Description = &p.title, &p.about
	built.Datasource = &prometheusSource
	built.GridPos = &dashboard.GridPos{W: p.width, H: p.kind.height}
	fields := *built.FieldConfig
	fields.Defaults.Unit = &p.unit
	fields.Overrides = append([]override{}, fields.Overrides...)
	for i, q := range p.queries {
		ref := string(rune('A' + i))
		target := prometheus.NewDataqueryBuilder().RefId(ref).Datasource(prometheusSource).Expr(q.expr).LegendFormat(q.legend).Range()
		if p.kind.instant {
			target.Instant().Format(p.kind.format)
		}
		made, err := target.Build()
		if err != nil {
			return built, err
		}
		built.Targets = append(built.Targets, made)
		fields.Overrides = append(fields.Overrides, q.overrides(ref)...)
	}
	built.FieldConfig = &fields
	return built, nil
}

func (q query) overrides(ref string) (list []override) {
	add := func(matcher, name string, properties ...dashboard.DynamicConfigValue) {
		if len(properties) > 0 {
			list = append(list, override{Matcher: dashboard.MatcherConfig{Id: matcher, Options: name}, Properties: properties})
		}
	}
	add("byFrameRefID", ref, q.properties()...)
	for _, name := range slices.Sorted(maps.Keys(q.colors)) {
		add("byName", name, fixedColor(q.colors[name]))
	}
	return list
}

func (q query) properties() (list []dashboard.DynamicConfigValue) {
	if q.color != (palette.Color{}) {
		list = append(list, fixedColor(q.color))
	}
	if q.stacked {
		list = append(list, stacking(q.below), dashboard.DynamicConfigValue{Id: "custom.fillOpacity", Value: 45})
	}
	if q.dashed {
		list = append(list, dashes)
	}
	if q.below {
		list = append(list, dashboard.DynamicConfigValue{Id: "custom.transform", Value: "negative-Y"})
	}
	return list
}

func fixedColor(c palette.Color) dashboard.DynamicConfigValue {
	return dashboard.DynamicConfigValue{Id: "color", Value: dashboard.FieldColor{Mode: dashboard.FieldColorModeIdFixed, FixedColor: cog.ToPtr(c.Dark)}}
}

// colorsOf gives each of an enumeration's first n values its colour, under the name that its series has.
func colorsOf[E interface {
	~uint8
	String() string
}](n int, name func(string) string, color func(E) palette.Color) map[string]palette.Color {
	colors := map[string]palette.Color{}
	for value := range E(n) {
		colors[name(value.String())] = color(value)
	}
	return colors
}
