package chart

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/go-echarts/go-echarts/v2/charts"
	"github.com/go-echarts/go-echarts/v2/opts"

	"github.com/poolwatch/poolwatch/internal/model"
	"github.com/poolwatch/poolwatch/internal/palette"
)

const (
	// maxLives bounds the bars drawn; the latest are kept.
	maxLives = 1500
	// longHold is how long a connection must have been held for its bar to show it.
	longHold = time.Second
)

// life is one connection, from its dial to its close or to now.
type life struct {
	id                   uint64
	dialled, opened, end time.Time
	// held is when its present holder took it; zero if it has none, or not for long.
	held   time.Time
	ending Key
	about  string
}

var (
	dialling  = Key{Name: "dialling", Color: palette.Dial, Shape: Area}
	stillOpen = Key{Name: "open", Color: palette.Unknown, Shape: Area}
	heldLong  = Key{Name: "held over 1 s", Color: palette.Active, Shape: Area}
)

// Lifelines shows a bar for each of an instance's connections. A new connection
// takes the first free row, so a refill continues the row of the one it replaces.
func Lifelines(in model.InstanceWindow, axis Axis) Chart {
	chart := Chart{ID: "lifelines", Title: "Lifelines", Timed: true}
	lives := livesOf(in, axis.Range)
	if len(lives) == 0 {
		chart.Note = "No connection is known in this range. Lifelines are kept for the last two minutes, and with each incident."
		if !in.Facts.Has(model.FactHolders) {
			chart.Note = "This source cannot tell one connection from another."
		}
		return chart
	}
	bars := map[Key][]opts.CustomData{}
	var rowEnds []time.Time
	for _, l := range lives {
		row := slices.IndexFunc(rowEnds, func(end time.Time) bool { return !end.After(l.opened) })
		if row < 0 {
			row, rowEnds = len(rowEnds), append(rowEnds, time.Time{})
		}
		rowEnds[row] = l.end
		add := func(key Key, from, to time.Time) {
			if !from.IsZero() && to.After(from) && to.After(axis.From) {
				bars[key] = append(bars[key], opts.CustomData{Name: l.about, Value: [3]int64{int64(row), from.UnixMilli(), to.UnixMilli()}})
			}
		}
		add(l.ending, l.opened, l.end)
		add(heldLong, l.held, l.end)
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

// lifelineKeys lists the kinds of bar in the order in which they are painted.
func lifelineKeys() []Key {
	keys := []Key{stillOpen}
	for reason := range len(model.CloseCounts{}) {
		keys = append(keys, closedKey(model.CloseReason(reason)))
	}
	return append(keys, heldLong, dialling)
}

func closedKey(reason model.CloseReason) Key {
	return Key{Name: closedName(reason), Color: palette.Close(reason), Shape: Area}
}

// livesOf returns the connections that lived during r, by the time that they opened.
func livesOf(in model.InstanceWindow, r model.Range) []life {
	lives := append(endedLives(in.Events), openLives(in)...)
	lives = slices.DeleteFunc(lives, func(l life) bool { return l.end.Before(r.From) || l.dialled.After(r.To) })
	slices.SortStableFunc(lives, func(a, b life) int { return a.end.Compare(b.end) })
	lives = lives[max(0, len(lives)-maxLives):]
	slices.SortFunc(lives, func(a, b life) int { return cmp.Or(a.opened.Compare(b.opened), cmp.Compare(a.id, b.id)) })
	return lives
}

func endedLives(events []model.Event) []life {
	var lives []life
	dials := map[uint64]time.Duration{}
	for _, e := range events {
		switch e.Kind {
		case model.EventOpened:
			dials[e.Conn] = e.Dial
		case model.EventClosed:
			opened, ending := e.At.Add(-e.Age), closedKey(e.Close)
			lives = append(lives, life{id: e.Conn, dialled: opened.Add(-dials[e.Conn]), opened: opened, end: e.At, ending: ending,
				about: fmt.Sprintf("#%d %s, after %s and %s", e.Conn, ending.Name, model.SayDuration(e.Age), model.SayCount(e.Uses, "use"))})
		}
	}
	return lives
}

func openLives(in model.InstanceWindow) []life {
	latest, _ := in.Latest()
	lives := make([]life, len(in.Conns))
	byID := make(map[uint64]*life, len(lives))
	for i, conn := range in.Conns {
		lives[i] = life{id: conn.ID, dialled: conn.Opened.Add(-conn.Dial), opened: conn.Opened, end: latest.End, ending: stillOpen,
			about: fmt.Sprintf("#%d open, %s", conn.ID, model.SayCount(conn.Uses, "use"))}
		byID[conn.ID] = &lives[i]
	}
	for _, group := range in.Callers.Holders {
		for _, call := range group.Calls {
			if l := byID[call.Conn]; l != nil && call.Age >= longHold {
				l.held = in.Callers.At.Add(-call.Age)
				l.about = fmt.Sprintf("#%d held for %s by %s", l.id, model.SayDuration(call.Age), group.Stack.Site())
			}
		}
	}
	return lives
}
