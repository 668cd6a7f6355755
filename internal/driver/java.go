package driver

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/poolwatch/poolwatch/internal/address"
	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

// Binding is how a Java pool takes its settings from a file.
type Binding struct {
	// Class is in the name of its DataSource class, and Section is its key under spring.datasource.
	Class, Section string
	Properties     []Property
	// Others are properties that do not shape the pool. Complete is true if it has no more than these.
	Others   []string
	Complete bool
	// Marks are those of the others that give the library away.
	Marks []string
	// settle applies the library's defaults, rewrites and refusals.
	settle func(*JavaPool)
}

// Property is a key that shapes a Java pool.
type Property struct {
	Name string
	Form Form
	// Default is a count, milliseconds, or 1 for true.
	Default int64
	// Sets is the property that this one is a newer spelling of.
	Sets string
}

// Form is how a property's value is written.
type Form uint8

// The forms.
const (
	Count Form = iota
	Millis
	Flag
	SpringDuration  // 30s, PT30S, or milliseconds
	QuarkusDuration // 30S, PT30S, or seconds
)

// Property finds one by any of its spellings, with the setting that it is, if any.
func (d *Driver) Property(key string) (property Property, setting report.Setting, found bool) {
	key = Relaxed(key)
	for _, p := range d.Java.Properties {
		if Relaxed(p.Name) == key {
			return p, d.settingNamed(cmp.Or(p.Sets, p.Name)), true
		}
	}
	return Property{}, "", false
}

// Takes reports whether the library is known to have the key.
func (d *Driver) Takes(key string) bool {
	key = Relaxed(key)
	same := func(name string) bool { return strings.EqualFold(name, key) }
	_, _, shapes := d.Property(key)
	return shapes || slices.ContainsFunc(d.Java.Others, same) || slices.ContainsFunc(d.Java.Marks, same)
}

// Names are all the properties that the library is known to have.
func (b *Binding) Names() (names []string) {
	for _, p := range b.Properties {
		names = append(names, p.Name)
	}
	return slices.Concat(names, b.Others, b.Marks)
}

// usualNames are what pools call each setting.
var usualNames = func() map[string]report.Setting {
	settings := map[string]report.Setting{}
	for setting, names := range map[report.Setting]string{
		report.SettingMax:            "maximumpoolsize maxactive maxtotal maxsize maxpoolsize maxconnections poolsize",
		report.SettingMinIdle:        "minimumidle minidle minsize minpoolsize minimumpoolsize initialsize",
		report.SettingMaxLifetime:    "maxlifetime maximumlifetime maxage maxconnlifetimemillis phytimeoutmillis",
		report.SettingIdleTimeout:    "idletimeout maxidletime minevictableidletimemillis",
		report.SettingKeepalive:      "keepalivetime keepalive",
		report.SettingAcquireTimeout: "connectiontimeout maxwait maxwaitmillis acquisitiontimeout maxacquiretime",
	} {
		for name := range strings.FieldsSeq(names) {
			settings[name] = setting
		}
	}
	return settings
}()

// UsualSetting returns the setting that some pool means by the key, or "".
func UsualSetting(key string) report.Setting { return usualNames[Relaxed(key)] }

// Meant returns the property that a key was to be: the same, another pool's name for it, or a misspelling. It may be "".
func (d *Driver) Meant(key string) string {
	if p, _, found := d.Property(key); found {
		return p.Name
	}
	if name := d.Settings[UsualSetting(key)].Name; name != "" {
		return name
	}
	// Unless the list is complete, a key that is further off may well be one that is not on it.
	const slips = 2
	if name := nearest(key, d.Java.Names()); d.Java.Complete || name != "" && editDistance(Relaxed(key), Relaxed(name)) <= slips {
		return name
	}
	return ""
}

// JavaPool is a Java pool, and the values written for it.
type JavaPool struct {
	*Pool
	Library *Driver
	// Refused is set once it is known that the pool will not start.
	Refused bool
	values  map[string]frame.Maybe[int64]
	places  map[string]report.Place
}

// NewJavaPool starts a pool for which nothing is written yet.
func (d *Driver) NewJavaPool(name string, at report.Place) *JavaPool {
	return &JavaPool{Pool: d.NewPool(name, at), Library: d, values: map[string]frame.Maybe[int64]{}, places: map[string]report.Place{}}
}

// Set notes what is written for a property, which may be unknown.
func (j *JavaPool) Set(p Property, value frame.Maybe[int64], at report.Place) {
	name := cmp.Or(p.Sets, p.Name)
	j.values[name], j.places[name] = value, at
	if setting := j.Library.settingNamed(name); setting != "" {
		j.Written[setting] = at
	}
}

// IsSet reports whether the property has been given a value, known or not.
func (j *JavaPool) IsSet(p Property) bool { return j.wrote(cmp.Or(p.Sets, p.Name)) }

// Refuse starts a problem that keeps the pool from starting.
func (j *JavaPool) Refuse(setting report.Setting) Draft {
	j.Refused = true
	return j.Error(RuleInvalid, setting)
}

