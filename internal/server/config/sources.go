package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	promconfig "github.com/prometheus/common/config"

	"github.com/poolwatch/poolwatch/internal/collect/dbview"
	"github.com/poolwatch/poolwatch/internal/collect/settingsfile"
	"github.com/poolwatch/poolwatch/internal/collect/source"
	"github.com/poolwatch/poolwatch/internal/driver"
	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/judge/preflight"
	"github.com/poolwatch/poolwatch/internal/report"
)

// Target is one source to read. In a file it may be just its URL.
type Target struct {
	URL      Secret                      `yaml:"url"`
	Interval Duration                    `yaml:"interval"`
	HTTP     promconfig.HTTPClientConfig `yaml:"http_config"`
	// Service and Instance name a metrics page or a console, in place of its host.
	Service  string `yaml:"service"`
	Instance string `yaml:"instance"`
	// ControlToken is the one that the service's Watcher was given. Without it, controls do not reach the target.
	ControlToken Secret `yaml:"control_token"`

	ServiceFile `yaml:",inline"`

	// One that a discovery found is Discovered, and may have Labels. Service names even a feed that is Renamed.
	Renamed    bool          `yaml:"-"`
	Discovered bool          `yaml:"-"`
	Labels     []frame.Label `yaml:"-"`
	// A Temporary one, such as a drill's, is not missed when it is taken away, even in the middle of trouble.
	Temporary bool `yaml:"-"`
}

// Database is one server to look at. In a file it may be just its DSN.
type Database struct {
	// Name is what a pool's settings call it.
	Name string `yaml:"name"`
	DSN  Secret `yaml:"dsn"`
}

// UnmarshalYAML reads a target, or just its URL.
func (t *Target) UnmarshalYAML(unmarshal func(any) error) error {
	type plain Target
	return urlOrSettings(unmarshal, &t.URL, (*plain)(t))
}

// UnmarshalYAML reads a database, or just its DSN.
func (d *Database) UnmarshalYAML(unmarshal func(any) error) error {
	type plain Database
	return urlOrSettings(unmarshal, &d.DSN, (*plain)(d))
}

// Source returns how to read the target.
func (t Target) Source() source.Target {
	return source.Target{
		URL: string(t.URL), Interval: cmp.Or(time.Duration(t.Interval), source.DefaultInterval), HTTP: t.HTTP,
		Service: t.Service, Instance: t.Instance, Labels: t.Labels, Renamed: t.Renamed,
	}
}

func (t Target) check(names map[string]bool) error {
	if t.URL == "" {
		return errors.New("it has no url")
	}
	if err := checkInterval(t.Interval); err != nil {
		return err
	}
	src, err := source.Open(t.Source())
	if err != nil {
		return err
	}
	defer src.Close()
	if names[src.Name()] {
		return fmt.Errorf("%s is listed twice", src.Name())
	}
	names[src.Name()] = true
	return nil
}

func (d Database) check() error {
	if d.DSN == "" {
		return errors.New("it has no dsn")
	}
	_, err := dbview.New(string(d.DSN))
	return err
}

func checkInterval(interval Duration) error {
	if interval != 0 && time.Duration(interval) < frame.FrameLength {
		return fmt.Errorf("its interval is below the shortest, %s", frame.FrameLength)
	}
	return nil
}

// DistinctDatabases has a DSN that was given twice once, with its name if it has one.
func (s *Settings) DistinctDatabases() (distinct []Database) {
	for _, d := range s.Databases {
		i := slices.IndexFunc(distinct, func(other Database) bool { return other.DSN == d.DSN && (other.Name == "" || d.Name == "") })
		if i < 0 {
			distinct = append(distinct, d)
		} else {
			distinct[i].Name = cmp.Or(distinct[i].Name, d.Name)
		}
	}
	return distinct
}

// ServiceFile names a watched service's own settings file, in any form that
// check reads. It has the timers and the address that metrics do not tell.
type ServiceFile struct {
	SettingsFile string `yaml:"settings_file"`
	Profile      string `yaml:"profile"`
	// Checkup is what the file says, once the settings have been checked.
	Checkup report.Checkup `yaml:"-"`
}

func (f *ServiceFile) read() error {
	if f.SettingsFile == "" {
		return nil
	}
	profiles := strings.FieldsFunc(f.Profile, func(r rune) bool { return r == ',' || r == ' ' })
	options := settingsfile.Options{Profiles: profiles, Environment: os.LookupEnv, Stdin: os.Stdin}
	pools, problems, err := settingsfile.Read([]string{f.SettingsFile}, options)
	if err != nil {
		return fmt.Errorf("settings_file: %w", err)
	}
	f.Checkup = preflight.Files(pools, problems, preflight.Deployment{})
	for i, pool := range f.Checkup.Pools {
		if pool.KeepaliveAssumed && driver.Of(pool.Driver).KeepaliveVaries {
			f.Checkup.Pools[i].Settings.Keepalive = frame.Maybe[time.Duration]{}
		}
	}
	return nil
}
