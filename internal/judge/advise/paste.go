package advise

import (
	"fmt"
	"strings"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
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

var forms = map[frame.Driver]map[report.Setting]form{
	frame.DriverPgx: {
		report.SettingPermits:        goGate,
		report.SettingMax:            whole("cfg.MaxConns = %d"),
		report.SettingMinIdle:        whole("cfg.MinConns = %d"),
		report.SettingMaxLifetime:    goDuration("cfg.MaxConnLifetime = %s"),
		report.SettingLifetimeJitter: goDuration("cfg.MaxConnLifetimeJitter = %s"),
		report.SettingIdleTimeout:    goDuration("cfg.MaxConnIdleTime = %s"),
		report.SettingKeepalive:      goDuration("keepalive := pgxwatch.WithKeepalive(%s) // pass it to pgxwatch.NewPool"),
		report.SettingQueueCapacity:  goQueue,
	},
	frame.DriverSQL: {
		report.SettingPermits:     goGate,
		report.SettingMax:         whole("db.SetMaxOpenConns(%d)"),
		report.SettingMinIdle:     whole("db.SetMaxIdleConns(%d)"),
		report.SettingMaxLifetime: goDuration("db.SetConnMaxLifetime(%s)"),
		report.SettingIdleTimeout: goDuration("db.SetConnMaxIdleTime(%s)"),
	},
	// Spring cannot bind a unit to these: they are milliseconds.
	frame.DriverHikari: {
		report.SettingPermits:        whole("# In front of the busy path: new Semaphore(%d, true)"),
		report.SettingMax:            whole("spring.datasource.hikari.maximum-pool-size=%d"),
		report.SettingMinIdle:        whole("spring.datasource.hikari.minimum-idle=%d"),
		report.SettingMaxLifetime:    milliseconds("spring.datasource.hikari.max-lifetime=%d"),
		report.SettingIdleTimeout:    milliseconds("spring.datasource.hikari.idle-timeout=%d"),
		report.SettingKeepalive:      milliseconds("spring.datasource.hikari.keepalive-time=%d"),
		report.SettingAcquireTimeout: milliseconds("spring.datasource.hikari.connection-timeout=%d"),
	},
	frame.DriverPgBouncer: {
		report.SettingMax:     whole("default_pool_size = %d"),
		report.SettingMinIdle: whole("min_pool_size = %d"),
	},
}

// Paste writes the changes that advice asks for in a driver's own terms, one
// on a line. A setting that the driver lacks is left out.
func Paste(advice report.Advice, driver frame.Driver) string {
	var text strings.Builder
	for _, r := range advice.Settings {
		if write, has := forms[driver][r.Name]; has && r.IsChange() {
			text.WriteString(write(r.Recommended.Or(0)) + "\n")
		}
	}
	return text.String()
}
