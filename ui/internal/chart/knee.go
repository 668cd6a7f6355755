package chart

import (
	"github.com/go-echarts/go-echarts/v2/charts"
	"github.com/go-echarts/go-echarts/v2/opts"

	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/report/palette"
	"github.com/poolwatch/poolwatch/internal/words"
)

// Knee shows throughput and latency against concurrency, with the knee marked.
func Knee(knee report.Knee) Chart {
	chart := Chart{ID: "knee", Title: "Throughput and latency"}
	table := make([]column, 3)
	for _, point := range knee.Curve {
		for i, value := range []float64{float64(point.Concurrency), point.Throughput, point.Latency} {
			table[i] = append(table[i], value)
		}
	}
	line := charts.NewLine()
	line.AddDataset(opts.Dataset{Source: table})
	line.SetGlobalOptions(charts.WithXAxisOpts(opts.XAxis{
		Type: "log", Name: "connections at work", NameLocation: "middle", NameGap: 24, Min: 1, Max: "dataMax",
	}))
	line.YAxisList = []opts.YAxis{valueAxis(PerSecond), valueAxis(Seconds)}
	chart.Legend = []Key{
		{Name: "throughput", Color: palette.Active, Shape: Line, Unit: PerSecond},
		{Name: "latency", Color: palette.Queue, Shape: Dashed, Unit: Seconds},
	}
	for i, key := range chart.Legend {
		series := charts.SingleSeries{
			Id: key.Name, Name: key.Name, Type: "line", Color: variable(key.Color), ShowSymbol: opts.Bool(true),
			YAxisIndex: i, Encode: &opts.Encode{X: 0, Y: i + 1},
		}
		key.Shape.style(&series)
		line.MultiSeries = append(line.MultiSeries, series)
	}
	mark := charts.SingleSeries{Id: "backdrop", Type: "line"}
	mark.ConfigureSeriesOpts(charts.WithMarkLineNameXAxisItemOpts(
		opts.MarkLineNameXAxisItem{Name: "knee: " + words.Number(knee.Concurrency), XAxis: knee.Concurrency}))
	line.MultiSeries = append(line.MultiSeries, mark)
	line.Validate()
	chart.Option = line.JSON()
	return chart
}
