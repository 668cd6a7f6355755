package settingsfile

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/poolwatch/poolwatch/internal/driver"
	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

// hikariPoolsIn returns an application's HikariCP pools. Plain is set for a
// file that HikariCP may load by itself, without Spring.
func hikariPoolsIn(entries document, in scope, plain bool) (pools []*driver.Pool) {
	sources := dataSourcesIn(entries)
	main := slices.IndexFunc(sources, func(s *dataSource) bool { return s.prefix == springPrefix })
	isMisplaced := func(s *dataSource) bool { return main >= 0 && (s.prefix == "spring" || s.prefix == "") }
	for i, s := range sources {
		if isMisplaced(s) {
			continue
		}
		b := binder{HikariPool: driver.NewHikariPool(s.name(in), slices.Concat(s.nested, s.direct)[0].Place), in: in}
		b.plain = plain && s.prefix == "" && len(s.nested) == 0 && !slices.ContainsFunc(s.direct, isKebab)
		b.ConnectTo(s.value(in, "jdbcurl", "url"), s.value(in, "username"))
		if i == main {
			for _, other := range sources {
				if isMisplaced(other) {
					b.ignoreMisplaced(slices.Concat(other.direct, other.nested), springPrefix+".hikari")
				}
			}
		}
		b.bindAll(s)
		pools = append(pools, b.Effective())
	}
	return pools
}

func isKebab(p property) bool { return strings.Contains(p.name, "-") }

// binder gives a pool its properties as Spring does, or as HikariCP's own loader does.
type binder struct {
	*driver.HikariPool
	in    scope
	plain bool
}

func (b *binder) bindAll(s *dataSource) {
	// With a jdbc-url right under it, the application binds the prefix to HikariDataSource by itself.
	selfBound := slices.ContainsFunc(s.direct, func(p property) bool { return driver.Relaxed(p.name) == "jdbcurl" })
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
		b.Refused = true
		b.Error(driver.RuleUnknown, "").At(p.Place).Says("This data source is not HikariCP, so what it runs with is unknown.").Fix("Check it by other means.")
		return
	}
	winners := map[string]int{}
	for i, p := range bound {
		winners[driver.Relaxed(p.name)] = i
	}
	for i, p := range bound {
		if winners[driver.Relaxed(p.name)] == i {
			b.bind(p, len(s.nested) > 0)
		}
	}
}

func (b *binder) ignoreMisplaced(properties []property, belongs string) {
	for _, p := range properties {
		if name, setting := driver.HikariProperty(driver.HikariSynonym(p.name)); setting != "" {
			b.Error(driver.RuleIgnored, setting).At(p.Place).Says("%s is at the wrong level, so Spring ignores it.", p.key).
				Fix("Write it as %s under %s.", kebab(name), belongs)
		}
	}
}

// bind takes one property. In a section of the pool's own, every key should be one of HikariCP's.
func (b *binder) bind(p property, inSection bool) {
	key, _, hasParts := strings.Cut(driver.Relaxed(p.name), ".")
	name, setting := driver.HikariProperty(key)
	switch {
	case setting != "" && !hasParts:
		b.checkSpelling(p, name, setting)
		b.Set(setting, b.number(p, setting), p.Place)
	case name != "" || strings.HasPrefix(key, "datasourceproperties") || strings.HasPrefix(key, "healthcheckproperties"):
	case driver.PlainName.MatchString(p.name) && p.value != "":
		b.rejectUnknown(p, inSection)
	}
}

