package view

import (
	"fmt"

	"github.com/poolwatch/poolwatch/internal/driver"
	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
	"github.com/poolwatch/poolwatch/ui/internal/chart"
)

const (
	// profileRows is many more than show at once, so that an open row is not pushed off by an update.
	profileRows = 20
	waitingRows = 3
)

func (p *Page) byRoute() bool { return p.Query.Get("by") == "route" }

// splits are the ways to stack the chart of connections.
func (p *Page) splits() []choice {
	return []choice{
		{name: "by activity", link: p.here("by", ""), chosen: !p.byRoute()},
		{name: "by route", link: p.here("by", "route"), chosen: p.byRoute()},
	}
}

func (p *Page) connectionsChart(t past) chart.Chart {
	switch {
	case len(t.Profiles) == 0:
		return chart.Connections(t.Timeline, t.axis)
	case p.byRoute():
		return chart.Profile(t.Timeline, chart.ByRoute(t.Timeline, t.ranking), t.axis)
	default:
		return chart.Profile(t.Timeline, chart.ByActivity(), t.axis)
	}
}

// pprofLink downloads the profile that the page shows.
func (p *Page) pprofLink(t past) string {
	of := t.of
	var incident string
	if p.Recording != nil {
		incident = p.Recording.Incident.ID
	}
	return p.link("/api/v1/profile", "service", of.Service, "pool", of.Pool, "instance", of.Instance, "incident", incident,
		"from", millis(t.ranked.From), "to", millis(t.ranked.To), "format", "pprof")
}

// whyNoProfile says what would give a pool a profile. q is nil for one that is not reporting.
func (p *Page) whyNoProfile(q *pool) string {
	const probe = "For a pgxpool, poolwatch's probe shows routes, call paths and statements."
	switch {
	case p.Recording != nil:
		return "No profile was recorded in this range."
	case q == nil || q.Facts().Has(frame.FactProfile):
		return "There is no profile in this range."
	case !driver.Of(q.Driver()).UsesDatabase():
		return "This source cannot tell who holds its connections, or what they do."
	case q.Database == nil:
		return "This source cannot tell who holds its connections. Add its server with --database to see them by activity and statement. " + probe
	default:
		return "The database's view shows no session of this pool at work in this range. " + probe
	}
}

func rowKey(key frame.RowKey) string { return fmt.Sprint(key.Path, " ", key.Statement, " ", key.Doing) }

// gist is the one line that a closed row shows.
func gist(row report.RankedRow) string {
	switch {
	case row.Statement != "":
		return row.Statement
	case len(row.Path.Stack) > 0:
		return row.Path.Stack.Site().String()
	case row.Key.Path == 0:
		return "the rest, added up"
	default:
		return "no statement"
	}
}

// sayMean does not round a rare holder down to none.
func sayMean(mean float64) string {
	if mean > 0 && mean < 0.05 {
		return "<0.1"
	}
	return words.Number(mean)
}
