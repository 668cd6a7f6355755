package api

import (
	"io"
	"math"

	"github.com/google/pprof/profile"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

// WritePprof writes a ranking for `go tool pprof`, as the time for which connections were held, and waited for.
// A stack runs from its route, through the program, to the statement and the activity. Those three are labels too.
func WritePprof(w io.Writer, ranking report.Ranking, r report.Range) error {
	p := pprofBuilder{locations: map[frame.Site]*profile.Location{}, functions: map[frame.Site]*profile.Function{}, Profile: &profile.Profile{
		SampleType:        []*profile.ValueType{{Type: "held", Unit: "microseconds"}, {Type: "waited", Unit: "microseconds"}},
		DefaultSampleType: "held", TimeNanos: r.From.UnixNano(), DurationNanos: ranking.Covered.Nanoseconds(),
		// This tells pprof that there is no binary to look for.
		Mapping: []*profile.Mapping{{ID: 1, File: "poolwatch", HasFunctions: true, HasFilenames: true, HasLineNumbers: true}},
	}}
	micros := func(mean float64) int64 { return int64(math.Round(mean * float64(ranking.Covered.Microseconds()))) }
	for _, row := range ranking.Rows {
		doing := row.Key.Doing.String()
		labels := map[string][]string{"route": {row.Title}, "doing": {doing}}
		stack := frame.Stack{{Function: "[" + doing + "]"}}
		if row.Statement != "" {
			labels["statement"] = []string{row.Statement}
			stack = append(stack, frame.Site{Function: row.Statement})
		}
		stack = append(stack, row.Path.Stack...)
		if row.Path.Route != "" || len(row.Path.Stack) == 0 {
			stack = append(stack, frame.Site{Function: row.Title})
		}
		p.add(stack, labels, micros(row.Connections), 0)
	}
	for _, title := range ranking.Waiting {
		p.add(frame.Stack{{Function: title.Title}}, map[string][]string{"route": {title.Title}}, 0, micros(title.Mean))
	}
	return p.Write(w)
}

type pprofBuilder struct {
	*profile.Profile
	locations map[frame.Site]*profile.Location
	// functions are by site, less its line.
	functions map[frame.Site]*profile.Function
}

func (p pprofBuilder) add(stack frame.Stack, labels map[string][]string, held, waited int64) {
	sample := &profile.Sample{Label: labels, Value: []int64{held, waited}}
	for _, site := range stack {
		sample.Location = append(sample.Location, p.location(site))
	}
	p.Sample = append(p.Sample, sample)
}

func (p pprofBuilder) location(site frame.Site) *profile.Location {
	if p.locations[site] == nil {
		line := profile.Line{Function: p.function(site), Line: int64(site.Line)}
		p.locations[site] = &profile.Location{ID: uint64(len(p.Location) + 1), Mapping: p.Mapping[0], Line: []profile.Line{line}}
		p.Location = append(p.Location, p.locations[site])
	}
	return p.locations[site]
}

func (p pprofBuilder) function(site frame.Site) *profile.Function {
	site.Line = 0
	if p.functions[site] == nil {
		// With a SystemName, pprof would take a statement's brackets for C++ and drop them.
		p.functions[site] = &profile.Function{ID: uint64(len(p.Function) + 1), Name: site.Function, Filename: site.File}
		p.Function = append(p.Function, p.functions[site])
	}
	return p.functions[site]
}
