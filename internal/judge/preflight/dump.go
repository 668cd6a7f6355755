package preflight

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

// At level DEBUG, HikariCP logs a heading and then a dotted line for each property. Warnings come before the heading.
var (
	dumpHeading = regexp.MustCompile(`(?i)([^\s:"]+) \p{Pd} configuration:`)
	dumpLine    = regexp.MustCompile(`([a-zA-Z]+)\.{4,}\\?"?([^"\\\s]*)`)
	dumpWarning = regexp.MustCompile(`(?i)([^\s:"]+) \p{Pd} (\w+) (is less than \d+ms|is greater than|is close to or more|has been set but has no effect)`)
	isDump      = regexp.MustCompile(`(?i)(maximumPoolSize|maxLifetime|connectionTimeout)\.{4,}\d`)
)

// dump is one pool's lines in a log.
type dump struct {
	*hikari
	warnings   []entry
	url, login string
}

// readDump returns the pools in a log. Of several starts of one pool, the last counts.
func readDump(name, text string) (pools []*pool) {
	var dumps []*dump
	warnings := map[string][]entry{}
	for i, line := range strings.Split(text, "\n") {
		at := report.Place{File: name, Line: i + 1}
		if match := dumpWarning.FindStringSubmatch(line); match != nil {
			warnings[match[1]] = append(warnings[match[1]], entry{key: match[2], value: strings.ToLower(match[3]), Place: at})
		} else if match := dumpHeading.FindStringSubmatch(line); match != nil {
			dumps = append(dumps, &dump{hikari: newHikari(match[1], at), warnings: warnings[match[1]]})
			delete(warnings, match[1])
		} else if match := dumpLine.FindStringSubmatch(line); match != nil && hikariNames[relaxed(match[1])] != "" {
			if len(dumps) == 0 {
				dumps = append(dumps, &dump{hikari: newHikari("", at)})
			}
			dumps[len(dumps)-1].take(relaxed(match[1]), match[2], at)
		}
	}
	seen := map[string]bool{}
	for _, d := range slices.Backward(dumps) {
		if len(d.numbers) > 0 && !seen[d.Name] {
			seen[d.Name], pools = true, append(pools, d.finish())
		}
	}
	slices.Reverse(pools)
	return pools
}

func (d *dump) take(name, value string, at report.Place) {
	switch setting, tunes := hikariSettings[name]; {
	case tunes:
		n, err := strconv.ParseInt(value, 10, 64)
		d.set(setting, frame.KnownIf(err == nil, n), at)
	case name == "poolname":
		d.Name = cmp.Or(d.Name, value)
	case name == "jdbcurl":
		d.url = value
	case name == "username":
		d.login = value
	}
}

func (d *dump) finish() *pool {
	d.Name = cmp.Or(d.Name, "HikariPool-1")
	d.connectTo(d.url, d.login)
	// Before 4.0 there was no keepalive, and no line for it.
	if !d.wrote(report.SettingKeepalive) {
		d.numbers[report.SettingKeepalive] = frame.Known[int64](0)
	}
	for _, setting := range []report.Setting{report.SettingAcquireTimeout, report.SettingIdleTimeout, report.SettingMaxLifetime, report.SettingMax, report.SettingMinIdle} {
		if !d.numbers[setting].IsKnown() {
			d.numbers[setting] = frame.Maybe[int64]{}
			d.error(ruleUnknown, setting).says("The dump has no value for %s; it may be cut short.", hikariName(setting)).fix("Save all its lines.")
		}
	}
	for _, w := range d.warnings {
		setting, tunes := hikariSettings[relaxed(w.key)]
		if tunes && !strings.Contains(w.value, "no effect") {
			d.error(ruleRewritten, setting).at(w.Place).says("HikariCP did not take the %s that it was given; the dump shows what it runs with instead.", hikariName(setting)).
				fix("Correct it in the application's settings. Its times are in milliseconds.")
		}
	}
	// The dump lists defaults too, and a default that has no effect is nobody's mistake.
	if d.numbers[report.SettingIdleTimeout].Or(0) == hikariIdleTimeout.Milliseconds() {
		delete(d.written, report.SettingIdleTimeout)
	}
	return d.settle()
}
