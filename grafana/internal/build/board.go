package main

import (
	"fmt"

	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"

	"github.com/poolwatch/poolwatch/internal/frame/metrics"
	"github.com/poolwatch/poolwatch/internal/report/palette"
)

const (
	tag = "poolwatch"
	// gridWidth is Grafana's.
	gridWidth = 24
)

var prometheusSource = common.DataSourceRef{Type: cog.ToPtr("prometheus"), Uid: cog.ToPtr("${datasource}")}

// board is one dashboard.
type board struct {
	name, title, about string
	// services is the family whose services can be chosen.
	services *metrics.Family
	sections []section
}

// section is a titled group of lines. The panels of a line share its width evenly.
type section struct {
	title string
	lines [][]panel
}

//nolint:staticcheck // deprecated, but its successor's format does not import into Grafana before 12
func (b board) build() (dashboard.Dashboard, error) {
	d := dashboard.NewDashboardBuilder("poolwatch / "+b.title).
		Uid(tag+"-"+b.name).Description(b.about).Tags([]string{tag}).
		Time("now-30m", "now").Refresh("10s").Timezone(common.TimeZoneBrowser).Tooltip(dashboard.DashboardCursorSyncCrosshair).
		Link(dashboard.NewDashboardLinkBuilder("poolwatch").Type(dashboard.DashboardLinkTypeDashboards).Tags([]string{tag}).IncludeVars(true).KeepTime(true)).
		WithVariable(dashboard.NewDatasourceVariableBuilder("datasource").Label("Data source").Type("prometheus")).
		WithVariable(variable("service", "Service", b.services.Name, metrics.LabelService)).
		WithVariable(variable("pool", "Pool", series(metrics.PoolInfo, ofService), metrics.LabelPool)).
		WithVariable(variable("instance", "Instance", series(metrics.PoolInfo, ofPool), metrics.LabelInstance)).
		Annotation(alertAnnotations())

	var id uint32
	for _, s := range b.sections {
		id++
		d.WithRow(dashboard.NewRowBuilder(s.title).Id(id))
		for _, line := range s.lines {
			for _, p := range line {
				id++
				d.WithPanel(placed{panel: p, id: id, width: uint32(gridWidth / len(line))})
			}
		}
	}
	built, err := d.Build()
	if err != nil {
		return built, err
	}
	// The SDK's default tucks these away in a menu.
	built.Links[0].Placement, built.Annotations.List[0].Placement = nil, nil
	return built, nil
}

func variable(name, label, from, labelName string) *dashboard.QueryVariableBuilder {
	query := fmt.Sprintf("label_values(%s, %s)", from, labelName)
	return dashboard.NewQueryVariableBuilder(name).Label(label).Datasource(prometheusSource).
		Query(dashboard.StringOrMap{String: &query}).Definition(query).
		Refresh(dashboard.VariableRefreshOnTimeRangeChanged).Sort(dashboard.VariableSortAlphabeticalAsc).
		Multi(true).IncludeAll(true).AllValue(".*").
		Current(dashboard.VariableOption{
			Text:  dashboard.StringOrArrayOfString{String: cog.ToPtr("All")},
			Value: dashboard.StringOrArrayOfString{String: cog.ToPtr("$__all")},
		})
}

// alertAnnotations marks the alerts of either route. A sale's have no pool, and a database's no service.
func alertAnnotations() *dashboard.AnnotationQueryBuilder {
	return dashboard.NewAnnotationQueryBuilder().Name("Alerts").Datasource(prometheusSource).Enable(true).
		IconColor(palette.Exhausted.Dark).Expr(firingAlerts()).Step("15s").
		TitleFormat("{{alertname}}").TextFormat("{{service_name}} {{pool}}{{database}}{{target}}").TagKeys("severity")
}
