package driver

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/poolwatch/poolwatch/internal/address"
	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

var pgx = register(&Driver{
	Name:         frame.DriverPgx,
	Title:        "pgxpool",
	Server:       frame.ServerPostgres,
	Format:       "pgx",
	Comment:      "// ",
	AdaptiveGate: goAdaptiveGate,

	Warms:             true,
	DeadlineEndsQuery: true,

	Settings: map[report.Setting]Setting{
		report.SettingPermits:        {Paste: goGate},
		report.SettingMax:            {Name: "pool_max_conns", Paste: whole("cfg.MaxConns = %d")},
		report.SettingMinIdle:        {Name: "pool_min_conns", Paste: whole("cfg.MinConns = %d")},
		report.SettingMaxLifetime:    {Name: "pool_max_conn_lifetime", Paste: goDuration("cfg.MaxConnLifetime = %s")},
		report.SettingLifetimeJitter: {Name: "pool_max_conn_lifetime_jitter", Paste: goDuration("cfg.MaxConnLifetimeJitter = %s")},
		report.SettingIdleTimeout:    {Name: "pool_max_conn_idle_time", Paste: goDuration("cfg.MaxConnIdleTime = %s")},
		report.SettingQueueCapacity:  {Paste: whole("saleConfig.QueueCapacity = %d")},
		report.SettingKeepalive: {
			Paste:      goDuration("keepalive := pgxwatch.WithKeepalive(%s) // pass it to pgxwatch.NewPool"),
			Shortest:   100 * time.Millisecond,
			NeedsProbe: true,
		},
	},
	Lacks: map[report.Setting]string{report.SettingKeepalive: "pgxpool has no keepalive of its own; pgxwatch adds one."},
	KeepaliveFix: func(keepalive, lifetime time.Duration) string {
		return fmt.Sprintf("Use pgxwatch.WithKeepalive at %s, or keep lifetime and jitter together under %s.", words.Duration(keepalive), words.Duration(lifetime))
	},

	SeeMore: "Create the pool with pgxwatch.NewPool and read its feed, to see every wait, close and holder.",
	Families: []*Family{{
		Title: "pgxpoolprometheus",
		Series: []Series{
			{Name: "pgxpool_total_conns", Figure: Total},
			{Name: "pgxpool_idle_conns", Figure: Idle},
			{Name: "pgxpool_acquired_conns", Figure: Active},
			{Name: "pgxpool_constructing_conns", Figure: Opening},
			{Name: "pgxpool_max_conns", Figure: Max},
			{Name: "pgxpool_acquire_count", Figure: WaitCount},
			{Name: "pgxpool_acquire_duration_ns", Figure: WaitSum, Unit: nano},
			{Name: "pgxpool_acquire_duration_seconds", Figure: WaitSum},
			{Name: "pgxpool_canceled_acquire_count", Figure: Timeouts},
			{Name: "pgxpool_new_conns_count", Figure: Opened},
			{Name: "pgxpool_max_idle_destroy_count", Figure: ClosedIdle},
			{Name: "pgxpool_max_lifetime_destroy_count", Figure: ClosedLifetime},
		},
	}, {
		Title: "otelpgx",
		Series: []Series{
			{Name: "pgxpool_total_connections", Figure: Total},
			{Name: "pgxpool_idle_connections", Figure: Idle},
			{Name: "pgxpool_acquired_connections", Figure: Active},
			{Name: "pgxpool_constructing_connections", Figure: Opening},
			{Name: "pgxpool_max_connections", Figure: Max},
			{Name: "pgxpool_acquires", Figure: WaitCount},
			{Name: "pgxpool_acquire_duration_nanoseconds", Figure: WaitSum, Unit: nano},
			{Name: "pgxpool_canceled_acquires", Figure: Timeouts},
			{Name: "pgxpool_new_connections", Figure: Opened},
			{Name: "pgxpool_max_idle_destroys", Figure: ClosedIdle},
			{Name: "pgxpool_max_lifetime_destroys", Figure: ClosedLifetime},
		},
	}, {
		Title: "pgxpool-prometheus",
		Series: []Series{
			{Name: "pgx_pool_total_connections", Figure: Total},
			{Name: "pgx_pool_idle_connections", Figure: Idle},
			{Name: "pgx_pool_acquire_connections", Figure: Active},
			{Name: "pgx_pool_acquired_connections", Figure: Active},
			{Name: "pgx_pool_constructing_connections", Figure: Opening},
			{Name: "pgx_pool_max_connections", Figure: Max},
		},
	}},
})

// pgxKeys are the parameters of a connection string that pgxpool takes for itself.
var pgxKeys = strings.Fields(`pool_health_check_period pool_max_conn_idle_time pool_max_conn_lifetime pool_max_conn_lifetime_jitter
	pool_max_conns pool_min_conns pool_min_idle_conns pool_ping_timeout`)

// pgxPool is a pgxpool, and its connection string's parameters.
type pgxPool struct {
	*Pool
	values  map[string]string
	invalid bool
}

