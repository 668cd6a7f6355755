package server

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/poolwatch/poolwatch/internal/collect/dbview"
	"github.com/poolwatch/poolwatch/internal/collect/discovery"
	"github.com/poolwatch/poolwatch/internal/collect/fleet"
	"github.com/poolwatch/poolwatch/internal/collect/source"
	"github.com/poolwatch/poolwatch/internal/server/config"
)

// discoverEvery is how often the files of targets are looked at.
const discoverEvery = time.Second

// followSources keeps a reader running for each source in the settings and in their files of targets.
func (s *Server) followSources(ctx context.Context) {
	targets := workers[config.Target]{start: s.followTarget}
	defer targets.match(ctx, nil)
	databases := workers[config.Database]{start: s.followDatabase}
	defer databases.match(ctx, nil)
	prometheus := workers[config.Prometheus]{start: s.followPrometheus}
	defer prometheus.match(ctx, nil)
	var files discovery.Files
	var followed *config.Settings
	for {
		settings := s.settings.Load()
		var patterns []string
		for _, entry := range settings.FileSD {
			patterns = append(patterns, entry.Files...)
		}
		if files.Look(patterns) || settings != followed {
			listed, problem := listTargets(settings, &files)
			s.reportDiscovery(problem)
			s.targets.Store(int64(len(listed)))
			targets.match(ctx, listed)
			databases.match(ctx, settings.Databases)
			prometheus.match(ctx, []config.Prometheus{settings.Prometheus})
			followed = settings
		}
		select {
		case <-ctx.Done():
			return
		case <-s.reloaded:
		case <-time.After(discoverEvery):
		}
	}
}

// listTargets returns the static targets, then those of the files, each once; and what is wrong with the files.
func listTargets(settings *config.Settings, files *discovery.Files) (targets []config.Target, problems error) {
	names := map[string]bool{}
	add := func(target config.Target) {
		if name := source.NameOf(string(target.URL)); !names[name] {
			names[name] = true
			targets = append(targets, target)
		}
	}
	for _, target := range settings.Targets {
		add(target)
	}
	for _, entry := range settings.FileSD {
		found, problem := files.Targets(entry.Files)
		problems = errors.Join(problems, problem)
		for _, t := range found {
			add(config.Target{
				URL: config.Secret(t.URL), Service: t.Service, Instance: t.Instance, Labels: t.Labels, Discovered: true,
				Interval: entry.Interval, HTTP: entry.HTTP, ControlToken: entry.ControlToken,
			})
		}
	}
	if len(targets) > fleet.MaxPools {
		return targets[:fleet.MaxPools], errors.Join(problems, fmt.Errorf("targets beyond the limit of %d are left out", fleet.MaxPools))
	}
	return targets, problems
}

func (s *Server) reportDiscovery(problem error) {
	if problem == nil {
		s.notices.set(discoveryNotice, "")
	} else if s.notices.set(discoveryNotice, "The list of targets may be out of date: "+problem.Error()) {
		s.log.Warn("the list of targets may be out of date", "error", problem)
	}
}

func (s *Server) followDatabase(ctx context.Context, settings config.Database) {
	monitor, err := dbview.New(string(settings.DSN))
	if err != nil {
		return // The settings have been checked.
	}
	s.monitors.Store(settings, monitor)
	defer s.monitors.Delete(settings)
	monitor.Run(ctx)
}

func (s *Server) followTarget(ctx context.Context, settings config.Target) {
	target := settings.Source()
	src, err := source.Open(target)
	if err != nil {
		s.log.Error("cannot open a target", "error", err)
		return
	}
	for _, problem := range settings.Checkup.Problems {
		s.log.Warn("a target's settings_file has a problem", "target", src.Name(), "at", problem.Place, "problem", problem.Message)
	}
	if settings.Discovered {
		s.fleet.AddDiscovered(src.Name(), target.Interval, time.Now())
	} else {
		s.fleet.AddTarget(src.Name(), target.Interval, time.Now())
	}
	defer s.fleet.RemoveTarget(src.Name())
	if token := string(settings.ControlToken); token != "" {
		defer s.controls.Connect(src.Name(), source.ControlRoute{Target: target, Token: token})()
	}
	source.Follow(ctx, pacedSource{src, &s.targets}, target.Interval, completingSink{s.fleet, settings.Checkup.Pools})
}
