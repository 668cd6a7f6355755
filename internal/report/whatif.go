package report

import (
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
)

// WhatIf asks what a pool would do with other settings, or more load.
type WhatIf struct {
	frame.PoolKey
	// Ordinary asks about the busiest ordinary load, and not the peak.
	Ordinary bool
	// Load multiplies the arrivals of one Route or, if that is empty, of all.
	Load  float64
	Route string
	// The proposed values for each instance; an unknown one stays as it is. Permits are in the order of Advice.Gates,
	// and 0 is no gate. Where the advice has none, they are for a gate in front of Route, or the busiest.
	Permits      []frame.Maybe[int]
	Max, MinIdle frame.Maybe[int]
}

// Forecast answers a WhatIf, for a stretch of load as long as Span.
type Forecast struct {
	Span time.Duration
	// Rate is its callers a second, before they are multiplied.
	Rate float64
	// Advised has the settings that the advice would be for the load that was asked about.
	Current, Proposed, Advised Prediction
	// Caveats say where the model went outside its evidence.
	Caveats []string
}

// Prediction is how the load would fare with some settings, over the whole service.
type Prediction struct {
	Sizes Sizes
	Fates
	// Routes has the fates of each, the busiest first.
	Routes []RouteFates
	// WaitP99 is the wait at the gate and on the pool together.
	WaitP99         time.Duration
	PeakConnections int
	// HoldsTo is the greatest multiple of the recorded load that harms no more than one caller in a hundred. Those whom
	// a gate keeps from a hot row do not count. If Unbounded is set, no greater one was tried.
	HoldsTo   float64
	Unbounded bool
}

// Sizes are the settings that a what-if can change. Max is 0 for none.
type Sizes struct {
	Permits      []int
	Max, MinIdle int
}

// Fates counts how callers end. Each is Served, Refused by a gate, or Failed at its deadline.
type Fates struct {
	Served, Refused, Failed int64
	// Late counts those of the served who waited on the pool beyond the budget.
	Late int64
}

// Callers is all of them.
func (f Fates) Callers() int64 { return f.Served + f.Refused + f.Failed }

// RouteFates is those of one route.
type RouteFates struct {
	Route string
	Fates
}
