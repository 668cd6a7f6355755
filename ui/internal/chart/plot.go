package chart

import (
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/go-echarts/go-echarts/v2/charts"
	"github.com/go-echarts/go-echarts/v2/opts"
	"github.com/go-echarts/go-echarts/v2/types"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report/palette"
	"github.com/poolwatch/poolwatch/internal/words"
)

// gap is the value of a figure that is not known.
var gap = math.NaN()

// trace is one figure to read from each frame of a kind.
type trace[F any] struct {
	name, meaning string
	color         palette.Color
	shape         Shape
	unit          Unit
	// stack names the pile that an area joins; one that is below hangs under the axis.
	stack string
	below bool
	// needs is what the source must be able to tell.
	needs frame.Facts
	// optional leaves it out where it is zero throughout.
	optional bool
	value    func(*F) float64
}

// plot is a chart over time, as it is put together.
type plot struct {
	Chart
	axis Axis
	// facts is what the source can tell.
	facts frame.Facts
	line  *charts.Line
	// units has the left axis' unit, then the right's.
	units []Unit
}

func newPlot(id, title string, facts frame.Facts, axis Axis) *plot {
	return &plot{Chart: Chart{ID: id, Title: title, Timed: true, Peaks: "peaks in this range"}, axis: axis, facts: facts, line: charts.NewLine()}
}

// bySecond is for rates, which are taken over a second at least, as history keeps them. The rate of a second that is
// cut short would pass for a peak. So the first is left out, and the last reaches back, as the figures above the charts do.
func bySecond[F frame.Framed](p *plot, frames []F, merge func(frame.Axis, []F) F) []F {
	if step := p.axis.Step(); step > time.Second {
		p.Peaks = "peaks, with rates over " + words.Duration(step)
	}
	seconds := frame.Resample([][]F{frames}, time.Second, merge)
	cutShort := func(f F) bool { return f.When().Span <= time.Second-frame.FrameLength }
	if len(seconds) > 1 && cutShort(seconds[0]) {
		seconds = seconds[1:]
	}
	if n := len(seconds); n > 1 && seconds[n-1].When().End.Sub(seconds[n-2].When().End) <= time.Second-frame.FrameLength {
		seconds[n-1] = merge(frame.OverTime, frame.After(frames, seconds[n-1].When().End.Add(-time.Second)))
	} else if n > 1 && cutShort(seconds[n-1]) {
		seconds = seconds[:n-1]
	}
	return seconds
}

// draw adds a series for each trace. They share one table, whose first column is the time.
func draw[F frame.Framed](p *plot, frames []F, traces ...trace[F]) {
	times, sources := rows(frames, p.axis.Step())
	table := []column{times}
	for _, t := range traces {
		if !p.facts.Has(t.needs) {
			continue
		}
		values, peak := t.read(frames, sources)
		if math.IsNaN(peak) || t.optional && peak == 0 {
			continue
		}
		series := charts.SingleSeries{
			Id: t.name, Name: t.name, Type: "line", Stack: t.stack, Color: variable(t.color),
			DatasetIndex: len(p.line.DatasetList), Encode: &opts.Encode{X: 0, Y: len(table)}, YAxisIndex: p.axisOf(t.unit),
		}
		t.shape.style(&series)
		if t.shape == Area && t.color == palette.Idle {
			series.AreaStyle.Opacity = opts.Float(0.3) // or it would be hard to tell from active
		}
		p.line.MultiSeries = append(p.line.MultiSeries, series)
		p.Legend = append(p.Legend, Key{Name: t.name, Meaning: t.meaning, Color: t.color, Shape: t.shape, Unit: t.unit, Peak: t.unit.say(peak)})
		table = append(table, values)
	}
	if len(table) > 1 {
		p.line.AddDataset(opts.Dataset{Source: table})
	}
}

