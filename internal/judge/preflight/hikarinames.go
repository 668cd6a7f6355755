package preflight

import (
	"strings"

	"github.com/poolwatch/poolwatch/internal/report"
)

// The settings that only check knows. The others are advice's.
const (
	settingLeakDetection report.Setting = "leak_detection_threshold"
	settingValidation    report.Setting = "validation_timeout"
)

// hikariSettings are the properties that size and time a pool, by their relaxed names.
var hikariSettings = map[string]report.Setting{
	"maximumpoolsize": report.SettingMax, "minimumidle": report.SettingMinIdle,
	"maxlifetime": report.SettingMaxLifetime, "idletimeout": report.SettingIdleTimeout,
	"keepalivetime": report.SettingKeepalive, "connectiontimeout": report.SettingAcquireTimeout,
	"leakdetectionthreshold": settingLeakDetection, "validationtimeout": settingValidation,
}

// hikariProperties are the setters of HikariConfig and HikariDataSource, from 3.3 to 7.0.
var hikariProperties = strings.Fields(`
	maximumPoolSize minimumIdle maxLifetime idleTimeout keepaliveTime connectionTimeout leakDetectionThreshold
	validationTimeout allowPoolSuspension autoCommit catalog connectionInitSql connectionTestQuery credentials
	credentialsProvider credentialsProviderClassName dataSource dataSourceClassName dataSourceJNDI dataSourceProperties
	driverClassName exceptionOverride exceptionOverrideClassName healthCheckProperties healthCheckRegistry
	initializationFailTimeout isolateInternalQueries jdbcUrl logWriter loginTimeout metricRegistry metricsTrackerFactory
	password poolName readOnly registerMbeans scheduledExecutor schema threadFactory transactionIsolation username`)

// hikariNames gives each property's own spelling, by its relaxed name.
var hikariNames = func() map[string]string {
	names := map[string]string{}
	for _, name := range hikariProperties {
		names[relaxed(name)] = name
	}
	return names
}()

// borrowedNames are what other pools call the same things.
var borrowedNames = map[string]string{
	"maxactive": "maximumPoolSize", "maxtotal": "maximumPoolSize", "maxsize": "maximumPoolSize", "maxpoolsize": "maximumPoolSize",
	"maxconnections": "maximumPoolSize", "poolsize": "maximumPoolSize",
	"minidle": "minimumIdle", "minpoolsize": "minimumIdle", "minimumpoolsize": "minimumIdle", "initialsize": "minimumIdle",
	"maxwait": "connectionTimeout", "maxage": "maxLifetime", "maximumlifetime": "maxLifetime", "keepalive": "keepaliveTime",
	"validationquery": "connectionTestQuery",
}

// meantProperty guesses what an unknown key was to be.
func meantProperty(key string) (string, bool) {
	if name, ok := borrowedNames[relaxed(key)]; ok {
		return name, true
	}
	return nearest(key, hikariProperties)
}

func hikariName(setting report.Setting) string {
	for key, s := range hikariSettings {
		if s == setting {
			return hikariNames[key]
		}
	}
	return ""
}

// kebab is a property as Spring's documentation spells it.
func kebab(name string) string {
	var text strings.Builder
	for _, r := range name {
		if r < 'a' {
			text.WriteByte('-')
		}
		text.WriteRune(r)
	}
	return strings.ToLower(text.String())
}
