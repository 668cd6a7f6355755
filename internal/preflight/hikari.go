package preflight

import (
	"math"
	"time"

	"github.com/poolwatch/poolwatch/internal/model"
)

// HikariCP's defaults and thresholds.
const (
	hikariMax            = 10
	hikariLifetime       = 30 * time.Minute
	hikariIdleTimeout    = 10 * time.Minute
	hikariAcquireTimeout = 30 * time.Second
	// hikariKeepalive is the default from 6.2.1. Before, there was none.
	hikariKeepalive = 2 * time.Minute

	hikariShortestTimer   = 30 * time.Second
	hikariShortestIdle    = 10 * time.Second
	hikariShortestLeak    = 2 * time.Second
	hikariShortestTimeout = 250 * time.Millisecond
	hikariForever         = math.MaxInt32 * time.Millisecond
)

// hikari is a HikariCP pool, and the numbers written for it: counts, or milliseconds.
type hikari struct {
	*pool
	numbers map[model.Setting]model.Maybe[int64]
	// refused is set once it is known that the pool will not start.
	refused bool
}

func newHikari(name string, at model.Place) *hikari {
	return &hikari{pool: newPool(name, model.DriverHikari, at), numbers: map[model.Setting]model.Maybe[int64]{}}
}

func (h *hikari) set(setting model.Setting, n model.Maybe[int64], at model.Place) {
	h.numbers[setting], h.written[setting] = n, at
}

// refuse starts a problem that keeps the pool from starting.
func (h *hikari) refuse(setting model.Setting) note {
	h.refused = true
	return h.error(ruleInvalid, setting)
}

func (h *hikari) count(setting model.Setting, fallback model.Maybe[int]) model.Maybe[int] {
	if n, written := h.numbers[setting]; written {
		return model.KnownIf(n.IsKnown(), int(n.Or(0)))
	}
	return fallback
}

func (h *hikari) timer(setting model.Setting, fallback time.Duration) model.Maybe[time.Duration] {
	if n, written := h.numbers[setting]; written {
		const longest = math.MaxInt64 / 2 / int64(time.Millisecond)
		return model.KnownIf(n.IsKnown(), time.Duration(max(-1, min(n.Or(0), longest)))*time.Millisecond)
	}
	return model.Known(fallback)
}

// settle works out what the pool runs with, in the order of HikariConfig.validateNumerics.
func (h *hikari) settle() *pool {
	if h.checkSetters(); h.refused {
		return h.pool
	}
	s := &h.Settings
	s.Max = h.count(model.SettingMax, model.Known(hikariMax))
	s.MaxLifetime = h.lifetime()
	s.Keepalive = h.keepalive()
	h.checkLeakDetection()
	s.MinIdle = h.minIdle()
	s.IdleTimeout = h.idleTimeout()
	if s.AcquireTimeout = h.timer(model.SettingAcquireTimeout, hikariAcquireTimeout); s.AcquireTimeout.Or(1) == 0 {
		s.AcquireTimeout = model.Known(hikariForever)
		h.error(ruleRewritten, model.SettingAcquireTimeout).
			says("connectionTimeout 0 becomes about 25 days, so callers pile up without end when the pool is full.").
			fix("Set it to what a caller can wait, such as 3000.")
	}
	return h.pool
}

// checkSetters finds the values at which HikariConfig's setters throw.
func (h *hikari) checkSetters() {
	for _, limit := range []struct {
		setting model.Setting
		least   int64
	}{
		{model.SettingMax, 1}, {model.SettingMinIdle, 0}, {model.SettingIdleTimeout, 0},
		{model.SettingAcquireTimeout, hikariShortestTimeout.Milliseconds()}, {settingValidation, hikariShortestTimeout.Milliseconds()},
	} {
		n, known := h.numbers[limit.setting].Get()
		if !known || n >= limit.least || n == 0 && limit.setting == model.SettingAcquireTimeout {
			continue
		}
		h.refuse(limit.setting).says("%s is %d; HikariCP refuses to start with less than %d.", hikariName(limit.setting), n, limit.least).
			fix("Raise it. Its times are in milliseconds.")
	}
}

