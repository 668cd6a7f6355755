package preflight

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
)

// pgxpool's defaults. Its default maximum depends on the machine.
const (
	pgxLifetime    = time.Hour
	pgxIdleTime    = 30 * time.Minute
	pgxHealthCheck = time.Minute
)

var pgxKeys = map[string]report.Setting{
	"pool_max_conns": report.SettingMax, "pool_min_conns": report.SettingMinIdle, "pool_min_idle_conns": "",
	"pool_max_conn_lifetime": report.SettingMaxLifetime, "pool_max_conn_lifetime_jitter": report.SettingLifetimeJitter,
	"pool_max_conn_idle_time": report.SettingIdleTimeout, "pool_health_check_period": "", "pool_ping_timeout": "",
}

// pgx is a pgxpool, and its connection string's parameters.
type pgx struct {
	*pool
	values  map[string]string
	invalid bool
}

func readPgx(dsn string, at report.Place) (*pool, error) {
	values, endpoint, err := address.PgxPool(withoutPlaceholders(dsn))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", at, err)
	}
	p := pgx{pool: newPool(cmp.Or(endpoint.Database, "postgres"), frame.DriverPgx, at), values: values}
	p.Endpoint = endpoint
	p.checkKeys()
	settings := frame.Settings{
		Max: p.count("pool_max_conns", 1), MinIdle: frame.Known(p.count("pool_min_conns", 0).Or(0)),
		MaxLifetime: p.timer("pool_max_conn_lifetime", pgxLifetime), LifetimeJitter: p.timer("pool_max_conn_lifetime_jitter", 0),
		IdleTimeout: p.timer("pool_max_conn_idle_time", pgxIdleTime), HealthCheck: p.timer("pool_health_check_period", pgxHealthCheck),
	}
	if spare := p.count("pool_min_idle_conns", 0).Or(0); !p.invalid {
		p.Settings = settings
		p.checkSizes(spare)
		p.checkTimers()
	}
	return p.pool, nil
}

func (p *pgx) has(key string) bool {
	_, found := p.values[key]
	return found
}

// checkKeys finds the keys that pgxpool does not take for itself.
func (p *pgx) checkKeys() {
	names := slices.Sorted(maps.Keys(pgxKeys))
	for _, key := range slices.Sorted(maps.Keys(p.values)) {
		if _, known := pgxKeys[key]; known || !plainName.MatchString(key) {
			continue
		}
		full := "pool_" + strings.TrimPrefix(relaxed(key), "pool")
		meant, _ := nearest(full, names)
		if !strings.HasPrefix(relaxed(key), "pool") && relaxed(full) != relaxed(meant) {
			continue
		}
		p.error(ruleInvalid, pgxKeys[meant]).
			says("pgxpool has no parameter %s, and minds the letter case. It sends it to the server, which refuses every connection.", key).
			fix("Write %s.", cmp.Or(meant, "one of "+strings.Join(names, ", ")))
	}
}

func (p *pgx) count(key string, least int64) frame.Maybe[int] {
	if !p.has(key) {
		return frame.Maybe[int]{}
	}
	n, err := strconv.ParseInt(p.values[key], 10, 32)
	if err != nil || n < least {
		p.invalid = true
		p.error(ruleInvalid, pgxKeys[key]).says("%s must be a whole number from %d, and is %s.", key, least, shown(p.values[key])).fix("Write one.")
	}
	return frame.Known(int(n))
}

func (p *pgx) timer(key string, fallback time.Duration) frame.Maybe[time.Duration] {
	if !p.has(key) {
		return frame.Known(fallback)
	}
	d, err := time.ParseDuration(p.values[key])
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
	p.error(ruleInvalid, pgxKeys[key]).says("%s "+problem+".", key, shown(p.values[key])).fix("Write it like 90s or 30m.")
	return frame.Known(d)
}

func (p *pgx) checkSizes(spare int) {
	floor := p.Settings.MinIdle.Or(0)
	if size, known := p.Settings.Max.Get(); !known {
		p.warning(ruleUnknown, report.SettingMax).says("Without pool_max_conns the maximum is the machine's count of CPUs, and at least 4.").
			fix("Set pool_max_conns, unless the code sets MaxConns.")
	} else if floor > size {
		p.error(ruleNoEffect, report.SettingMinIdle).says("pool_min_conns %d is above pool_max_conns %d, and is never reached.", floor, size).
			fix("Lower it to %d.", size)
	}
	if spare > floor {
		p.warning(ruleFragile, report.SettingMinIdle).says("pool_min_idle_conns is above pool_min_conns, so idle connections are closed and opened again without end.").
			fix("Set pool_min_conns to %d or more.", spare)
	}
}

func (p *pgx) checkTimers() {
	lifetime, idle := p.Settings.MaxLifetime.Or(0), p.Settings.IdleTimeout.Or(0)
	switch {
	case lifetime == 0:
		p.warning(ruleFragile, report.SettingMaxLifetime).says("A lifetime of 0 makes every acquire fail in pgx 5.10.0.").fix("Write a long one, such as 24h.")
	case p.Settings.LifetimeJitter.Or(0) < time.Second:
		p.warning(ruleNoJitter, report.SettingLifetimeJitter).says("With no jitter, connections that opened together all close together after %s.", say(lifetime)).
			fix("Add pool_max_conn_lifetime_jitter=%s.", max(time.Second, (lifetime/10).Round(time.Second)))
	}
	switch floor := p.Settings.MinIdle.Or(0); {
	case idle == 0:
		p.error(ruleRewritten, report.SettingIdleTimeout).says(`pool_max_conn_idle_time 0 means "close at the next check", and not "never".`).
			fix("Write a long one, such as 24h.")
	case p.has("pool_max_conn_idle_time") && floor >= p.Settings.Max.Or(floor+1):
		p.warning(ruleNoEffect, report.SettingIdleTimeout).says("pool_max_conn_idle_time has no effect: the floor is at the maximum.").fix("Remove it.")
	}
}
