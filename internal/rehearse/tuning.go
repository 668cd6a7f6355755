package rehearse

import (
	"time"

	"github.com/poolwatch/poolwatch/internal/model"
)

// Tuning is the settings of each instance's pool and gate. Zero is off.
type Tuning struct {
	// SQL picks database/sql in place of pgxpool.
	SQL                   bool
	Permits, Max, MinIdle int

	MaxLifetime, LifetimeJitter, IdleTimeout, Keepalive time.Duration
}

// With returns the tuning with every change that advice asks for.
func (t Tuning) With(advice model.Advice) Tuning {
	for name, count := range map[model.Setting]*int{
		model.SettingPermits: &t.Permits, model.SettingMax: &t.Max, model.SettingMinIdle: &t.MinIdle,
	} {
		*count = int(advice.Setting(name).Recommended.Or(float64(*count)))
	}
	for name, timer := range map[model.Setting]*time.Duration{
		model.SettingMaxLifetime: &t.MaxLifetime, model.SettingLifetimeJitter: &t.LifetimeJitter, model.SettingIdleTimeout: &t.IdleTimeout,
		model.SettingKeepalive: &t.Keepalive,
	} {
		*timer = time.Duration(advice.Setting(name).Recommended.Or(timer.Seconds()) * float64(time.Second))
	}
	return t
}
