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

// discoverEvery is how often the lists of targets are looked at.
const discoverEvery = time.Second

// followSources keeps a reader running for each source that the settings name or a discovery finds.
func (s *Server) followSources(ctx context.Context) {
	targets := workers[config.Target]{start: s.followTarget, key: func(t config.Target) string { return string(t.URL) }}
	defer targets.match(ctx, nil)
	databases := workers[config.Database]{start: s.followDatabase}
	defer databases.match(ctx, nil)
	prometheus := workers[config.Prometheus]{start: s.followPrometheus}
	defer prometheus.match(ctx, nil)
	dns := workers[config.DNSSD]{start: s.followDNS}
	defer dns.match(ctx, nil)
	var files discovery.Files
	var followed *config.Settings
	for {
		settings := s.settings.Load()
		var patterns []string
		for _, entry := range settings.FileSD {
			patterns = append(patterns, entry.Files...)
		}
		found, changed := s.finds.take()
		if files.Look(patterns) || changed || settings != followed {
			listed, problem := listTargets(settings, &files, found)
			s.reportDiscovery(problem)
			s.crowd.targets.Store(int64(len(listed)))
			targets.match(ctx, listed)
			databases.match(ctx, settings.DistinctDatabases())
			dns.match(ctx, settings.DNSSD)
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

// listTargets returns the static targets, then those of the files, then the others found, each once; and what is wrong with the lists.
func listTargets(settings *config.Settings, files *discovery.Files, others list) (targets []config.Target, problems error) {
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
			add(entry.Target(t))
		}
	}
	for _, target := range others.targets {
		add(target)
	}
	problems = errors.Join(problems, others.problem)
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
	target.Coarse = s.crowd.hasManyProbes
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
	if settings.Temporary {
		defer s.fleet.DismissTarget(src.Name())
	} else {
		defer s.fleet.RemoveTarget(src.Name())
	}
	if token := string(settings.ControlToken); token != "" {
		defer s.controls.Connect(src.Name(), source.ControlRoute{Target: target, Token: token})()
	}
	source.Follow(ctx, &pacedSource{Source: src, crowd: &s.crowd, interval: target.Interval}, target.Interval, completingSink{s.fleet, settings.Checkup.Pools})
}