// rows gives the time of each row and the frame that fills it, or -1 for a gap.
// A run of frames gets a row for its start too, so that its first step has a width.
func rows[F frame.Framed](frames []F, step time.Duration) (times column, sources []int) {
	add := func(at time.Time, source int) {
		times, sources = append(times, float64(at.UnixMilli())), append(sources, source)
	}
	var last time.Time
	for i := range frames {
		period := frames[i].When()
		if i == 0 || period.Start().Sub(last) >= max(step, period.Span/2) {
			if i > 0 {
				add(last.Add(time.Millisecond), -1)
			}
			add(period.Start(), i)
		}
		add(period.End, i)
		last = period.End
	}
	return times, sources
}

func (t trace[F]) read(frames []F, sources []int) (values column, peak float64) {
	values = make(column, len(sources))
	peak = gap
	for row, source := range sources {
		value := gap
		if source >= 0 {
			value = t.value(&frames[source])
		}
		if math.IsNaN(peak) || value > peak {
			peak = value
		}
		if t.below && value > 0 {
			value = -value
		}
		values[row] = value
	}
	return values, peak
}

func (s Shape) style(series *charts.SingleSeries) {
	switch s {
	case Area:
		series.AreaStyle = &opts.AreaStyle{Opacity: opts.Float(0.65)}
		series.LineStyle = &opts.LineStyle{Opacity: opts.Float(0)}
	case Shade:
		series.AreaStyle = &opts.AreaStyle{Opacity: opts.Float(0.13)}
		series.LineStyle = &opts.LineStyle{Opacity: opts.Float(0)}
	case Dashed:
		series.LineStyle = &opts.LineStyle{Width: 1.25, Type: "dashed"}
	case Line:
		series.LineStyle = &opts.LineStyle{Width: 1.5}
	}
}

func (p *plot) axisOf(unit Unit) int {
	if !slices.Contains(p.units, unit) {
		p.units = append(p.units, unit)
	}
	return slices.Index(p.units, unit)
}

// finish returns the chart, or one that says whyEmpty if nothing was drawn.
func (p *plot) finish(whyEmpty string) Chart {
	if len(p.Legend) == 0 {
		p.Note = whyEmpty
		return p.Chart
	}
	p.line.SetGlobalOptions(p.axis.option())
	p.line.YAxisList = nil
	for _, unit := range p.units {
		p.line.ExtendYAxis(valueAxis(unit))
	}
	p.line.MultiSeries = append(p.line.MultiSeries, p.axis.backdrop())
	p.line.Validate()
	p.Option = p.line.JSON()
	return p.Chart
}

// valueAxis names its unit as its formatter, for the script to resolve.
func valueAxis(unit Unit) opts.YAxis {
	axis := opts.YAxis{Type: "value", SplitNumber: 2, AxisLabel: &opts.AxisLabel{Formatter: types.FuncStr(unit)}}
	if unit != Seconds {
		axis.MinInterval = 1
	}
	return axis
}

// column is a list of numbers whose gaps are written as null, since JSON has no NaN.
type column []float64

func (c column) MarshalJSON() ([]byte, error) {
	text := append(make([]byte, 0, 4*len(c)+2), '[')
	for i, value := range c {
		if i > 0 {
			text = append(text, ',')
		}
		switch {
		case math.IsNaN(value) || math.IsInf(value, 0):
			text = append(text, "null"...)
		case value == math.Trunc(value) || math.Abs(value) >= 100:
			text = strconv.AppendInt(text, int64(math.Round(value)), 10)
		default:
			text = strconv.AppendFloat(text, value, 'g', 3, 64)
		}
	}
	return append(text, ']'), nil
}

func quantile(s frame.Sketch, q float64) float64 { return ifAny(s, s.Quantile(q)) }

// ifAny gives a figure of a sketch in seconds; an empty sketch has none.
func ifAny(s frame.Sketch, figure time.Duration) float64 {
	if s.Count == 0 {
		return gap
	}
	return figure.Seconds()
}
