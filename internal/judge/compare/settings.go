package compare

import (
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

// Setting is what each instance was set to on both sides.
type Setting struct {
	Name report.Setting `json:"name"`
	// Gate is set for permits.
	Gate string `json:"gate,omitempty"`
	Change
	// BeforeText and AfterText also tell "unlimited" and "no gate", which have no number, from "unknown".
	BeforeText string `json:"before_text"`
	AfterText  string `json:"after_text"`
	// Changed is set only if both sides are known, and differ.
	Changed bool `json:"changed"`
}

// Label names the setting for people.
func (s Setting) Label() string {
	if s.Gate != "" {
		return words.Spaced(s.Name) + " at " + s.Gate
	}
	return words.Spaced(s.Name)
}

// value is a setting on one instance. The zero value is unknown.
type value struct {
	number frame.Maybe[float64]
	// instead stands for a value that is known, and is no number.
	instead string
}

func (v value) say(name report.Setting) string {
	switch number, known := v.number.Get(); {
	case v.instead != "":
		return v.instead
	case known:
		return name.Say(number)
	default:
		return "unknown"
	}
}

// reader reads one setting from an instance.
type reader struct {
	name report.Setting
	gate string
	of   func(report.InstanceWindow) value
}

var poolSettings = []reader{
	{name: report.SettingMax, of: func(in report.InstanceWindow) value {
		if in.Settings.Unlimited {
			return value{instead: "unlimited"}
		}
		return count(in.Settings.Max)
	}},
	{name: report.SettingMinIdle, of: func(in report.InstanceWindow) value { return count(in.Settings.MinIdle) }},
	{name: report.SettingMaxLifetime, of: func(in report.InstanceWindow) value { return timer(in.Settings.MaxLifetime) }},
	{name: report.SettingLifetimeJitter, of: func(in report.InstanceWindow) value { return timer(in.Settings.LifetimeJitter) }},
	{name: report.SettingIdleTimeout, of: func(in report.InstanceWindow) value { return timer(in.Settings.IdleTimeout) }},
	{name: report.SettingKeepalive, of: func(in report.InstanceWindow) value { return timer(in.Settings.Keepalive) }},
	{name: report.SettingAcquireTimeout, of: func(in report.InstanceWindow) value { return timer(in.Settings.AcquireTimeout) }},
}

func count(n frame.Maybe[int]) value {
	return value{number: frame.KnownIf(n.IsKnown(), float64(n.Or(0)))}
}

func timer(d frame.Maybe[time.Duration]) value {
	return value{number: frame.KnownIf(d.IsKnown(), d.Or(0).Seconds())}
}

// readers has the permits of each of the gates, and then the pool's settings.
func readers(gates []string) (all []reader) {
	for _, name := range gates {
		all = append(all, reader{name: report.SettingPermits, gate: name, of: func(in report.InstanceWindow) value {
			for _, gate := range in.Gates {
				if gate.Name == name {
					return count(frame.Known(gate.Permits))
				}
			}
			return value{instead: "no gate"}
		}})
	}
	return append(all, poolSettings...)
}

// commonest returns the value that most instances have, and whether all do.
func (r reader) commonest(w report.PoolWindow) (most value, all bool) {
	counts := map[value]int{}
	for _, in := range w.Instances {
		v := r.of(in)
		counts[v]++
		if counts[v] > counts[most] {
			most = v
		}
	}
	return most, len(counts) == 1
}

func settingsAgree(w report.PoolWindow) bool {
	return !slices.ContainsFunc(readers(w.GateNames()), func(r reader) bool {
		_, all := r.commonest(w)
		return !all
	})
}

func compareSettings(before, after report.PoolWindow) (settings []Setting) {
	gates := slices.Concat(before.GateNames(), after.GateNames())
	slices.Sort(gates)
	for _, r := range readers(slices.Compact(gates)) {
		was, _ := r.commonest(before)
		is, _ := r.commonest(after)
		settings = append(settings, Setting{
			Name: r.name, Gate: r.gate, Change: changeOf(was.number, is.number), BeforeText: was.say(r.name), AfterText: is.say(r.name),
			Changed: was != is && was != value{} && is != value{},
		})
	}
	return settings
}
