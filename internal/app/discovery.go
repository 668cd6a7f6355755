package app

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/goccy/go-yaml"
	"github.com/prometheus/common/config"
	prom "github.com/prometheus/common/model"

	"github.com/poolwatch/poolwatch/internal/address"
	"github.com/poolwatch/poolwatch/internal/collect/fleet"
	"github.com/poolwatch/poolwatch/internal/collect/source"
	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/textfile"
)

// discoverEvery is how often the files of targets are looked at.
const discoverEvery = time.Second

// FileSDSettings names files of targets in Prometheus's file_sd format, and how to read those targets.
type FileSDSettings struct {
	// Files are paths, which may have wildcards.
	Files        []string                `yaml:"files"`
	Interval     Duration                `yaml:"interval"`
	HTTP         config.HTTPClientConfig `yaml:"http_config"`
	ControlToken config.Secret           `yaml:"control_token"`
}

func (s FileSDSettings) check() error {
	if len(s.Files) == 0 {
		return errors.New("it has no files")
	}
	for _, pattern := range s.Files {
		if _, err := filepath.Match(pattern, ""); err != nil {
			return fmt.Errorf("%q is not a path or a pattern like targets/*.json", pattern)
		}
	}
	if s.Interval != 0 && time.Duration(s.Interval) < frame.FrameLength {
		return fmt.Errorf("its interval is below the shortest, %s", frame.FrameLength)
	}
	return s.HTTP.Validate()
}

// targetGroup is one entry of a file.
type targetGroup struct {
	Targets []string          `json:"targets" yaml:"targets"`
	Labels  map[string]string `json:"labels" yaml:"labels"`
}

// discovery follows files of targets. One that turns wrong keeps its last good list.
type discovery struct{ files map[string]targetFile }

type targetFile struct {
	text    []byte
	groups  []targetGroup
	problem error
}

// look reads the files again, and reports whether any has changed.
func (d *discovery) look(settings []FileSDSettings) (changed bool) {
	files := map[string]targetFile{}
	for _, s := range settings {
		for _, path := range s.paths() {
			file, known := d.files[path]
			text, err := readText(path)
			if err != nil {
				changed = changed || file.problem == nil
				file.text, file.problem = nil, err
			} else if !known || file.text == nil || !bytes.Equal(text, file.text) {
				groups, err := parseTargetGroups(path, text)
				if changed, file.text, file.problem = true, text, err; err == nil {
					file.groups = groups
				}
			}
			files[path] = file
		}
	}
	changed, d.files = changed || len(files) != len(d.files), files
	return changed
}

func (a *App) reportDiscovery(problem error) {
	if problem == nil {
		a.notices.set(discoveryNotice, "")
	} else if a.notices.set(discoveryNotice, "The list of targets may be out of date: "+problem.Error()) {
		a.log.Warn("the list of targets may be out of date", "error", problem)
	}
}

func (s FileSDSettings) paths() (paths []string) {
	for _, pattern := range s.Files {
		matches, _ := filepath.Glob(pattern) // The pattern has been checked.
		paths = append(paths, matches...)
	}
	return paths
}

// targets returns the static targets, then those of the files, each once; and what is wrong with the files.
func (d *discovery) targets(settings *Settings) (targets []TargetSettings, problems []error) {
	names := map[string]bool{}
	targets = slices.Clone(settings.Targets)
	for _, target := range targets {
		names[source.NameOf(string(target.URL))] = true
	}
	for _, s := range settings.FileSD {
		paths := s.paths()
		if len(paths) == 0 {
			problems = append(problems, fmt.Errorf("no file matches %s", strings.Join(s.Files, " or ")))
		}
		for _, path := range paths {
			problems = append(problems, d.files[path].problem)
			for _, group := range d.files[path].groups {
				for _, text := range group.Targets {
					target := s.target(path, text, group.Labels)
					if name := source.NameOf(string(target.URL)); !names[name] {
						names[name], targets = true, append(targets, target)
					}
				}
			}
		}
	}
	if len(targets) > fleet.MaxPools {
		targets, problems = targets[:fleet.MaxPools], append(problems, fmt.Errorf("targets beyond the limit of %d are left out", fleet.MaxPools))
	}
	return targets, problems
}

// target is named by its labels or, for want of any, after its file.
func (s FileSDSettings) target(path, text string, labels map[string]string) TargetSettings {
	set := make(prom.LabelSet, len(labels))
	for name, value := range labels {
		set[prom.LabelName(name)] = prom.LabelValue(value)
	}
	id := source.Identify(set)
	return TargetSettings{
		URL: config.Secret(targetURL(text, labels)), Interval: s.Interval, HTTP: s.HTTP, ControlToken: s.ControlToken,
		Service: cmp.Or(id.Service, strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))), Instance: id.Instance,
		labels: id.Labels, discovered: true,
	}
}

func targetURL(text string, labels map[string]string) string {
	if text = strings.TrimSpace(text); strings.Contains(text, "://") {
		return text
	}
	return cmp.Or(labels[prom.SchemeLabel], "http") + "://" + text + (&url.URL{Path: filepath.Join("/", labels[prom.MetricsPathLabel])}).EscapedPath()
}

// parseTargetGroups never quotes the file, which may hold a password.
func parseTargetGroups(path string, text []byte) (groups []targetGroup, err error) {
	const shape = `it must be a list like [{"targets": ["shop-1:8080"], "labels": {"job": "shop"}}]`
	if strings.EqualFold(filepath.Ext(path), ".json") {
		err = json.Unmarshal(text, &groups)
	} else if body, problem := parseDocument(text); problem != nil || body == nil {
		err = problem
	} else {
		err = yaml.NodeToValue(body, &groups, yaml.Strict())
	}
	if problem, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("%s:%d: this is not JSON; %s", path, 1+bytes.Count(text[:problem.Offset], []byte("\n")), shape)
	} else if problem, ok := errors.AsType[yaml.Error](err); ok {
		if strings.Contains(textfile.Problem(problem), "the limit of") {
			return nil, fmt.Errorf("%s:%d: %s", path, problem.GetToken().Position.Line, textfile.Problem(problem))
		}
		return nil, fmt.Errorf("%s:%d: %s", path, problem.GetToken().Position.Line, shape)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %s", path, shape)
	}
	for i := range groups {
		group := &groups[i]
		if group.Targets == nil && group.Labels == nil {
			return nil, fmt.Errorf("%s: entry %d has no targets; %s", path, i+1, shape)
		}
		if len(group.Targets) > 1 {
			// One name cannot stand for several processes.
			delete(group.Labels, prom.InstanceLabel)
		}
		for j, text := range group.Targets {
			if _, err := address.Target(targetURL(text, group.Labels)); err != nil {
				return nil, fmt.Errorf("%s: target %d of entry %d is neither host:port nor a target's URL: %w", path, j+1, i+1, err)
			}
		}
	}
	return groups, nil
}
