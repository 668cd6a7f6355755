package compare

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

// Holder is a way of holding connections. It goes by names, since a path's ID changes with every line that moves in a deploy.
type Holder struct {
	// Name is the route or, without one, the function that sets the path apart. It is empty unless every side with a profile has names.
	Name string `json:"name"`
	// Doing, which names a frame.Activity, and Statement are empty in a sum by route.
	Doing     string `json:"doing,omitempty"`
	Statement string `json:"statement,omitempty"`
}

// Holding is a holder's mean connections: 0 on a side whose profile lacks it, and unknown on a side with no profile.
type Holding struct {
	Holder
	Change
}

// detail is what the profiles of both sides tell apart. A row that only one of them can split must not read as a change.
type detail struct{ names, serverTime bool }

func compareProfiles(before, after *Side) (rows, routes []Holding) {
	both := detail{names: true, serverTime: true}
	for _, s := range []*Side{before, after} {
		if len(s.Timeline.Profiles) > 0 {
			both.names = both.names && s.Timeline.Facts.Has(frame.FactProfile)
			both.serverTime = both.serverTime && s.window.Database != nil
		}
	}
	was, is := before.Timeline.Ranking(before.Range), after.Timeline.Ranking(after.Range)
	rows, routes = holdings(was, is, both.holder), []Holding{}
	if both.names {
		routes = holdings(was, is, func(row report.RankedRow) Holder { return Holder{Name: row.Title} })
	}
	return rows, routes
}

func (d detail) holder(row report.RankedRow) Holder {
	h := Holder{Doing: row.Key.Doing.String(), Statement: row.Statement}
	if d.names {
		h.Name = row.Title
	}
	if !d.serverTime && !row.Key.Doing.InApplication() {
		h.Doing = frame.DoingServer.String()
	}
	return h
}

func holdings(before, after report.Ranking, by func(report.RankedRow) Holder) []Holding {
	was, is := sumBy(before, by), sumBy(after, by)
	holders := maps.Clone(was)
	maps.Copy(holders, is)
	all := make([]Holding, 0, len(holders))
	for h := range holders {
		all = append(all, Holding{h, changeOf(frame.KnownIf(before.Covered > 0, was[h]), frame.KnownIf(after.Covered > 0, is[h]))})
	}
	size := func(h Holding) float64 { return math.Abs(h.After.Or(0) - h.Before.Or(0)) }
	slices.SortFunc(all, func(a, b Holding) int {
		return cmp.Or(cmp.Compare(size(b), size(a)), cmp.Compare(b.After.Or(0), a.After.Or(0)),
			cmp.Compare(a.Name, b.Name), cmp.Compare(a.Doing, b.Doing), cmp.Compare(a.Statement, b.Statement))
	})
	return all
}

func sumBy(ranking report.Ranking, by func(report.RankedRow) Holder) map[Holder]float64 {
	sums := map[Holder]float64{}
	for _, row := range ranking.Rows {
		sums[by(row)] += row.Connections
	}
	return sums
}
