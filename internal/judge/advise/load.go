package advise

import (
	"cmp"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

// Load is the evidence on a whole service's use of its pool: of one window, or of many added up. History
// stores it as JSON. A Load is never changed in place, so copies may share its slices.
type Load struct {
	// Peak is set if the pool was busy enough to be sized by; Spiky if that was far above the usual.
	Peak  bool `json:"peak,omitempty"`
	Spiky bool `json:"spiky,omitempty"`
	// Whole is all callers together. Routes, the busiest first, need a probe's profile.
	Whole  Route   `json:"whole"`
	Routes []Route `json:"routes,omitempty"`
	// Gates has each gate's own callers, and how long they keep a permit.
	Gates []GateLoad `json:"gates,omitempty"`
	// Troubles has the last of each cause, latest first.
	Troubles []Trouble `json:"troubles,omitempty"`

	// UsualActive and Ungated are connections in use: usually, and outside the gates.
	UsualActive float64 `json:"usualActive,omitempty"`
	Ungated     float64 `json:"ungated,omitempty"`
	// MostAtOnce is the most callers at once, holding or waiting, that no backlog explains.
	MostAtOnce float64 `json:"mostAtOnce,omitempty"`
	// Dial is the usual dial, and SlowDial the p99.
	Dial     time.Duration `json:"dial,omitempty"`
	SlowDial time.Duration `json:"slowDial,omitempty"`
	// PeakGap is the longest gap between two peaks.
	PeakGap time.Duration `json:"peakGap,omitempty"`
	// DiedAfter is the least idle time after which a connection was found dead.
	DiedAfter time.Duration `json:"diedAfter,omitempty"`
	// Patience is how long callers waited before they gave up.
	Patience time.Duration `json:"patience,omitempty"`
	// Closing is how long a connection kept its place in the pool after its query was cancelled.
	Closing time.Duration `json:"closing,omitempty"`
	Queue   Queue         `json:"queue,omitzero"`
	Replay  *Replay       `json:"replay,omitempty"`
	// At is when a peak last added to the figures of the whole pool.
	At time.Time `json:"at,omitzero"`
}

// Route is how some callers use the pool. One without a name is all of them.
type Route struct {
	Name string `json:"name,omitempty"`
	// Path is its busiest. A route without a name of its own may get another title as more paths are seen.
	Path frame.ID `json:"path,omitempty"`
	// Peak is its busiest; Ordinary is its busiest lasting load that harmed nobody.
	Peak     Rate `json:"peak,omitzero"`
	Ordinary Rate `json:"ordinary,omitzero"`
	// Hold is the uncontended mean, over so many CalmHolds. With none it is the quickest that trouble showed.
	Hold      time.Duration `json:"hold,omitempty"`
	CalmHolds int64         `json:"calmHolds,omitempty"`
	Knee      *Knee         `json:"knee,omitempty"`
}

// Rate is callers a second over the whole service, and how many it was counted from.
type Rate struct {
	PerSecond float64   `json:"perSecond"`
	Callers   float64   `json:"callers"`
	At        time.Time `json:"at"`
}

// Knee is an estimate from a time when a route was contended.
type Knee struct {
	report.Knee
	// Throughput is the callers a second that it served then.
	Throughput float64 `json:"throughput"`
	// Locked is set if its callers waited for each other's locks, and not for the server.
	Locked bool `json:"locked,omitempty"`
	// Excess is the connection-seconds that contention cost, which is the weight of the estimate.
	Excess float64   `json:"excess"`
	At     time.Time `json:"at"`
}

// GateLoad is a gate's callers, under its name, and the routes that were seen behind it.
type GateLoad struct {
	Route
	Routes []string `json:"routes,omitempty"`
	// Since is when the gate was first seen.
	Since time.Time `json:"since"`
}

// Trouble is a finding, with the sizes that each instance had then.
type Trouble struct {
	Cause report.Cause `json:"cause"`
	Since time.Time    `json:"since"`
	Limit int          `json:"limit"`
	// Gate and its Permits are set for a gate that was too tight.
	Gate    string `json:"gate,omitempty"`
	Permits int    `json:"permits,omitempty"`
}

// Cause is that of the latest trouble that has one, if there was any.
func (l *Load) Cause() report.Cause { return l.lastTrouble().Cause }

func (l *Load) lastTrouble() (last Trouble) {
	for _, t := range l.Troubles {
		if t.Cause != report.CauseUnexplained {
			return t
		}
		last = t
	}
	return last
}

func (l *Load) trouble(cause report.Cause) (Trouble, bool) {
	return find(l.Troubles, func(t Trouble) bool { return t.Cause == cause })
}

func (l *Load) gate(name string) GateLoad {
	g, _ := find(l.Gates, func(g GateLoad) bool { return g.Name == name })
	return g
}

// routes returns the named ones, unless the greatest peak came with no profile.
func (l *Load) routes() []Route {
	var named float64
	for _, r := range l.Routes {
		named += r.Peak.PerSecond
	}
	if named == 0 || l.Whole.Peak.PerSecond > 2*named {
		return []Route{l.Whole}
	}
	return l.Routes
}

// connections is how many the route has in use at its peak, by Little's law.
func (r Route) connections() float64 { return r.Peak.PerSecond * r.Hold.Seconds() }

func busiestFirst(a, b Route) int {
	return cmp.Or(cmp.Compare(b.connections(), a.connections()), cmp.Compare(a.Name, b.Name))
}

func find[T any](items []T, is func(T) bool) (item T, found bool) {
	if i := slices.IndexFunc(items, is); i >= 0 {
		return items[i], true
	}
	return item, false
}
