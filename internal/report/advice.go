package report

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/words"
)

// Setting names something that advice can set.
type Setting string

// The settings, in the order in which advice lists them.
const (
	SettingPermits        Setting = "permits"
	SettingMax            Setting = "max"
	SettingMinIdle        Setting = "min_idle"
	SettingMaxLifetime    Setting = "max_lifetime"
	SettingLifetimeJitter Setting = "lifetime_jitter"
	SettingIdleTimeout    Setting = "idle_timeout"
	SettingKeepalive      Setting = "keepalive"
	SettingAcquireTimeout Setting = "acquire_timeout"
	SettingQueueCapacity  Setting = "queue_capacity"
)

// The shares that advice and checks both go by.
const (
	// LifetimeShare of a cut-off leaves room for jitter, and for a health check that comes late.
	LifetimeShare = 0.8
	// KeepaliveShare of a cut-off leaves room for one missed ping.
	KeepaliveShare = 0.4
)

// IsDuration reports whether the setting's values are seconds, and not a count.
func (s Setting) IsDuration() bool {
	return s != SettingPermits && s != SettingMax && s != SettingMinIdle && s != SettingQueueCapacity
}

// Say writes a value of the setting for people.
func (s Setting) Say(value float64) string {
	if s.IsDuration() {
		return words.Timer(time.Duration(math.Round(value * float64(time.Second))))
	}
	return words.Number(value)
}

// Recommendation is the advice on one setting, for each instance. Durations are
// seconds. Recommended repeats Current for "keep it", and is unknown when withheld.
type Recommendation struct {
	Name        Setting              `json:"name"`
	Current     frame.Maybe[float64] `json:"current"`
	Recommended frame.Maybe[float64] `json:"recommended"`
	// Unlimited is set, with Current unknown, for the maximum of a pool that has none.
	Unlimited bool `json:"unlimited,omitempty"`
	// Why is the arithmetic in a line, or the reason for withholding.
	Why string `json:"why"`
	// Inputs are the measured figures behind it, in words.
	Inputs []string `json:"inputs,omitempty"`

	// Permits are for one Gate, which is a NewGate if the service lacks it. Routes are those behind it, if they are known.
	Gate    string   `json:"gate,omitempty"`
	NewGate bool     `json:"newGate,omitempty"`
	Routes  []string `json:"routes,omitempty"`
	// Adaptive is set if the gate should also be made so, with Recommended as its ceiling.
	Adaptive bool `json:"adaptive,omitempty"`
	// Temporary is set while an operator's control stands in for Current, which is the service's own setting.
	Temporary *Temporary `json:"temporary,omitempty"`
	// ForUser is set if a pooler has the setting for the pool's user, and not for its database.
	ForUser bool `json:"forUser,omitempty"`
}

// Temporary is the value that a control has set, and its end.
type Temporary struct {
	Value int       `json:"value"`
	Until time.Time `json:"until"`
}

// Label names the setting for people.
func (r Recommendation) Label() string {
	if r.Gate != "" && !r.NewGate {
		return words.Spaced(r.Name) + " at " + r.Gate
	}
	return words.Spaced(r.Name)
}

// SayRoutes says where a gate belongs.
func (r Recommendation) SayRoutes() string { return cmp.Or(words.List(r.Routes, 3), "the busy path") }

// IsChange reports whether the recommendation asks for a different value.
func (r Recommendation) IsChange() bool { return r.Recommended.IsKnown() && r.Recommended != r.Current }

// Advice is what to set on one service's pool.
type Advice struct {
	frame.PoolKey
	Driver    frame.Driver `json:"driver"`
	Instances int          `json:"instances"`
	// Nodes is frame.Settings' own.
	Nodes int `json:"nodes,omitempty"`
	// Settings has permits once for each gate, the most contended first.
	Settings []Recommendation `json:"settings"`
	// Routes are those that the evidence tells apart, the busiest first.
	Routes []string `json:"routes,omitempty"`
	// First says which change to make first; empty when there is none.
	First string `json:"first,omitempty"`
	// Upkeep is set if First is about a timer that had no part in the pool's trouble.
	Upkeep bool `json:"upkeep,omitempty"`
	// Paste is the changes in the driver's own terms.
	Paste string `json:"paste,omitempty"`
	Knee  *Knee  `json:"knee,omitempty"`
}

// Remedy is the change to name beside a trouble, or "" if there is none.
func (a Advice) Remedy() string {
	if a.Upkeep {
		return ""
	}
	return a.First
}

// Setting finds the first recommendation for name.
func (a Advice) Setting(name Setting) Recommendation {
	for _, r := range a.Settings {
		if r.Name == name {
			return r
		}
	}
	return Recommendation{Name: name}
}

// Gates returns the recommendations on permits.
func (a Advice) Gates() []Recommendation {
	return slices.DeleteFunc(slices.Clone(a.Settings), func(r Recommendation) bool { return r.Name != SettingPermits })
}

// Knee is the least concurrency that reaches 95% of a database's best throughput.
type Knee struct {
	Concurrency int `json:"concurrency"`
	// Measured is set for a sweep's result; otherwise it is an estimate from frames.
	Measured bool        `json:"measured"`
	Curve    []KneePoint `json:"curve,omitempty"`
}

// KneePoint is the throughput, a second, and the latency, in seconds, at one concurrency.
type KneePoint struct {
	Concurrency int     `json:"concurrency"`
	Throughput  float64 `json:"throughput"`
	Latency     float64 `json:"latency"`
}

// SweepVersion is the format of a saved Sweep.
const SweepVersion = 1

// Sweep is the result of poolwatch knee, which the dashboard reads back.
type Sweep struct {
	Version int `json:"version"`
	// Knee is unknown if throughput was still rising when the sweep ended.
	Knee  frame.Maybe[int] `json:"knee"`
	Curve []KneePoint      `json:"curve"`
	// Ended says why it went no further.
	Ended string `json:"ended"`
}
