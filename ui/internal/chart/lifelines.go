package chart

import (
	"slices"
	"time"

	"github.com/go-echarts/go-echarts/v2/charts"
	"github.com/go-echarts/go-echarts/v2/opts"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/report/palette"
	"github.com/poolwatch/poolwatch/internal/words"
)

var (
	dialling  = Key{Name: "dialling", Color: palette.Dial, Shape: Area}
	stillOpen = Key{Name: "open", Color: palette.Unknown, Shape: Area}
	heldLong  = Key{Name: "held over 1 s", Color: palette.Active, Shape: Area}
)

// Lifelines shows a bar for each of an instance's connections. A new connection
// takes the first free row, so a refill continues the row of the one it replaces.
// closes are those that history has, for a range that has left memory.
func Lifelines(in report.InstanceWindow, closes []frame.Event, axis Axis) Chart {
	chart := Chart{ID: "lifelines", Title: "Lifelines", Timed: true}
	lives := livesOf(withCloses(in, closes), axis.Range)
	if len(lives) == 0 {
		chart.Note = "No connection is known in this range. Lifelines are kept for a day, and with each incident."
		if !in.Facts.Has(frame.FactHolders | frame.FactCloseReasons) {
			chart.Note = "This source cannot tell one connection from another."
		}
		return chart
	}
	chart.Partial = sayMissing(in, lives, axis.Range)
	bars := map[Key][]opts.CustomData{}
	var rowEnds []time.Time
	for _, l := range lives {
		row := slices.IndexFunc(rowEnds, func(end time.Time) bool { return !end.After(l.opened) })
		if row < 0 {
			row = len(rowEnds)
			rowEnds = append(rowEnds, time.Time{})
		}
		rowEnds[row] = l.end
		add := func(key Key, from, to time.Time) {
			if !from.IsZero() && to.After(from) && to.After(axis.From) && from.Before(axis.To) {
				bars[key] = append(bars[key], opts.CustomData{Name: l.about, Value: [3]int64{int64(row), from.UnixMilli(), to.UnixMilli()}})
			}
		}
		add(l.ending, l.opened, l.end)
		add(heldLong, l.held, l.seenHeld)
		add(dialling, l.dialled, l.opened)
	}
	custom := charts.NewCustom()
	custom.SetGlobalOptions(axis.option(), charts.WithYAxisOpts(opts.YAxis{Type: "value", Min: 0, Max: len(rowEnds), Show: opts.Bool(false)}))
	for _, key := range lifelineKeys() {
		if data := bars[key]; len(data) > 0 {
			chart.Legend = append(chart.Legend, key)
			custom.AddSeries(key.Name, data, charts.WithSeriesId(key.Name),
				charts.WithCustomChartOpts(opts.CustomChart{RenderItem: "lifeline"}),
				charts.WithEncodeOpts(opts.Encode{X: []int{1, 2}, Y: 0}),
				charts.WithItemStyleOpts(opts.ItemStyle{Color: variable(key.Color)}))
		}
	}
	custom.Validate()
	chart.Option = custom.JSON()
	return chart
}

// sayMissing tells if more connections closed than have a bar, or the chart's empty start would read as an empty pool.
func sayMissing(in report.InstanceWindow, lives []life, r report.Range) string {
	var closed int64
	for _, f := range frame.Between(in.Frames, r.From, r.To) {
		closed += f.Closed.Sum()
	}
	if closed <= int64(len(lives)) && len(lives) < maxLives {
		return ""
	}
	return "only the latest " + words.Count(len(lives), "connection")
}

// lifelineKeys lists the kinds of bar in the order in which they are painted.
func lifelineKeys() []Key {
	keys := []Key{stillOpen}
	for reason := range len(frame.CloseCounts{}) {
		keys = append(keys, closedKey(frame.CloseReason(reason)))
	}
	return append(keys, heldLong, dialling)
}

func closedKey(reason frame.CloseReason) Key {
	return Key{Name: closedName(reason), Color: palette.Close(reason), Shape: Area}
}