func (h *hikari) lifetime() model.Maybe[time.Duration] {
	const setting = model.SettingMaxLifetime
	lifetime := h.timer(setting, hikariLifetime)
	if d := lifetime.Or(0); d == 0 || d >= hikariShortestTimer {
		return lifetime
	}
	h.error(ruleRewritten, setting).
		says("maxLifetime %d is in milliseconds and below 30 s, so HikariCP runs with 30 min instead.", h.numbers[setting].Or(0)).
		fix("Write milliseconds, at least 30000; 30 min is 1800000.")
	return model.Known(hikariLifetime)
}

func (h *hikari) keepalive() model.Maybe[time.Duration] {
	const setting = model.SettingKeepalive
	keepalive, lifetime := h.timer(setting, hikariKeepalive), h.Settings.MaxLifetime.Or(0)
	switch d := keepalive.Or(0); {
	case d != 0 && d < hikariShortestTimer:
		h.error(ruleRewritten, setting).says("keepaliveTime %d is in milliseconds and below 30 s, so HikariCP turns it off.", h.numbers[setting].Or(0)).
			fix("Write milliseconds, at least 30000.")
	case lifetime == 0 || d < lifetime:
		return keepalive
	case h.wrote(setting):
		h.error(ruleRewritten, setting).says("keepaliveTime, %s, is not below maxLifetime, %s, so HikariCP turns it off.", say(d), say(lifetime)).
			fix("Lower it, or raise maxLifetime.")
	}
	return model.Known[time.Duration](0)
}

func (h *hikari) checkLeakDetection() {
	d, lifetime := h.timer(settingLeakDetection, 0).Or(0), h.Settings.MaxLifetime.Or(0)
	if d > 0 && (d < hikariShortestLeak || lifetime > 0 && d > lifetime) {
		h.error(ruleRewritten, settingLeakDetection).
			says("leakDetectionThreshold, %s, is below 2 s or above maxLifetime, so HikariCP turns it off.", say(d)).
			fix("Write milliseconds, from 2000 up to maxLifetime.")
	}
}

func (h *hikari) minIdle() model.Maybe[int] {
	floor := h.count(model.SettingMinIdle, h.Settings.Max)
	if size, known := h.Settings.Max.Get(); known && floor.Or(0) > size {
		h.error(ruleRewritten, model.SettingMinIdle).
			says("minimumIdle %d is above the maximum, so HikariCP runs with %d, and logs nothing.", floor.Or(0), size).
			fix("Remove it, or raise maximumPoolSize if that many are needed.")
		return h.Settings.Max
	}
	return floor
}

func (h *hikari) idleTimeout() model.Maybe[time.Duration] {
	const setting = model.SettingIdleTimeout
	timeout, lifetime := h.timer(setting, hikariIdleTimeout), h.Settings.MaxLifetime.Or(0)
	fixedSize := !h.wrote(model.SettingMinIdle) || h.Settings.Max.IsKnown() && h.Settings.MinIdle == h.Settings.Max
	switch d := timeout.Or(0); {
	case d == 0:
	case fixedSize:
		if h.wrote(setting) {
			h.warning(ruleNoEffect, setting).says("idleTimeout has no effect: minimumIdle is at the maximum, so the pool never shrinks.").
				fix("Remove it. A pool that stays warm is the right one for an event.")
		}
	case lifetime > 0 && d+time.Second > lifetime:
		problem := h.error(ruleRewritten, setting)
		if !h.wrote(setting) {
			problem = h.warning(ruleRewritten, setting).at(h.written[model.SettingMaxLifetime])
		}
		problem.says("idleTimeout, %s, is not a second below maxLifetime, %s, so HikariCP turns it off.", say(d), say(lifetime)).
			fix("Set idleTimeout well below maxLifetime, or to 0.")
		return model.Known[time.Duration](0)
	case d < hikariShortestIdle:
		h.error(ruleRewritten, setting).says("idleTimeout %d is in milliseconds and below 10 s, so HikariCP runs with 10 min instead.", d.Milliseconds()).
			fix("Write milliseconds, at least 10000.")
		return model.Known(hikariIdleTimeout)
	}
	return timeout
}
