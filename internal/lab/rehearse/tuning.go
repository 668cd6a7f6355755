package rehearse

import (
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

// Tuning is the settings of each instance's pool and gate. Zero is off.
type Tuning struct {
	// SQL picks database/sql in place of pgxpool.
	SQL                   bool
	Permits, Max, MinIdle int
	Adaptive              bool

	MaxLifetime, LifetimeJitter, IdleTimeout, Keepalive time.Duration
}

// With returns the tuning with every change that advice asks for.
func (t Tuning) With(advice report.Advice) Tuning {
	for name, count := range map[report.Setting]*int{
		report.SettingPermits: &t.Permits, report.SettingMax: &t.Max, report.SettingMinIdle: &t.MinIdle,
	} {
		*count = int(advice.Setting(name).Recommended.Or(float64(*count)))
	}
	for name, timer := range map[report.Setting]*time.Duration{
		report.SettingMaxLifetime: &t.MaxLifetime, report.SettingLifetimeJitter: &t.LifetimeJitter, report.SettingIdleTimeout: &t.IdleTimeout,
		report.SettingKeepalive: &t.Keepalive,
	} {
		*timer = time.Duration(advice.Setting(name).Recommended.Or(timer.Seconds()) * float64(time.Second))
	}
	t.Adaptive = t.Adaptive || advice.Setting(report.SettingPermits).Adaptive
	return t
}

// whatIf asks how so many times a pool's load would fare with the tuning.
func (t Tuning) whatIf(pool frame.PoolKey, load float64) report.WhatIf {
	return report.WhatIf{
		PoolKey: pool, Load: load, Permits: []frame.Maybe[int]{frame.Known(t.Permits)}, Max: frame.Known(t.Max), MinIdle: frame.Known(t.MinIdle),
	}
}
