package advise

import (
	"fmt"
	"strings"
	"time"

	"github.com/poolwatch/poolwatch/internal/model"
)

// A form writes one setting in a driver's own terms.
type form func(value float64) string

func whole(format string) form {
	return func(value float64) string { return fmt.Sprintf(format, int(value)) }
}

func milliseconds(format string) form {
	return func(value float64) string { return fmt.Sprintf(format, duration(value).Milliseconds()) }
}

func goDuration(format string) form {
	return func(value float64) string {
		d := duration(value)
		switch {
		case d%time.Minute == 0:
			return fmt.Sprintf(format, fmt.Sprintf("%d * time.Minute", d/time.Minute))
		case d%time.Second == 0:
			return fmt.Sprintf(format, fmt.Sprintf("%d * time.Second", d/time.Second))
		}
		return fmt.Sprintf(format, fmt.Sprintf("%d * time.Millisecond", d.Milliseconds()))
	}
}

var (
	goGate  = whole("gateOptions.Permits = %d // for Watcher.NewGate; seckill serve takes it as --permits")
	goQueue = whole("saleConfig.QueueCapacity = %d")
)

var forms = map[model.Driver]map[model.Setting]form{
	model.DriverPgx: {
		model.SettingPermits:        goGate,
		model.SettingMax:            whole("cfg.MaxConns = %d"),
		model.SettingMinIdle:        whole("cfg.MinConns = %d"),
		model.SettingMaxLifetime:    goDuration("cfg.MaxConnLifetime = %s"),
		model.SettingLifetimeJitter: goDuration("cfg.MaxConnLifetimeJitter = %s"),
		model.SettingIdleTimeout:    goDuration("cfg.MaxConnIdleTime = %s"),
		model.SettingKeepalive:      goDuration("keepalive := pgxwatch.WithKeepalive(%s) // pass it to pgxwatch.NewPool"),
		model.SettingQueueCapacity:  goQueue,
	},
	model.DriverSQL: {
		model.SettingPermits:     goGate,
		model.SettingMax:         whole("db.SetMaxOpenConns(%d)"),
		model.SettingMinIdle:     whole("db.SetMaxIdleConns(%d)"),
		model.SettingMaxLifetime: goDuration("db.SetConnMaxLifetime(%s)"),
		model.SettingIdleTimeout: goDuration("db.SetConnMaxIdleTime(%s)"),
	},
	// Spring cannot bind a unit to these: they are milliseconds.
	model.DriverHikari: {
		model.SettingPermits:        whole("# In front of the busy path: new Semaphore(%d, true)"),
		model.SettingMax:            whole("spring.datasource.hikari.maximum-pool-size=%d"),
		model.SettingMinIdle:        whole("spring.datasource.hikari.minimum-idle=%d"),
		model.SettingMaxLifetime:    milliseconds("spring.datasource.hikari.max-lifetime=%d"),
		model.SettingIdleTimeout:    milliseconds("spring.datasource.hikari.idle-timeout=%d"),
		model.SettingKeepalive:      milliseconds("spring.datasource.hikari.keepalive-time=%d"),
		model.SettingAcquireTimeout: milliseconds("spring.datasource.hikari.connection-timeout=%d"),
	},
	model.DriverPgBouncer: {
		model.SettingMax:     whole("default_pool_size = %d"),
		model.SettingMinIdle: whole("min_pool_size = %d"),
	},
}

// Paste writes the changes that advice asks for in a driver's own terms, one
// on a line. A setting that the driver lacks is left out.
func Paste(advice model.Advice, driver model.Driver) string {
	var text strings.Builder
	for _, r := range advice.Settings {
		if write, has := forms[driver][r.Name]; has && r.IsChange() {
			text.WriteString(write(r.Recommended.Or(0)) + "\n")
		}
	}
	return text.String()
}
