package preflight

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/poolwatch/poolwatch/internal/address"
	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

// hikariPoolsIn returns an application's HikariCP pools. Plain is set for a
// file that HikariCP may load by itself, without Spring.
func hikariPoolsIn(entries document, in scope, plain bool) (pools []*pool) {
	sources := dataSourcesIn(entries)
	main := slices.IndexFunc(sources, func(s *dataSource) bool { return s.prefix == springPrefix })
	strays := func(s *dataSource) bool { return main >= 0 && (s.prefix == "spring" || s.prefix == "") }
	for i, s := range sources {
		if strays(s) {
			continue
		}
		b := binder{hikari: newHikari(s.name(in), slices.Concat(s.nested, s.direct)[0].Place), in: in}
		b.plain = plain && s.prefix == "" && len(s.nested) == 0 && !slices.ContainsFunc(s.direct, isKebab)
		b.connectTo(s.value(in, "jdbcurl", "url"), s.value(in, "username"))
		if i == main {
			for _, other := range sources {
				if strays(other) {
					b.ignoreMisplaced(slices.Concat(other.direct, other.nested), springPrefix+".hikari")
				}
			}
		}
		b.bindAll(s)
		pools = append(pools, b.settle())
	}
	return pools
}

func isKebab(p property) bool { return strings.Contains(p.name, "-") }

// binder gives a pool its properties as Spring does, or as HikariCP's own loader does.
type binder struct {
	*hikari
	in    scope
	plain bool
}

func (b *binder) bindAll(s *dataSource) {
	// With a jdbc-url right under it, the application binds the prefix to HikariDataSource by itself.
	selfBound := slices.ContainsFunc(s.direct, func(p property) bool { return relaxed(p.name) == "jdbcurl" })
	bound := s.nested
	switch {
	case s.prefix == springPrefix && !selfBound:
		b.ignoreMisplaced(s.direct, springPrefix+".hikari")
	case len(s.nested) > 0:
		b.ignoreMisplaced(s.direct, s.prefix+"'s pool section")
	default:
		bound = s.direct
	}
	if kind := s.value(b.in, "type"); kind != "" && !strings.Contains(strings.ToLower(kind), "hikari") && s.prefix == springPrefix {
		p, _ := s.find("type")
		b.refused = true
		b.error(ruleUnknown, "").at(p.Place).says("This data source is not HikariCP, so what it runs with is unknown.").fix("Check it by other means.")
		return
	}
	winners := map[string]int{}
	for i, p := range bound {
		winners[relaxed(p.name)] = i
	}
	for i, p := range bound {
		if winners[relaxed(p.name)] == i {
			b.bind(p, len(s.nested) > 0)
		}
	}
}

func (b *binder) ignoreMisplaced(properties []property, belongs string) {
	for _, p := range properties {
		name := relaxed(cmp.Or(borrowedNames[relaxed(p.name)], p.name))
		if setting, tunes := hikariSettings[name]; tunes {
			b.error(ruleIgnored, setting).at(p.Place).says("%s is at the wrong level, so Spring ignores it.", p.key).
				fix("Write it as %s under %s.", kebab(hikariNames[name]), belongs)
		}
	}
}

// bind takes one property. In a section of the pool's own, every key should be one of HikariCP's.
func (b *binder) bind(p property, inSection bool) {
	name, _, hasParts := strings.Cut(relaxed(p.name), ".")
	setting, tunes := hikariSettings[name]
	switch {
	case tunes && !hasParts:
		b.checkSpelling(p, hikariNames[name], setting)
		b.set(setting, b.number(p, setting), p.Place)
	case hikariNames[name] != "" || strings.HasPrefix(name, "datasourceproperties") || strings.HasPrefix(name, "healthcheckproperties"):
	case plainName.MatchString(p.name) && p.value != "":
		b.rejectUnknown(p, inSection)
	}
}