// ConnectTo notes where a JDBC or R2DBC URL leads.
func (p *Pool) ConnectTo(url, role string) {
	rest, reactive := strings.CutPrefix(url, "r2dbc:")
	if reactive {
		url = "jdbc:" + rest
	}
	endpoint, err := address.JDBC(url)
	if err != nil && !reactive { // R2DBC does take a login in its URL.
		p.Error(RuleInvalid, "").Says("The JDBC URL cannot work: %s.", err).Fix("Give the user and the password as properties of their own.")
	}
	p.Endpoint = endpoint
	p.Endpoint.Role = role
}

// Effective works out what the pool runs with. One that does not start runs with nothing.
func (j *JavaPool) Effective() *Pool {
	j.Library.Java.settle(j)
	if j.Refused {
		j.Settings = frame.Settings{}
		j.Problems = slices.DeleteFunc(j.Problems, func(p report.Problem) bool { return p.Rule == RuleEndlessWait })
	}
	return j.Pool
}

func (j *JavaPool) wrote(name string) bool {
	_, written := j.values[name]
	return written
}

// number is what is written for a property, or else its default.
func (j *JavaPool) number(name string) frame.Maybe[int64] {
	if n, written := j.values[name]; written {
		return n
	}
	p, _, _ := j.Library.Property(name)
	return frame.Known(p.Default)
}

func (j *JavaPool) count(name string) frame.Maybe[int] {
	n, known := j.number(name).Get()
	return frame.KnownIf(known, int(n))
}

// millis keeps the sign of a time.
func (j *JavaPool) millis(name string) frame.Maybe[time.Duration] {
	const longest = math.MaxInt64 / 2 / int64(time.Millisecond)
	n, known := j.number(name).Get()
	return frame.KnownIf(known, time.Duration(max(-1, min(n, longest)))*time.Millisecond)
}

// timer takes a negative time for off.
func (j *JavaPool) timer(name string) frame.Maybe[time.Duration] {
	d, known := j.millis(name).Get()
	return frame.KnownIf(known, max(0, d))
}

// timerIf is off unless each of the switches is above 0.
func (j *JavaPool) timerIf(timer frame.Maybe[time.Duration], switches ...string) frame.Maybe[time.Duration] {
	for _, name := range switches {
		if on, known := j.number(name).Get(); !known {
			timer = frame.Maybe[time.Duration]{}
		} else if on <= 0 {
			return frame.Known[time.Duration](0)
		}
	}
	return timer
}

// exceeds reports whether one property is known to be above another.
func (j *JavaPool) exceeds(name, limit string) bool {
	return j.number(name).Or(math.MinInt64) > j.number(limit).Or(math.MaxInt64)
}

// about starts a problem at the line of the first of the properties that is written.
func (j *JavaPool) about(problem Draft, names ...string) Draft {
	if i := slices.IndexFunc(names, j.wrote); i >= 0 {
		return problem.At(j.places[names[i]])
	}
	return problem
}

// refuseAbove is for a library that does not start with one property above another.
func (j *JavaPool) refuseAbove(name, limit string) {
	if j.exceeds(name, limit) {
		j.about(j.Refuse(j.Library.settingNamed(name)), name, limit).
			Says("%s, %d, is above %s, %d, so %s refuses to start.", name, j.number(name).Or(0), limit, j.number(limit).Or(0), j.Library.Title).
			Fix("Lower %s, or raise %s.", name, limit)
	}
}

// refuseBelow is for a library that does not start with a property below least.
func (j *JavaPool) refuseBelow(name string, least int64) {
	if n := j.number(name).Or(least); n < least {
		j.about(j.Refuse(j.Library.settingNamed(name)), name).Says("%s is %d; %s refuses to start with less than %d.", name, n, j.Library.Title, least).
			Fix("Raise it. Times are in milliseconds.")
	}
}

// checkEndlessWait is for the libraries in which a caller may wait without end.
func (j *JavaPool) checkEndlessWait() {
	if setting := j.Library.Settings[report.SettingAcquireTimeout]; j.Settings.AcquireTimeout.Or(1) == 0 {
		j.Warning(RuleEndlessWait, report.SettingAcquireTimeout).Says("%s sets no limit, so callers pile up without end when the pool is full.", setting.Name).
			Fix("Set it to what a caller can wait, as in %s.", setting.Paste(3))
	}
}

// checkColdStart is for the libraries that open only initialSize ahead of need, whatever the floor.
func (j *JavaPool) checkColdStart() {
	size, sized := j.Settings.Max.Get()
	if initial := j.count("initialSize").Or(size); sized && j.Settings.MinIdle == j.Settings.Max && initial < size {
		j.about(j.Warning(RuleColdFloor, report.SettingMinIdle), "initialSize").
			Says("%s opens only initialSize, %d, of its minimum of %d ahead of need.", j.Library.Title, initial, size).Fix("Set initialSize to %d.", size)
	}
}

// both is f of two values, if they are known.
func both[T any](a, b frame.Maybe[T], f func(T, T) T) frame.Maybe[T] {
	x, xKnown := a.Get()
	y, yKnown := b.Get()
	return frame.KnownIf(xKnown && yKnown, f(x, y))
}

func lesser[T cmp.Ordered](a, b T) T  { return min(a, b) }
func greater[T cmp.Ordered](a, b T) T { return max(a, b) }