// PgxPool works out what a pgxpool with that connection string runs with.
func PgxPool(dsn string, at report.Place) (*Pool, error) {
	values, endpoint, err := address.PgxPool(dsn)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", at, err)
	}
	p := pgxPool{Pool: pgx.NewPool(cmp.Or(endpoint.Database, "postgres"), at), values: values}
	p.Endpoint = endpoint
	p.checkKeys()
	settings := frame.Settings{
		Max: p.count("pool_max_conns", 1), MinIdle: frame.Known(p.count("pool_min_conns", 0).Or(0)),
		MaxLifetime: p.timer("pool_max_conn_lifetime", time.Hour), LifetimeJitter: p.timer("pool_max_conn_lifetime_jitter", 0),
		IdleTimeout: p.timer("pool_max_conn_idle_time", 30*time.Minute), HealthCheck: p.timer("pool_health_check_period", time.Minute),
	}
	minIdleConns := p.count("pool_min_idle_conns", 0).Or(0)
	if !p.invalid {
		p.Settings = settings
		p.checkSizes(minIdleConns)
		p.checkTimers()
	}
	return p.Pool, nil
}

// checkKeys finds the keys that look like pgxpool's, and are not.
func (p *pgxPool) checkKeys() {
	for _, key := range slices.Sorted(maps.Keys(p.values)) {
		if slices.Contains(pgxKeys, key) || !PlainName.MatchString(key) {
			continue
		}
		rest, prefixed := strings.CutPrefix(Relaxed(key), "pool")
		if meant := nearest("pool"+rest, pgxKeys); prefixed || "pool"+rest == Relaxed(meant) {
			p.Error(RuleInvalid, pgx.settingNamed(meant)).
				Says("pgxpool has no parameter %s, and minds the letter case. It sends it to the server, which refuses every connection.", key).
				Fix("Write %s.", cmp.Or(meant, "one of "+strings.Join(pgxKeys, ", ")))
		}
	}
}

func (p *pgxPool) count(key string, least int64) frame.Maybe[int] {
	value, written := p.values[key]
	if !written {
		return frame.Maybe[int]{}
	}
	n, err := strconv.ParseInt(value, 10, 32)
	if err != nil || n < least {
		p.invalid = true
		p.Error(RuleInvalid, pgx.settingNamed(key)).Says("%s must be a whole number from %d, and is %s.", key, least, Shown(value)).Fix("Write one.")
	}
	return frame.Known(int(n))
}

func (p *pgxPool) timer(key string, fallback time.Duration) frame.Maybe[time.Duration] {
	value, written := p.values[key]
	if !written {
		return frame.Known(fallback)
	}
	d, err := time.ParseDuration(value)
	var problem string
	switch {
	case err != nil:
		problem = "is not a duration with a unit (%s), so pgxpool refuses the string"
	case d <= 0 && key == "pool_health_check_period":
		problem = "is not above 0 (%s), so pgxpool panics as it starts"
	case d < 0:
		problem = "is negative (%s)"
	default:
		return frame.Known(d)
	}
	p.invalid = true
	p.Error(RuleInvalid, pgx.settingNamed(key)).Says("%s "+problem+".", key, Shown(value)).Fix("Write it like 90s or 30m.")
	return frame.Known(d)
}

func (p *pgxPool) checkSizes(minIdleConns int) {
	minIdle := p.Settings.MinIdle.Or(0)
	if size, known := p.Settings.Max.Get(); !known {
		p.Warning(RuleUnknown, report.SettingMax).Says("Without pool_max_conns the maximum is the machine's count of CPUs, and at least 4.").
			Fix("Set pool_max_conns, unless the code sets MaxConns.")
	} else if minIdle > size {
		p.Error(RuleNoEffect, report.SettingMinIdle).Says("pool_min_conns %d is above pool_max_conns %d, and is never reached.", minIdle, size).
			Fix("Lower it to %d.", size)
	}
	if minIdleConns > minIdle {
		p.Warning(RuleFragile, report.SettingMinIdle).Says("pool_min_idle_conns is above pool_min_conns, so idle connections are closed and opened again without end.").
			Fix("Set pool_min_conns to %d or more.", minIdleConns)
	}
}

func (p *pgxPool) checkTimers() {
	lifetime, idle := p.Settings.MaxLifetime.Or(0), p.Settings.IdleTimeout.Or(0)
	switch {
	case lifetime == 0:
		p.Warning(RuleFragile, report.SettingMaxLifetime).Says("A lifetime of 0 makes every acquire fail in pgx 5.10.0.").Fix("Write a long one, such as 24h.")
	case p.Settings.LifetimeJitter.Or(0) < time.Second:
		p.Warning(RuleNoJitter, report.SettingLifetimeJitter).Says("With no jitter, connections that opened together all close together after %s.", words.Duration(lifetime)).
			Fix("Add pool_max_conn_lifetime_jitter=%s.", max(time.Second, (lifetime/10).Round(time.Second)))
	}
	switch minIdle := p.Settings.MinIdle.Or(0); {
	case idle == 0:
		p.Error(RuleRewritten, report.SettingIdleTimeout).Says(`pool_max_conn_idle_time 0 means "close at the next check", and not "never".`).
			Fix("Write a long one, such as 24h.")
	case p.values["pool_max_conn_idle_time"] != "" && minIdle >= p.Settings.Max.Or(minIdle+1):
		p.Warning(RuleNoEffect, report.SettingIdleTimeout).Says("pool_max_conn_idle_time has no effect: the minimum equals the maximum.").Fix("Remove it.")
	}
}
