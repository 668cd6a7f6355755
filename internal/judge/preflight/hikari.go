package preflight

import (
	"math"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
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
	numbers map[report.Setting]frame.Maybe[int64]
	// refused is set once it is known that the pool will not start.
	refused bool
}

func newHikari(name string, at report.Place) *hikari {
	return &hikari{pool: newPool(name, frame.DriverHikari, at), numbers: map[report.Setting]frame.Maybe[int64]{}}
}

func (h *hikari) set(setting report.Setting, n frame.Maybe[int64], at report.Place) {
	h.numbers[setting], h.written[setting] = n, at
}

// refuse starts a problem that keeps the pool from starting.
func (h *hikari) refuse(setting report.Setting) note {
	h.refused = true
	return h.error(ruleInvalid, setting)
}

func (h *hikari) count(setting report.Setting, fallback frame.Maybe[int]) frame.Maybe[int] {
	if n, written := h.numbers[setting]; written {
		return frame.KnownIf(n.IsKnown(), int(n.Or(0)))
	}
	return fallback
}

func (h *hikari) timer(setting report.Setting, fallback time.Duration) frame.Maybe[time.Duration] {
	if n, written := h.numbers[setting]; written {
		const longest = math.MaxInt64 / 2 / int64(time.Millisecond)
		return frame.KnownIf(n.IsKnown(), time.Duration(max(-1, min(n.Or(0), longest)))*time.Millisecond)
	}
	return frame.Known(fallback)
}

// settle works out what the pool runs with, in the order of HikariConfig.validateNumerics.
func (h *hikari) settle() *pool {
	if h.checkSetters(); h.refused {
		return h.pool
	}
	s := &h.Settings
	s.Max = h.count(report.SettingMax, frame.Known(hikariMax))
	s.MaxLifetime = h.lifetime()
	s.Keepalive = h.keepalive()
	h.checkLeakDetection()
	s.MinIdle = h.minIdle()
	s.IdleTimeout = h.idleTimeout()
	if s.AcquireTimeout = h.timer(report.SettingAcquireTimeout, hikariAcquireTimeout); s.AcquireTimeout.Or(1) == 0 {
		s.AcquireTimeout = frame.Known(hikariForever)
		h.error(ruleRewritten, report.SettingAcquireTimeout).
			says("connectionTimeout 0 becomes about 25 days, so callers pile up without end when the pool is full.").
			fix("Set it to what a caller can wait, such as 3000.")
	}
	return h.pool
}

// checkSetters finds the values at which HikariConfig's setters throw.
func (h *hikari) checkSetters() {
	for _, limit := range []struct {
		setting report.Setting
		least   int64
	}{
		{report.SettingMax, 1}, {report.SettingMinIdle, 0}, {report.SettingIdleTimeout, 0},
		{report.SettingAcquireTimeout, hikariShortestTimeout.Milliseconds()}, {settingValidation, hikariShortestTimeout.Milliseconds()},
	} {
		n, known := h.numbers[limit.setting].Get()
		if !known || n >= limit.least || n == 0 && limit.setting == report.SettingAcquireTimeout {
			continue
		}
		h.refuse(limit.setting).says("%s is %d; HikariCP refuses to start with less than %d.", hikariName(limit.setting), n, limit.least).
			fix("Raise it. Its times are in milliseconds.")
	}
}

func (h *hikari) lifetime() frame.Maybe[time.Duration] {
	const setting = report.SettingMaxLifetime
	lifetime := h.timer(setting, hikariLifetime)
	if d := lifetime.Or(0); d == 0 || d >= hikariShortestTimer {
		return lifetime
	}
	h.error(ruleRewritten, setting).
		says("maxLifetime %d is in milliseconds and below 30 s, so HikariCP runs with 30 min instead.", h.numbers[setting].Or(0)).
		fix("Write milliseconds, at least 30000; 30 min is 1800000.")
	return frame.Known(hikariLifetime)
}

func (h *hikari) keepalive() frame.Maybe[time.Duration] {
	const setting = report.SettingKeepalive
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
	return frame.Known[time.Duration](0)
}

func (h *hikari) checkLeakDetection() {
	d, lifetime := h.timer(settingLeakDetection, 0).Or(0), h.Settings.MaxLifetime.Or(0)
	if d > 0 && (d < hikariShortestLeak || lifetime > 0 && d > lifetime) {
		h.error(ruleRewritten, settingLeakDetection).
			says("leakDetectionThreshold, %s, is below 2 s or above maxLifetime, so HikariCP turns it off.", say(d)).
			fix("Write milliseconds, from 2000 up to maxLifetime.")
	}
}

func (h *hikari) minIdle() frame.Maybe[int] {
	floor := h.count(report.SettingMinIdle, h.Settings.Max)
	if size, known := h.Settings.Max.Get(); known && floor.Or(0) > size {
		h.error(ruleRewritten, report.SettingMinIdle).
			says("minimumIdle %d is above the maximum, so HikariCP runs with %d, and logs nothing.", floor.Or(0), size).
			fix("Remove it, or raise maximumPoolSize if that many are needed.")
		return h.Settings.Max
	}
	return floor
}

func (h *hikari) idleTimeout() frame.Maybe[time.Duration] {
	const setting = report.SettingIdleTimeout
	timeout, lifetime := h.timer(setting, hikariIdleTimeout), h.Settings.MaxLifetime.Or(0)
	fixedSize := !h.wrote(report.SettingMinIdle) || h.Settings.Max.IsKnown() && h.Settings.MinIdle == h.Settings.Max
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
			problem = h.warning(ruleRewritten, setting).at(h.written[report.SettingMaxLifetime])
		}
		problem.says("idleTimeout, %s, is not a second below maxLifetime, %s, so HikariCP turns it off.", say(d), say(lifetime)).
			fix("Set idleTimeout well below maxLifetime, or to 0.")
		return frame.Known[time.Duration](0)
	case d < hikariShortestIdle:
		h.error(ruleRewritten, setting).says("idleTimeout %d is in milliseconds and below 10 s, so HikariCP runs with 10 min instead.", d.Milliseconds()).
			fix("Write milliseconds, at least 10000.")
		return frame.Known(hikariIdleTimeout)
	}
	return timeout
}
