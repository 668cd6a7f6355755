package report

import (
	"math"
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
	// Why is the arithmetic in a line, or the reason for withholding.
	Why string `json:"why"`
	// Inputs are the measured figures behind it, in words.
	Inputs []string `json:"inputs,omitempty"`
}

// IsChange reports whether the recommendation asks for a different value.
func (r Recommendation) IsChange() bool { return r.Recommended.IsKnown() && r.Recommended != r.Current }

// Advice is what to set on one service's pool.
type Advice struct {
	frame.PoolKey
	Driver    frame.Driver     `json:"driver"`
	Instances int              `json:"instances"`
	Settings  []Recommendation `json:"settings"`
	// First says which change to make first; empty when there is none.
	First string `json:"first,omitempty"`
	// Paste is the changes in the driver's own terms.
	Paste string `json:"paste,omitempty"`
	Knee  *Knee  `json:"knee,omitempty"`
}

// Setting finds the recommendation for name.
func (a Advice) Setting(name Setting) Recommendation {
	for _, r := range a.Settings {
		if r.Name == name {
			return r
		}
	}
	return Recommendation{Name: name}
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

// WhatIf asks what a pool would do with other settings, or more load.
type WhatIf struct {
	frame.PoolKey
	// Load multiplies the recorded arrivals.
	Load float64
	// The proposed values for each instance; an unknown one stays as it is.
	Permits, Max, MinIdle frame.Maybe[int]
}

// Forecast answers a WhatIf.
type Forecast struct {
	Current, Proposed Prediction
	// Caveats say where the model went outside its evidence.
	Caveats []string
}

// Prediction is how the recorded load would fare, over the whole service.
type Prediction struct {
	// WaitP99 is the wait at the gate and on the pool together.
	WaitP99                    time.Duration
	Served, Timeouts, Rejected int64
	PeakConnections            int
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
