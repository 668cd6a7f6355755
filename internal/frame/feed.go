package frame

import (
	"slices"
	"time"
)

// FeedVersion is the feed's format. It rises only for a change that an older
// dashboard would misread; added fields do not count.
const FeedVersion = 1

// Feed is one instance's news since a cursor: the answer to
// GET /poolwatch/feed?cursor=C, and what every outside source is turned into.
type Feed struct {
	Version  int    `json:"version"`
	Service  string `json:"service"`
	Instance string `json:"instance"`
	// Build is the version of the program, if it knows one.
	Build string `json:"build,omitempty"`
	// Labels come from the source, such as cluster, namespace and pod.
	Labels []Label `json:"labels,omitempty"`
	// Started changes when the instance restarts. Now is its clock, so that a
	// reader can allow for skew.
	Started time.Time `json:"started,omitzero"`
	Now     time.Time `json:"now"`
	// Cursor asks for what follows. An empty or foreign one gets the oldest news kept.
	Cursor string `json:"cursor,omitempty"`
	// More is set when the answer was cut short: ask again at once.
	More bool `json:"more,omitempty"`
	// Origin is filled in by the reader, and is no part of the format.
	Origin Origin `json:"-"`

	Pools []PoolFeed `json:"pools,omitempty"`
	Gates []GateFeed `json:"gates,omitempty"`
	Sale  *SaleFeed  `json:"sale,omitempty"`

	// TakesControls is set when the owner gave the Watcher a control token.
	TakesControls bool         `json:"takesControls,omitempty"`
	Controls      []ControlAck `json:"controls,omitempty"`
}

// Origin is what a reader knows of where a feed came from.
type Origin struct {
	// Address is the host:port at which the process is read.
	Address string
	// Unnamed is set when the feed is called after its host, for want of a name.
	Unnamed bool
	// Resolution is the length of its frames, where that is not its target's interval.
	Resolution time.Duration
}

// Label is one of a source's own names for an instance.
type Label struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// LabelVersion is the name of the label that has the version of an instance's program.
const LabelVersion = "version"

// WithBuild returns the feed's labels, with its Build for a version if they have none.
func (f *Feed) WithBuild() []Label {
	if f.Build == "" || slices.ContainsFunc(f.Labels, func(l Label) bool { return l.Name == LabelVersion }) {
		return f.Labels
	}
	return append(slices.Clip(f.Labels), Label{Name: LabelVersion, Value: FitName(f.Build)})
}

// PoolFeed is one pool's status, with frames, events and profiles oldest first.
type PoolFeed struct {
	PoolStatus
	// SameConns is set, and Conns left out, when the list in an earlier answer still holds.
	SameConns bool        `json:"sameConns,omitempty"`
	Totals    PoolTotals  `json:"totals"`
	Frames    []PoolFrame `json:"frames,omitempty"`
	Events    []Event     `json:"events,omitempty"`
	Profiles  []Profile   `json:"profiles,omitempty"`
	// Names may leave out those that the answers of the last seconds had.
	Names Names `json:"names,omitzero"`
}

// GateFeed is one gate's status, with frames and events oldest first.
type GateFeed struct {
	GateStatus
	Frames []GateFrame `json:"frames,omitempty"`
	Events []Event     `json:"events,omitempty"`
}

// SaleFeed is a sale's status, with frames and events oldest first.
type SaleFeed struct {
	SaleStatus
	Frames []SaleFrame `json:"frames,omitempty"`
	Events []Event     `json:"events,omitempty"`
}
