package preflight

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

var (
	iniSection  = regexp.MustCompile(`^\[\s*(.+?)\s*\]`)
	keywordPair = regexp.MustCompile(`(\w+)\s*=\s*(?:'((?:[^']|'')*)'|(\S*))`)
	isPgBouncer = regexp.MustCompile(`(?im)^\s*\[\s*(pgbouncer|databases)\s*\]`)
)

// bouncerDefaults are those of the settings that shape a pool. Times are seconds.
var bouncerDefaults = map[string]string{
	"default_pool_size": "20", "min_pool_size": "0", "reserve_pool_size": "0", "max_db_connections": "0", "max_client_conn": "100",
	"server_lifetime": "3600", "server_idle_timeout": "600", "query_wait_timeout": "120", "pool_mode": "session", "listen_port": "6432",
}

// bouncer is a pgbouncer.ini. Problems that are about no one database go to general.
type bouncer struct {
	global    map[string]entry
	databases document
	general   *pool
}

func readPgBouncer(name, text string, general *pool) (pools []*pool) {
	b, section := bouncer{global: map[string]entry{}, general: general}, ""
	for i, line := range strings.Split(text, "\n") {
		line, at := strings.TrimSpace(line), report.Place{File: name, Line: i + 1}
		key, value, isPair := strings.Cut(line, "=")
		e := entry{key: strings.TrimSpace(key), value: strings.TrimSpace(value), Place: at}
		switch match := iniSection.FindStringSubmatch(line); {
		case line == "" || line[0] == ';' || line[0] == '#':
		case match != nil:
			section = strings.ToLower(match[1])
		case strings.HasPrefix(line, "%include"):
			general.error(ruleUnknown, "").at(at).says("The included file is not read, and may change any of this.").fix("Check the files joined into one.")
		case isPair && section == "databases":
			b.databases = append(b.databases, e)
		case isPair && section == "pgbouncer":
			b.setGlobal(e)
		}
	}
	if len(b.databases) == 0 {
		b.databases = document{{key: "*", Place: report.Place{File: name}}}
	}
	for _, database := range b.databases {
		pools = append(pools, b.poolOf(database))
	}
	return pools
}

// bouncerSlips are names that PgBouncer does not have in its main section, by the one that was meant.
var bouncerSlips = map[string]string{
	"poolsize": "default_pool_size", "maxpoolsize": "default_pool_size", "reservepool": "reserve_pool_size",
	"maxclientconnections": "max_client_conn", "maxconnections": "max_db_connections",
}

func (b *bouncer) setGlobal(e entry) {
	key := strings.ToLower(e.key)
	if _, known := bouncerDefaults[key]; !known {
		meant := bouncerSlips[relaxed(key)]
		for name := range bouncerDefaults {
			if len(key) < 2*len(name) && editDistance(relaxed(key), relaxed(name)) <= 1 {
				meant = name
			}
		}
		if meant != "" {
			b.general.error(ruleInvalid, "").at(e.Place).says("PgBouncer has no setting %s here.", e.key).fix("Write %s.", meant)
		}
		return
	}
	if key != e.key {
		b.general.error(ruleInvalid, "").at(e.Place).says("PgBouncer minds the letter case, and refuses %s.", e.key).fix("Write %s.", key)
	}
	if bare := trailingComment.ReplaceAllString(e.value, ""); bare != e.value {
		e.value = bare
		b.general.error(ruleInvalid, "").at(e.Place).says("PgBouncer reads the comment after %s as part of its value, and refuses it.", key).
			fix("Put the comment on a line of its own.")
	}
	b.global[key] = e
}

// bouncerPool is one line under [databases].
type bouncerPool struct {
	*pool
	own, global map[string]entry
}

