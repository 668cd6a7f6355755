package settingsfile

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/poolwatch/poolwatch/internal/driver"
)

const (
	// springPrefix is where Spring Boot looks for the one data source that it makes by itself.
	springPrefix    = "spring.datasource"
	defaultPoolName = "HikariPool-1"
)

// dataSource is the entries that describe one pool.
type dataSource struct {
	// prefix is relaxed, and leaves out a last part that only holds the pool's own properties.
	prefix string
	// direct are right under the prefix, and nested under that last part.
	direct, nested []property
}

// property is an entry, with the part of its key that follows the prefix.
type property struct {
	entry
	name string
}

// poolSections are what people call the part that holds a pool's own properties.
var poolSections = []string{"hikari", "configuration", "hikaricp", "hikariconfig"}

// dataSourcesIn finds the pools among an application's entries, in the order in which they are written.
func dataSourcesIn(entries document) (sources []*dataSource) {
	byPrefix := map[string]*dataSource{}
	for _, e := range entries {
		prefix, section, name := splitKey(e)
		s := byPrefix[prefix]
		if s == nil {
			s = &dataSource{prefix: prefix}
			byPrefix[prefix] = s
			sources = append(sources, s)
		}
		if section {
			s.nested = append(s.nested, property{e, name})
		} else {
			s.direct = append(s.direct, property{e, name})
		}
	}
	return slices.DeleteFunc(sources, func(s *dataSource) bool { return !s.isPool() })
}

// splitKey cuts a key at its pool section, or else before its last part.
func splitKey(e entry) (prefix string, section bool, name string) {
	separator := "."
	if e.variable {
		separator = "_"
	}
	parts := strings.Split(e.key, separator)
	cut := slices.IndexFunc(parts[:len(parts)-1], func(part string) bool { return slices.Contains(poolSections, driver.Relaxed(part)) })
	if cut >= 0 && driver.Relaxed(parts[0]) != "logging" {
		return driver.Relaxed(strings.Join(parts[:cut], ".")), true, strings.Join(parts[cut+1:], separator)
	}
	cut = len(parts) - 1
	// A variable's last words may be one property: the longest that is known.
	for i := max(0, len(parts)-4); e.variable && i < cut; i++ {
		if known, _ := driver.HikariProperty(driver.HikariSynonym(flat(strings.Join(parts[i:], "")))); known != "" {
			cut = i
		}
	}
	return driver.Relaxed(strings.Join(parts[:cut], ".")), false, strings.Join(parts[cut:], separator)
}

// isPool is wary, since servers and HTTP clients have timeouts of the same names.
func (s *dataSource) isPool() bool {
	for _, p := range s.nested {
		if _, setting := driver.HikariProperty(p.name); setting != "" || s.prefix == springPrefix {
			return true
		}
	}
	return slices.ContainsFunc(s.direct, func(p property) bool {
		switch name := driver.Relaxed(p.name); name {
		case "maximumpoolsize", "minimumidle", "jdbcurl", "datasourceclassname":
			return true
		case "url":
			return s.prefix == springPrefix || strings.Contains(s.prefix, "datasource") && strings.HasPrefix(p.value, "jdbc:")
		default:
			_, setting := driver.HikariProperty(name)
			return s.prefix == springPrefix && setting != ""
		}
	})
}

// find returns the property of that relaxed name that wins.
func (s *dataSource) find(name string) (property, bool) {
	for _, p := range slices.Backward(slices.Concat(s.direct, s.nested)) {
		if driver.Relaxed(p.name) == name {
			return p, true
		}
	}
	return property{}, false
}

// value is that of the first of the names that is there and resolves.
func (s *dataSource) value(in scope, names ...string) string {
	for _, name := range names {
		if p, ok := s.find(name); ok {
			if value, err := in.resolve(p.value); err == nil && value != "" {
				return value
			}
		}
	}
	return ""
}

var genericParts = regexp.MustCompile(`^(spring|datasources?|db|database|jdbc|pool)$`)

// name is the one that HikariCP will report, or else the most telling part of the prefix.
func (s *dataSource) name(in scope) string {
	var part string
	for p := range strings.SplitSeq(s.prefix, ".") {
		if !genericParts.MatchString(p) {
			part = p
		}
	}
	if s.prefix == springPrefix {
		part = s.value(in, "name")
	}
	return cmp.Or(s.value(in, "poolname"), part, defaultPoolName)
}