func (b *binder) rejectUnknown(p property, inSection bool) {
	meant, guessed := meantProperty(p.name)
	setting, fix := hikariSettings[relaxed(meant)], "Remove it."
	if guessed && b.plain {
		fix = "Write " + meant + "."
	} else if guessed {
		fix = "Write " + kebab(meant) + "."
	}
	switch {
	case b.plain && guessed:
		b.error(ruleInvalid, setting).at(p.Place).says("HikariCP has no property %s, and refuses to start with it.", p.name).fix("%s", fix)
	case setting != "":
		b.error(ruleIgnored, setting).at(p.Place).says("HikariCP has no property %s, so Spring ignores it.", p.name).fix("%s", fix)
	case inSection:
		b.warning(ruleIgnored, "").at(p.Place).says("HikariCP has no property %s, so Spring ignores it.", p.name).fix("%s", fix)
	}
}

func (b *binder) checkSpelling(p property, name string, setting report.Setting) {
	switch {
	case b.plain && p.name[1:] != name[1:]:
		b.error(ruleInvalid, setting).at(p.Place).says("HikariCP's own loader minds the letter case, and refuses to start with %s.", p.name).fix("Write %s.", name)
	case p.variable && strings.EqualFold(p.name, "CONNECTION_TIMEOUT"):
		b.warning(ruleFragile, setting).at(p.Place).
			says("With that underscore Spring can start the pool while it binds it, which seals the pool and fails the start-up.").
			fix("Write %sCONNECTIONTIMEOUT.", strings.ToUpper(strings.TrimSuffix(p.key, p.name)))
	}
}

var withUnit = regexp.MustCompile(`(?i)^(\d{1,9})\s*(ms|s|m|h|d)$`)

var units = map[string]time.Duration{"ms": time.Millisecond, "s": time.Second, "m": time.Minute, "h": time.Hour, "d": 24 * time.Hour}

// yamlNumber has underscores, which YAML drops.
var yamlNumber = regexp.MustCompile(`^\d+(_\d+)+$`)

func (b *binder) number(p property, setting report.Setting) (n frame.Maybe[int64]) {
	value, err := b.in.resolve(p.value)
	if err != nil {
		b.error(ruleUnresolved, setting).at(p.Place).says("%s is unknown: %s. Unless the deployment sets it, the start-up fails.", p.name, err).
			fix("Set the variable for this check, name the env file beside this one, or write a default as ${NAME:10}.")
		return n
	}
	if value = strings.TrimSpace(value); yamlNumber.MatchString(value) {
		value = strings.ReplaceAll(value, "_", "")
	}
	isCount := setting == report.SettingMax || setting == report.SettingMinIdle
	if number, err := strconv.ParseInt(value, 10, 64); err == nil && (!isCount || number <= math.MaxInt32) {
		return frame.Known(number)
	}
	match := withUnit.FindStringSubmatch(value)
	if match == nil || isCount {
		b.rejectValue(p, setting, value)
		return n
	}
	count, _ := strconv.ParseInt(match[1], 10, 64)
	millis := count * units[strings.ToLower(match[2])].Milliseconds()
	if !b.plain {
		b.refuse(setting).at(p.Place).says("%s is %s, but Spring cannot bind a unit to it, and the start-up fails.", p.name, shown(value)).
			fix("Write milliseconds: %d.", millis)
		return n
	}
	b.warning(ruleFragile, setting).at(p.Place).says("%s is %s. HikariCP takes a unit only after 6.2.1; older versions fail to start.", p.name, shown(value)).
		fix("Write milliseconds: %d.", millis)
	return frame.Known(millis)
}

func (b *binder) rejectValue(p property, setting report.Setting, value string) {
	problem := b.refuse(setting).at(p.Place)
	if trailingComment.MatchString(value) {
		problem.says("The comment after %s is part of its value, and the start-up fails.", p.name).fix("Put the comment on a line of its own.")
		return
	}
	problem.says("%s cannot be read as a whole number (%s), and the start-up fails.", p.name, shown(value)).
		fix("Write digits alone, with no quotes in a properties file. Times are in milliseconds.")
}

// connectTo notes where a JDBC URL leads.
func (p *pool) connectTo(url, role string) {
	endpoint, err := address.JDBC(url)
	if err != nil {
		p.error(ruleInvalid, "").says("The JDBC URL cannot work: %s.", err).fix("Give the user and the password as properties of their own.")
	}
	p.Endpoint, p.Endpoint.Role = endpoint, role
}
