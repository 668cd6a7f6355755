package chart

import (
	"slices"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/report/palette"
	"github.com/poolwatch/poolwatch/internal/words"
)

// Split is a way to divide a profile's rows among the layers of a chart.
type Split struct {
	// layers are from the bottom up.
	layers  []layer
	layerOf func(frame.RowKey) int
}

type layer struct {
	name, meaning string
	color         palette.Color
}

// ActivityName is an activity in the pages' words, where "idle" alone is a connection that nobody holds.
func ActivityName(a frame.Activity) string {
	switch a {
	case frame.DoingIdle:
		return "held idle"
	case frame.DoingCommit:
		return "committing"
	default:
		return words.Spaced(a.String())
	}
}

// ByActivity has a layer for each activity.
func ByActivity() Split {
	split := Split{layerOf: func(key frame.RowKey) int { return int(key.Doing) }}
	for a := range frame.Activities {
		split.layers = append(split.layers, layer{name: ActivityName(a), color: palette.Activity(a)})
	}
	return split
}

// ByRoute has a layer for each of the titles that hold the most, and one on top for the rest.
func ByRoute(t report.Timeline, ranking report.Ranking) Split {
	var titles []string
	for _, held := range ranking.Holding {
		if held.Title != frame.OtherPaths && len(titles) < len(palette.Routes) {
			titles = append(titles, held.Title)
		}
	}
	// Neither a layer's place nor its colour follows its rank, which changes from one update to the next.
	slices.Sort(titles)
	var split Split
	taken := map[int]bool{}
	for _, title := range titles {
		color := int(frame.IDOf(title) % frame.ID(len(palette.Routes)))
		for taken[color] {
			color = (color + 1) % len(palette.Routes)
		}
		taken[color] = true
		split.layers = append(split.layers, layer{name: title, meaning: "Connections held by " + title, color: palette.Routes[color]})
	}
	split.layers = append(split.layers, layer{name: "other routes", color: palette.Unknown})
	titleOf := t.Titles()
	split.layerOf = func(key frame.RowKey) int {
		if i := slices.Index(titles, titleOf(key.Path)); i >= 0 {
			return i
		}
		return len(titles)
	}
	return split
}

// layered is one profile's connections in each layer.
type layered struct {
	frame.Period
	connections []float64
}

// Profile stacks each step's mean connections, before the peak of active connections and under what bounds them.
func Profile(t report.Timeline, split Split, axis Axis) Chart {
	p := newPlot("connections", "Connections", t.Facts, axis)
	steps := make([]layered, len(t.Profiles))
	for i, profile := range t.Profiles {
		steps[i] = layered{profile.Period, make([]float64, len(split.layers))}
		for _, row := range profile.Rows {
			steps[i].connections[split.layerOf(row.RowKey)] += float64(row.Connections)
		}
	}
	// The script finds a series by its name, and a route may be called anything.
	names := []string{"peak active", "total", "max", "permits", backdropID}
	traces := make([]trace[layered], len(split.layers))
	for i, l := range slices.Backward(split.layers) {
		for slices.Contains(names, l.name) {
			l.name += " (route)"
		}
		names = append(names, l.name)
		traces[i] = trace[layered]{name: l.name, meaning: l.meaning, color: l.color, shape: Area, unit: Count, stack: "held", optional: true,
			value: func(step *layered) float64 { return step.connections[i] }}
	}
	draw(p, t.Pool, poolTrace{name: "peak active", color: palette.Total, shape: Shade, unit: Count, needs: frame.FactConnections, value: peakActive})
	draw(p, steps, traces...)
	drawBounds(p, t)
	return p.finish(noData)
}
