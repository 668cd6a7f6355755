package driver

import (
	"slices"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

var _ = register(&Driver{
	Name:         frame.DriverRedis,
	Title:        "go-redis",
	Server:       frame.ServerRedis,
	Format:       "redis",
	Comment:      "// ",
	AdaptiveGate: goAdaptiveGate,

	Settings: map[report.Setting]Setting{
		report.SettingPermits:        {Paste: goGate},
		report.SettingMax:            {Paste: whole("opts.PoolSize = %d"), EachNode: true},
		report.SettingMinIdle:        {Paste: whole("opts.MinIdleConns = %d"), EachNode: true},
		report.SettingMaxLifetime:    {Paste: goDuration("opts.ConnMaxLifetime = %s")},
		report.SettingLifetimeJitter: {Paste: goDuration("opts.ConnMaxLifetimeJitter = %s")},
		report.SettingIdleTimeout:    {Paste: goDuration("opts.ConnMaxIdleTime = %s")},
		report.SettingAcquireTimeout: {Paste: goDuration("opts.PoolTimeout = %s")},
	},
	Lacks:   map[report.Setting]string{report.SettingKeepalive: "go-redis sends no pings of its own: it checks a connection as it hands it out."},
	SeeMore: "go-redis does not tell why a connection was closed, or when a command got one.",
})

// blockingCommands keep their connection until somebody else's command lets them go on.
var blockingCommands = []string{
	"BLPOP", "BRPOP", "BRPOPLPUSH", "BLMOVE", "BLMPOP", "BZPOPMIN", "BZPOPMAX", "BZMPOP", "XREAD BLOCK", "XREADGROUP BLOCK", "WAIT", "WAITAOF",
}

// Blocks reports whether a profile's statement is one that waits by design.
func (d *Driver) Blocks(statement string) bool {
	return d.Server == frame.ServerRedis && slices.Contains(blockingCommands, statement)
}
