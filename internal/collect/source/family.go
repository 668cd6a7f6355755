package source

import (
	"cmp"
	"strings"

	"github.com/poolwatch/poolwatch/internal/frame"
)

// family is one library's names for a pool's metrics.
type family struct {
	title  string
	driver frame.Driver
	server frame.ServerKind
	counts counting
	// repeats is set if it describes, under another name, pools that a better family may describe too.
	repeats bool
	series  []series
	timers  []timerSeries
}

// counting is whom a family's count of waits counts, and when.
type counting uint8

const (
	servedWaits      counting = iota // callers, once they have a connection
	endedWaits                       // callers, once they have one or have given up
	callersOnArrival                 // callers, as they come
	waitersOnArrival                 // only those who find nothing free, as they come
)

// The units of time, in seconds.
const (
	second = 1
	milli  = 1e-3
	micro  = 1e-6
	nano   = 1e-9
)

// series is one metric of a family.
type series struct {
	name string
	// state, if set, is the value that the metric's state label must have.
	state  string
	figure figure
	// unit is 1 if unset.
	unit  float64
	scope scope
	// column is the same figure's name in PgBouncer's console.
	column string
}

// scope is how many pools one sample speaks for.
type scope uint8

const (
	onePool scope = iota
	eachDatabase
	wholePooler
)

// timerSeries is a summary or histogram of times.
type timerSeries struct {
	name  string
	timer timer
	unit  float64
}

// meaning is what a metric's name says to one family.
type meaning struct {
	family *family
	series
}

var meanings = indexFamilies()

func indexFamilies() map[string][]meaning {
	index := map[string][]meaning{}
	for _, f := range families {
		add := func(s series) {
			s.unit = cmp.Or(s.unit, 1)
			index[s.name] = append(index[s.name], meaning{f, s})
		}
		for _, s := range f.series {
			add(s)
		}
		for _, t := range f.timers {
			add(series{name: t.name + "_count", figure: t.timer.count})
			add(series{name: t.name + "_sum", figure: t.timer.sum, unit: t.unit})
			add(series{name: t.name + "_max", figure: t.timer.max, unit: t.unit})
			add(series{name: t.name + "_bucket", figure: t.timer.bucket, unit: t.unit})
		}
	}
	return index
}

const (
	// startMetric tells a restart that no counter shows.
	startMetric = "process_start_time_seconds"
	// maxNameLength is several times the longest real name. It bounds the search behind prefixes.
	maxNameLength = 256
)

// recognise returns what a metric's name means, and the application's prefix before it.
func recognise(name string) (found []meaning, prefix string) {
	name = strings.TrimSuffix(name, "_total")
	for rest, more := name, len(name) <= maxNameLength; more; _, rest, more = strings.Cut(rest, "_") {
		if found, ok := meanings[rest]; ok {
			return found, strings.TrimSuffix(name[:len(name)-len(rest)], "_")
		}
	}
	return nil, ""
}