func (b *bouncer) poolOf(database entry) *pool {
	p := bouncerPool{pool: newPool(strings.Trim(database.key, `"`), frame.DriverPgBouncer, database.Place), own: map[string]entry{}, global: b.global}
	for _, pair := range keywordPair.FindAllStringSubmatch(trailingComment.ReplaceAllString(database.value, ""), -1) {
		p.own[strings.ToLower(pair[1])] = entry{key: pair[1], value: pair[2] + pair[3], Place: database.Place}
	}
	p.Endpoint = frame.Endpoint{
		Kind: frame.ServerPostgres, Address: p.own["host"].value + ":" + cmp.Or(p.own["port"].value, "5432"),
		Database: cmp.Or(p.own["dbname"].value, p.Name), Role: p.own["user"].value,
	}
	p.front = &frame.PoolerFront{
		Address: ":" + p.find("listen_port").value, Database: p.Name, ClientLimit: p.count("", "max_client_conn"),
		Reserve: p.count("", "reserve_pool", "reserve_pool_size").Or(0),
	}
	p.Settings = frame.Settings{
		Max: p.count(report.SettingMax, "pool_size", "default_pool_size"), MinIdle: p.count(report.SettingMinIdle, "min_pool_size"),
		MaxLifetime: p.timer(report.SettingMaxLifetime, "server_lifetime"), IdleTimeout: p.timer(report.SettingIdleTimeout, "server_idle_timeout"),
		AcquireTimeout: p.timer(report.SettingAcquireTimeout, "query_wait_timeout"),
	}
	p.checkSizes()
	return p.pool
}

// find returns the database's own value under any of the names, or else the global one under the last, or its default.
func (p *bouncerPool) find(names ...string) entry {
	if i := slices.IndexFunc(names, func(name string) bool { return p.own[name].key != "" }); i >= 0 {
		return p.own[names[i]]
	}
	name := names[len(names)-1]
	return cmp.Or(p.global[name], entry{key: name, value: bouncerDefaults[name]})
}

// longestSeconds keeps a timer within a Duration.
const longestSeconds = 1 << 31

func (p *bouncerPool) number(setting report.Setting, names ...string) frame.Maybe[float64] {
	e := p.find(names...)
	if setting != "" && e.Line > 0 {
		p.written[setting] = e.Place
	}
	n, err := strconv.ParseFloat(e.value, 64)
	if valid := err == nil && n >= 0 && n <= longestSeconds; !valid {
		p.error(ruleInvalid, setting).at(e.Place).says("%s is not a plain number (%s), and PgBouncer refuses it.", e.key, shown(e.value)).
			fix("Write digits alone. Times are in seconds.")
		return frame.Maybe[float64]{}
	}
	return frame.Known(n)
}

func (p *bouncerPool) count(setting report.Setting, names ...string) frame.Maybe[int] {
	n, known := p.number(setting, names...).Get()
	return frame.KnownIf(known, int(n))
}

func (p *bouncerPool) timer(setting report.Setting, name string) frame.Maybe[time.Duration] {
	seconds, known := p.number(setting, name).Get()
	return frame.KnownIf(known, time.Duration(seconds*float64(time.Second)))
}

func (p *bouncerPool) checkSizes() {
	s := &p.Settings
	p.databaseLimit = p.count("", "max_db_connections").Or(0)
	if limit := p.databaseLimit; limit > 0 && limit <= s.Max.Or(0) {
		if limit < s.Max.Or(0) {
			p.warning(ruleNoEffect, report.SettingMax).says("The pool size, %d, is above max_db_connections, %d, which holds for all users together.", s.Max.Or(0), limit).
				fix("Lower the one, or raise the other.")
		}
		s.Max, p.front.Reserve = frame.Known(limit), 0
	}
	if size, known := s.Max.Get(); known && s.MinIdle.Or(0) > size {
		p.warning(ruleNoEffect, report.SettingMinIdle).says("min_pool_size %d is above the pool size, %d, and is never reached.", s.MinIdle.Or(0), size).
			fix("Lower it to %d.", size)
		s.MinIdle = s.Max
	}
	if s.MaxLifetime.Or(1) == 0 {
		p.error(ruleRewritten, report.SettingMaxLifetime).says(`server_lifetime 0 means "close after one use", and not "never".`).fix("Write 3600.")
	}
}
