package view

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/judge/deploys"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

// comparedRoutes is as many columns as fit.
const comparedRoutes = 5

// markOf is a deploy's label on a chart.
func markOf(d report.Deploy) string {
	switch {
	case d.NewVersion():
		return "deploy " + shortened(d.To)
	case d.Instances == 1:
		return "restart"
	}
	return words.Count(d.Instances, "restart")
}

func shortened(version string) string {
	const most = 16
	return words.Shortened(version, most)
}

func sayDeploy(d report.Deploy) string {
	switch {
	case !d.NewVersion():
		return words.Count(d.Instances, "instance") + " restarted"
	case d.From == "":
		return fmt.Sprintf("Version %s started on %s", d.To, words.Count(d.Instances, "instance"))
	}
	return fmt.Sprintf("Version %s followed %s on %s", d.To, d.From, words.Count(d.Instances, "instance"))
}

func saySlowed(d report.Deploy) string {
	route := d.Routes[0]
	return fmt.Sprintf("%s holds its connection %s times as long in version %s: %s, up from %s.",
		route.Route, words.Number(route.Factor()), d.To, words.Duration(route.After), words.Duration(route.Before))
}

func (p *Page) slowedPools() []*pool {
	return where(p.byImportance(), func(q *pool) bool { return q.slowed })
}

// deploysOf returns those of the shown range, and any later ones of the last hour that began before it.
func deploysOf(q *pool, t past) []report.Deploy { return report.JoinDeploys(t.Deploys, q.Deploys) }

// routeMatrix has the mean hold of the busiest routes, for each version and each instance.
type routeMatrix struct {
	routes              []string
	versions, instances []routeRow
	about               string
}

type routeRow struct {
	name, note string
	uses       report.RouteUses
}

// routesNow compares what the report holds of the shown range. A process that restarted counts from then, under its new version.
func routesNow(q *pool, t past) routeMatrix {
	m := routeMatrix{about: "mean hold, in the last two minutes at most"}
	served := q.Served()
	if len(served) < 2 {
		return m
	}
	titleOf, versions, counts := t.Titles(), map[string]report.RouteUses{}, map[string]int{}
	for i := range served {
		in := &served[i]
		row := routeRow{name: in.Instance, note: in.Version(), uses: report.RouteUses{}}
		row.uses.Add(frame.Between(in.Profiles, frame.Later(t.axis.From, in.Started.Add(deploys.WarmUp)), t.axis.To), titleOf)
		if len(row.uses) == 0 {
			continue
		}
		if i >= len(q.Instances) {
			row.note += " (left)"
		}
		m.instances = append(m.instances, row)
		versions[in.Version()], counts[in.Version()] = added(versions[in.Version()], row.uses), counts[in.Version()]+1
	}
	if len(versions) > 1 {
		for _, version := range slices.Sorted(maps.Keys(versions)) {
			m.versions = append(m.versions, routeRow{"version " + cmp.Or(version, unknown), words.Count(counts[version], "instance"), versions[version]})
		}
	}
	return m.ranked()
}

func routesThen(served []servedThen) routeMatrix {
	m := routeMatrix{about: "mean hold, in the whole minutes that this range touches"}
	for _, one := range served {
		row := routeRow{name: one.name, uses: report.RouteUses{}}
		row.uses.Add(one.timeline.Profiles, one.timeline.Titles())
		if len(row.uses) > 0 {
			m.instances = append(m.instances, row)
		}
	}
	return m.ranked()
}

func added(sum, more report.RouteUses) report.RouteUses {
	if sum == nil {
		sum = report.RouteUses{}
	}
	for route, use := range more {
		sum[route] = report.RouteUse{Holds: sum[route].Holds + use.Holds, Held: sum[route].Held + use.Held}
	}
	return sum
}

// ranked picks the routes that held the most. They stand by name, so that columns do not jump.
func (m routeMatrix) ranked() routeMatrix {
	var all report.RouteUses
	for _, row := range m.instances {
		all = added(all, row.uses)
	}
	m.routes = first(slices.SortedFunc(maps.Keys(all), func(a, b string) int { return cmp.Or(cmp.Compare(all[b].Held, all[a].Held), cmp.Compare(a, b)) }), comparedRoutes)
	slices.Sort(m.routes)
	return m
}

// routeCell is one row's hold on one route.
type routeCell struct {
	report.RouteUse
	// factor is set if it stands out: it is so many times the usual hold of the other rows.
	factor float64
}

// shownRow is a row with its cells.
type shownRow struct {
	routeRow
	cells []routeCell
}

// show compares each row with the median of the others, and puts those that stand out first.
func (m routeMatrix) show(rows []routeRow) []shownRow {
	holds := make([][]time.Duration, len(m.routes))
	for i, route := range m.routes {
		for _, row := range rows {
			if use := row.uses[route]; use.Holds >= deploys.FewestHolds {
				holds[i] = append(holds[i], use.MeanHold())
			}
		}
		slices.Sort(holds[i])
	}
	var odd, usual []shownRow
	for _, row := range rows {
		shown, standsOut := shownRow{routeRow: row}, false
		for i, route := range m.routes {
			cell := routeCell{RouteUse: row.uses[route]}
			if len(holds[i]) > 1 && cell.Holds >= deploys.FewestHolds {
				// Without the longest, which is this one's if it stands out.
				median := holds[i][(len(holds[i])-2)/2]
				if deploys.Doubled(median, cell.MeanHold()) {
					cell.factor, standsOut = float64(cell.MeanHold())/float64(max(median, 1)), true
				}
			}
			shown.cells = append(shown.cells, cell)
		}
		if standsOut {
			odd = append(odd, shown)
		} else {
			usual = append(usual, shown)
		}
	}
	return first(append(odd, usual...), 2*maxRows)
}
