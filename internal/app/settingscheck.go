package app

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"

	"github.com/poolwatch/poolwatch/internal/collect/dbview"
	"github.com/poolwatch/poolwatch/internal/collect/fleet"
	"github.com/poolwatch/poolwatch/internal/collect/source"
	"github.com/poolwatch/poolwatch/internal/frame"
)

// maxEntries bounds each list: the dashboard follows no more pools than that.
const maxEntries = fleet.MaxPools

// settingError is a problem with one entry of a list in the settings.
type settingError struct {
	list, noun string
	index      int
	err        error
}

func (e *settingError) Error() string { return fmt.Sprintf("%s %d: %s", e.noun, e.index+1, e.err) }

// locate adds the entry's line in the file whose body is given.
func (e *settingError) locate(body ast.Node) error {
	node, err := (&yaml.PathBuilder{}).Root().Child(e.list).Index(uint(e.index)).Build().FilterNode(body)
	if err != nil || node == nil {
		return e
	}
	return problemAt(node, "%s", e)
}

// check finds the first setting that cannot work.
func (s *Settings) check() error {
	if strings.HasPrefix(s.Data, "~") {
		return errors.New("data: only a shell expands ~; write the whole path")
	}
	if longest := max(len(s.Targets), len(s.FileSD), len(s.Databases), len(s.Pools), len(s.Alertmanagers)); longest > maxEntries {
		return fmt.Errorf("a list has %d entries, and the limit is %d", longest, maxEntries)
	}
	names := map[string]bool{}
	for i, target := range s.Targets {
		if err := cmp.Or(target.check(names), s.Targets[i].read()); err != nil {
			return &settingError{"targets", "target", i, err}
		}
	}
	for i, files := range s.FileSD {
		if err := files.check(); err != nil {
			return &settingError{"file_sd", "file_sd entry", i, err}
		}
	}
	if err := s.Prometheus.check(names); err != nil {
		return fmt.Errorf("prometheus: %w", err)
	}
	databases := map[string]bool{}
	for i, database := range s.Databases {
		if err := database.check(); err != nil {
			return &settingError{"databases", "database", i, err}
		}
		if database.Name != "" && databases[database.Name] {
			return &settingError{"databases", "database", i, fmt.Errorf("the name %q is taken", database.Name)}
		}
		databases[database.Name] = true
	}
	for i, pool := range s.Pools {
		if err := s.Pools[i].check(); err != nil {
			return &settingError{"pools", "pool", i, err}
		}
		if pool.Database != "" && !databases[pool.Database] {
			return &settingError{"pools", "pool", i, fmt.Errorf("no entry under databases has the name %q", pool.Database)}
		}
	}
	return s.checkAlerting()
}

func (t TargetSettings) check(names map[string]bool) error {
	if t.URL == "" {
		return errors.New("it has no url")
	}
	if t.Interval != 0 && time.Duration(t.Interval) < frame.FrameLength {
		return fmt.Errorf("its interval is below the shortest, %s", frame.FrameLength)
	}
	src, err := source.Open(t.source())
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

func (d DatabaseSettings) check() error {
	if d.DSN == "" {
		return errors.New("it has no dsn")
	}
	_, err := dbview.New(string(d.DSN))
	return err
}
