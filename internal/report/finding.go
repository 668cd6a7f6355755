package report

import (
	"net/url"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
)

// Cause is one kind of pool trouble.
type Cause string

// CauseUnexplained stands for harm that no cause fits, or data too coarse to choose. Package diagnose has the others.
const CauseUnexplained Cause = "unexplained"

// Finding says why one service's pool is, or was, in trouble.
type Finding struct {
	Cause Cause `json:"cause"`
	frame.PoolKey
	// Instances are those with this trouble.
	Instances []string  `json:"instances"`
	Since     time.Time `json:"since"`
	// Until is unknown while the finding is active.
	Until frame.Maybe[time.Time] `json:"until"`
	// Summary is one line in figures, to follow the pool's name.
	Summary  string   `json:"summary"`
	Evidence []string `json:"evidence"`
	// Blame is the call site, statement or blocker behind it, where there is one.
	Blame string `json:"blame,omitempty"`
	Do    string `json:"do"`
	Avoid string `json:"avoid"`
	// Candidates are the causes that an unexplained finding could not rule out.
	Candidates []Cause `json:"candidates,omitempty"`
	// Worded is when the signs of its cause were as it gives them, if that is known.
	Worded time.Time `json:"worded,omitzero"`
	// Faded is set while the harm goes on, and shows its cause less clearly than it did, or not at all.
	Faded bool `json:"faded,omitempty"`
}

// Active reports whether the trouble goes on.
func (f Finding) Active() bool { return !f.Until.IsKnown() }

// KeptFinding is a finding as history keeps it: in the words of its worst moment, with that moment's blockers.
type KeptFinding struct {
	Finding
	Blockers []Blocker `json:"blockers,omitempty"`
}

// Query names the finding on the dashboard's page for one, for good. A finding may be found to
// have begun earlier, so the page looks for one that was going on at that time.
func (f Finding) Query() string {
	return "service=" + url.QueryEscape(f.Service) + "&pool=" + url.QueryEscape(f.Pool) +
		"&cause=" + url.QueryEscape(string(f.Cause)) + "&at=" + url.QueryEscape(f.Since.UTC().Format("2006-01-02T15:04:05.000Z"))
}
