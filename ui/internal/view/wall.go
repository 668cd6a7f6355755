package view

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

const (
	// maxTiles is as many as can be read across a room. With none chosen there are usualTiles.
	maxTiles, usualTiles = 6, 4
	// wallSpan is what the wall's figures are taken over: long enough to hold still, and the same as the share that a gate refuses.
	wallSpan = report.ShedSpan
	// shortName is as many letters as fit in a figure's large type.
	shortName = 16
	// wallChoices bounds the pools that the form offers. Any other can be named in the address.
	wallChoices = 200
)

// tile is one row of the wall.
type tile struct {
	name    string
	verdict report.Verdict
	// story is a line about it.
	story   string
	figures []figure
}

// tiles returns the pools and sales that the query names, in its order, and how many of them do not fit.
// With none named, it has the first sale and the pools that matter most.
func (p *Page) tiles() (tiles []tile, leftOut int) {
	pools, sales := p.Query["pool"], p.Query["sale"]
	if len(pools)+len(sales) == 0 {
		for _, sale := range first(p.Report.Sales, 1) {
			sales = append(sales, sale.Service)
		}
		for _, q := range first(p.byImportance(), usualTiles-len(sales)) {
			pools = append(pools, q.String())
		}
		slices.Sort(pools)
	}
	leftOut = max(0, len(pools)+len(sales)-maxTiles)
	sales = first(sales, maxTiles)
	for _, name := range first(pools, maxTiles-len(sales)) {
		tiles = append(tiles, p.poolTile(name))
	}
	for _, service := range sales {
		tiles = append(tiles, p.saleTile(service))
	}
	return tiles, leftOut
}

func (p *pool) isCalled(name string) bool { return name == p.String() || name == p.Service+"/"+p.Pool }

func missingTile(name, story string) tile {
	return tile{name: name, verdict: report.Verdict{Word: report.VerdictNoData}, story: story}
}

func (p *Page) poolTile(name string) tile {
	i := slices.IndexFunc(p.pools, func(q *pool) bool { return q.isCalled(name) })
	if i < 0 {
		return missingTile(name, "No target reports a pool of this name.")
	}
	q := p.pools[i]
	t := tile{name: q.String(), verdict: q.verdict, story: p.poolBanner(q).summary}
	if d, slowed := q.Slowed(); slowed && q.verdict.Word == report.VerdictOK {
		t.story = fmt.Sprintf("%s holds %s times as long in %s", d.Routes[0].Route, words.Number(d.Routes[0].Factor()), d.To)
	}
	now, gate := q.Summary(wallSpan), q.GateSummary(wallSpan)
	tell := teller(q.freshFacts(), "no fresh data")
	refused := now.Rate(report.SheddingOf(gate).Unserved(now))
	// A pool that cannot count its timeouts may still have a gate that counts its refusals.
	refusalNeeds := frame.FactTimeouts
	if gate.Span > 0 {
		refusalNeeds = 0
	}
	t.figures = []figure{
		tell(frame.FactAttempts, figure{label: "served", value: perSecond(now.Period, now.Acquired)}),
		tell(refusalNeeds, figure{label: "refused", value: words.Number(refused) + "/s", bad: refused > 0}),
		tell(frame.FactWait, q.waitFigure(now)),
		tell(0, q.topRoute()),
	}
	return t
}

// topRoute names the route that held the most lately.
func (p *pool) topRoute() figure {
	r := report.Range{From: p.Now.Add(-max(2*wallSpan, 2*p.Step())), To: p.Now}
	ranking := report.Timeline{Profiles: p.Profiles(r, time.Second), Names: p.Names()}.Ranking(r)
	switch {
	case ranking.Covered == 0:
		return figure{label: "top route", value: unknown, note: "this source cannot tell"}
	case len(ranking.Holding) == 0:
		return figure{label: "top route", value: "none", note: "nothing is held"}
	}
	top := ranking.Holding[0]
	return figure{label: "top route", value: top.Title, note: words.Share(top.Share) + " of what is held"}
}

func (p *Page) saleTile(service string) tile {
	name := service + ": the sale"
	if !p.hasSale(service) {
		return missingTile(name, "No target reports a sale of this service.")
	}
	s := p.saleOf(service)
	t := tile{name: name, verdict: p.Report.Verdicts.Sales[service], story: p.saleBanner(service).summary, figures: s.glance()}
	for i := range t.figures {
		t.figures[i].note = ""
	}
	return t
}

func (p *Page) hasSale(service string) bool {
	_, reports := p.Report.Sale(service)
	return reports
}

// wallStory says what is wrong with the fleet, unless a tile does.
func (p *Page) wallStory(tiles []tile) string {
	fleet := p.fleetVerdict()
	told := slices.ContainsFunc(tiles, func(t tile) bool { return t.verdict.Word == fleet.Word && fleet.Word != report.VerdictNoData })
	if fleet.Subject == "" || told {
		return ""
	}
	return fleet.Subject + ": " + fleet.Reason
}

// wallPools returns those that the form offers, by name.
func (p *Page) wallPools() []*pool {
	return slices.SortedFunc(slices.Values(first(p.byImportance(), wallChoices)), func(a, b *pool) int { return cmp.Compare(a.String(), b.String()) })
}
