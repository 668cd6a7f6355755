package report

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
)

// maxRanked bounds a ranking's rows and routes. The rest are added up as frame.OtherPaths.
const maxRanked = 1000

// Ranking says where a pool's connections went during a range. Its means are over the time that has data.
type Ranking struct {
	// Covered is how much of the range has data.
	Covered time.Duration
	// Connections is the sum of the rows.
	Connections float64
	// Rows are greatest first.
	Rows []RankedRow
	// Holding adds the rows up by title, and Waiting the callers who waited. Both are greatest first.
	Holding, Waiting []RankedTitle
}

// RankedRow is a row of a profile, with its names.
type RankedRow struct {
	Key frame.RowKey
	// Title is the path's route, or else the function that sets it apart.
	Title              string
	Path               frame.Path
	Statement          string
	Connections, Share float64
}

// RankedTitle is the mean number of connections or callers of the paths that share a title.
type RankedTitle struct {
	Title       string
	Mean, Share float64
}

// Ranking ranks the timeline's profiles. One that lies partly outside r counts for its part inside.
func (t Timeline) Ranking(r Range) Ranking {
	ranking := Ranking{Covered: coveredBy(t.Profiles, r)}
	var weights time.Duration
	for _, p := range t.Profiles {
		weights += r.overlap(p.Period)
	}
	var sum frame.ProfileBuilder
	for _, p := range t.Profiles {
		weight := float32(r.overlap(p.Period)) / float32(max(weights, 1))
		// Rows that no name tells apart are one row.
		for _, row := range p.Rows {
			key := frame.RowKey{Path: ifNamed(t.Names.Paths, row.Path), Statement: ifNamed(t.Names.Statements, row.Statement), Doing: row.Doing}
			sum.AddRow(key, row.Connections*weight)
		}
		for _, use := range p.Paths {
			if use.Waiting > 0 {
				sum.AddPath(frame.PathUse{Path: ifNamed(t.Names.Paths, use.Path), Waiting: use.Waiting}, weight)
			}
		}
	}
	whole := frame.Profile{Rows: sum.Rows(maxRanked), Paths: sum.Paths(maxRanked)}
	ranking.Connections = whole.Connections()
	title := t.Titles()
	holding, waiting := map[string]float64{}, map[string]float64{}
	for _, row := range whole.Rows {
		n := float64(row.Connections)
		holding[title(row.Path)] += n
		ranking.Rows = append(ranking.Rows, RankedRow{
			Key: row.RowKey, Title: title(row.Path), Path: t.Names.Paths[row.Path], Statement: t.Names.Statements[row.Statement],
			Connections: n, Share: n / ranking.Connections,
		})
	}
	for _, use := range whole.Paths {
		waiting[title(use.Path)] += float64(use.Waiting)
	}
	ranking.Holding, ranking.Waiting = rankTitles(holding), rankTitles(waiting)
	return ranking
}

// Titles returns a function that gives the title of each of the timeline's paths.
func (t Timeline) Titles() func(frame.ID) string {
	titles, known := t.Names.Titles(), map[frame.ID]string{}
	return func(id frame.ID) string {
		if known[id] == "" {
			known[id] = titles.Of(t.Names.Paths[id])
		}
		return known[id]
	}
}

// coveredBy returns how much of r a series has frames for. Their spans may add up to more,
// since the long frame of an instance that was held up reaches back over the steps before it.
func coveredBy(series []frame.Profile, r Range) (covered time.Duration) {
	for _, f := range slices.Backward(series) {
		covered += r.overlap(f.Period)
		r.To = frame.Earlier(r.To, f.Start())
	}
	return covered
}

func (r Range) overlap(p frame.Period) time.Duration {
	return max(0, frame.Earlier(r.To, p.End).Sub(frame.Later(r.From, p.Start())))
}

func ifNamed[Name any](names map[frame.ID]Name, id frame.ID) frame.ID {
	if _, named := names[id]; named {
		return id
	}
	return 0
}

func rankTitles(means map[string]float64) (ranked []RankedTitle) {
	maps.DeleteFunc(means, func(_ string, mean float64) bool { return mean <= 0 })
	var total float64
	for _, mean := range means {
		total += mean
	}
	for title, mean := range means {
		ranked = append(ranked, RankedTitle{title, mean, mean / total})
	}
	slices.SortFunc(ranked, func(a, b RankedTitle) int { return cmp.Or(cmp.Compare(b.Mean, a.Mean), cmp.Compare(a.Title, b.Title)) })
	return ranked
}
