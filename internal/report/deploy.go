package report

import (
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
)

// Version returns that of the instance's program, or is empty if no label gives it.
func (p Presence) Version() string {
	for _, label := range p.Labels {
		if label.Name == frame.LabelVersion {
			return label.Value
		}
	}
	return ""
}

// DeployRecent is how long after its last instance started a deploy stays on its pool's window.
const DeployRecent = time.Hour

// Deploy is a new version of a pool's service or, if From and To are the same, a wave of restarts.
type Deploy struct {
	// Since is when its first instance started, and Until when its latest did.
	Since     time.Time `json:"since"`
	Until     time.Time `json:"until"`
	From      string    `json:"from"`
	To        string    `json:"to"`
	Instances int       `json:"instances"`
	// Routes has those that both versions served often enough to compare, the most slowed first.
	Routes []RouteChange `json:"routes,omitempty"`
}

// NewVersion tells a deploy from a wave of restarts.
func (d Deploy) NewVersion() bool { return d.From != d.To }

// Overlaps reports whether any of its instances started during r.
func (d Deploy) Overlaps(r Range) bool { return !d.Since.After(r.To) && d.Until.After(r.From) }

// JoinDeploys returns those of both lists in order of time, each as the newer list has it.
func JoinDeploys(older, newer []Deploy) []Deploy {
	all := slices.Concat(newer, older)
	slices.SortStableFunc(all, func(a, b Deploy) int { return a.Since.Compare(b.Since) })
	return slices.CompactFunc(all, func(a, b Deploy) bool { return a.Since.Equal(b.Since) })
}

// RouteChange is one route's mean hold in the version before a deploy, and in the deploy's own.
type RouteChange struct {
	Route  string        `json:"route"`
	Before time.Duration `json:"before"`
	After  time.Duration `json:"after"`
	// Doubled is set if the hold is steadily about twice as long, or more.
	Doubled bool `json:"doubled,omitempty"`
}

// Factor is how many times longer the hold has become.
func (c RouteChange) Factor() float64 { return float64(c.After) / float64(max(c.Before, 1)) }

// Slowed returns the pool's latest new version, if a route's hold doubled with it and it still runs. That route is its first.
func (w PoolWindow) Slowed() (Deploy, bool) {
	for _, d := range slices.Backward(w.Deploys) {
		if d.NewVersion() {
			runs := slices.ContainsFunc(w.Instances, func(in InstanceWindow) bool { return in.Version() == d.To })
			return d, runs && len(d.Routes) > 0 && d.Routes[0].Doubled
		}
	}
	return Deploy{}, false
}

// RouteUse is how one route used a pool.
type RouteUse struct {
	// Holds counts those that ended, and Held adds them up.
	Holds int64
	Held  time.Duration
}

// MeanHold is 0 if no hold ended.
func (u RouteUse) MeanHold() time.Duration { return u.Held / time.Duration(max(1, u.Holds)) }

// RouteUses are by the route's title, which stays the same from one build to the next although its stack does not.
type RouteUses map[string]RouteUse

// Add counts the holds that ended in some profiles.
func (uses RouteUses) Add(profiles []frame.Profile, titleOf func(frame.ID) string) {
	for i := range profiles {
		for _, path := range profiles[i].Paths {
			if path.Released > 0 {
				title := titleOf(path.Path)
				uses[title] = RouteUse{uses[title].Holds + path.Released, uses[title].Held + path.Hold}
			}
		}
	}
}