func (b *binder) rejectUnknown(p property, inSection bool) {
	meant, setting := driver.HikariProperty(driver.HikariGuess(p.name))
	fix := "Remove it."
	if meant != "" && b.plain {
		fix = "Write " + meant + "."
	} else if meant != "" {
		fix = "Write " + kebab(meant) + "."
	}
	switch {
	case b.plain && meant != "":
		b.Error(driver.RuleInvalid, setting).At(p.Place).Says("HikariCP has no property %s, and refuses to start with it.", p.name).Fix("%s", fix)
	case setting != "":
		b.Error(driver.RuleIgnored, setting).At(p.Place).Says("HikariCP has no property %s, so Spring ignores it.", p.name).Fix("%s", fix)
	case inSection:
		b.Warning(driver.RuleIgnored, "").At(p.Place).Says("HikariCP has no property %s, so Spring ignores it.", p.name).Fix("%s", fix)
	}
}

func (b *binder) checkSpelling(p property, name string, setting report.Setting) {
	switch {
	case b.plain && p.name[1:] != name[1:]:
		b.Error(driver.RuleInvalid, setting).At(p.Place).Says("HikariCP's own loader minds the letter case, and refuses to start with %s.", p.name).Fix("Write %s.", name)
	case p.variable && strings.EqualFold(p.name, "CONNECTION_TIMEOUT"):
		b.Warning(driver.RuleFragile, setting).At(p.Place).
			Says("With that underscore Spring can start the pool while it binds it, which seals the pool and fails the start-up.").
			Fix("Write %sCONNECTIONTIMEOUT.", strings.ToUpper(strings.TrimSuffix(p.key, p.name)))
	}
}

var withUnit = regexp.MustCompile(`(?i)^(\d{1,9})\s*(ms|s|m|h|d)$`)

var units = map[string]time.Duration{"ms": time.Millisecond, "s": time.Second, "m": time.Minute, "h": time.Hour, "d": 24 * time.Hour}

// yamlNumber has underscores, which YAML drops.
var yamlNumber = regexp.MustCompile(`^\d+(_\d+)+$`)

func (b *binder) number(p property, setting report.Setting) (unknown frame.Maybe[int64]) {
	value, err := b.in.resolve(p.value)
	if err != nil {
		b.Error(driver.RuleUnresolved, setting).At(p.Place).Says("%s is unknown: %s. Unless the deployment sets it, the start-up fails.", p.name, err).
			Fix("Set the variable for this check, name the env file beside this one, or write a default as ${NAME:10}.")
		return unknown
	}
	value = strings.TrimSpace(value)
	if yamlNumber.MatchString(value) {
		value = strings.ReplaceAll(value, "_", "")
	}
	isCount := setting == report.SettingMax || setting == report.SettingMinIdle
	if number, err := strconv.ParseInt(value, 10, 64); err == nil && (!isCount || number <= math.MaxInt32) {
		return frame.Known(number)
	}
	match := withUnit.FindStringSubmatch(value)
	if match == nil || isCount {
		b.rejectValue(p, setting, value)
		return unknown
	}
	count, _ := strconv.ParseInt(match[1], 10, 64)
	millis := count * units[strings.ToLower(match[2])].Milliseconds()
	if !b.plain {
		b.Refuse(setting).At(p.Place).Says("%s is %s, but Spring cannot bind a unit to it, and the start-up fails.", p.name, driver.Shown(value)).
			Fix("Write milliseconds: %d.", millis)
		return unknown
	}
	b.Warning(driver.RuleFragile, setting).At(p.Place).Says("%s is %s. HikariCP takes a unit only after 6.2.1; older versions fail to start.", p.name, driver.Shown(value)).
		Fix("Write milliseconds: %d.", millis)
	return frame.Known(millis)
}

func (b *binder) rejectValue(p property, setting report.Setting, value string) {
	problem := b.Refuse(setting).At(p.Place)
	if driver.TrailingComment.MatchString(value) {
		problem.Says("The comment after %s is part of its value, and the start-up fails.", p.name).Fix("Put the comment on a line of its own.")
		return
	}
	problem.Says("%s cannot be read as a whole number (%s), and the start-up fails.", p.name, driver.Shown(value)).
		Fix("Write digits alone, with no quotes in a properties file. Times are in milliseconds.")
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
