package server

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/poolwatch/poolwatch/internal/collect/discovery"
	"github.com/poolwatch/poolwatch/internal/collect/source"
	"github.com/poolwatch/poolwatch/internal/pause"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/server/config"
)

const (
	// probesEvery is as often as Prometheus changes its own targets.
	probesEvery = 5 * time.Second
	// failuresEvery is how often a list's pods are looked at for one that fails.
	failuresEvery = 250 * time.Millisecond
	// answeredLately lets a pod in trouble miss a reading.
	answeredLately = 8 * time.Second
)

// finds has the latest list of each discovery that asks a server, and so runs by itself.
type finds struct {
	mu      sync.Mutex
	lists   map[int]list
	last    int
	changed bool
}

type list struct {
	targets []config.Target
	problem error
}

// follow keeps a list of what look finds, until ctx ends.
func (f *finds) follow(ctx context.Context, every time.Duration, look func() list) {
	f.mu.Lock()
	f.last++
	id := f.last
	f.mu.Unlock()
	defer f.set(id, list{})
	for wait := time.Duration(0); pause.For(ctx, wait); wait = every {
		if found := look(); ctx.Err() == nil {
			f.set(id, found)
		}
	}
}

func (f *finds) set(id int, found list) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.lists == nil {
		f.lists = map[int]list{}
	}
	f.changed = f.changed || !reflect.DeepEqual(f.lists[id], found)
	f.lists[id] = found
	if found.targets == nil && found.problem == nil {
		delete(f.lists, id)
	}
}

// take returns all the lists as one, and whether any has changed since the last time.
func (f *finds) take() (all list, changed bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, id := range slices.Sorted(maps.Keys(f.lists)) {
		all = list{append(all.targets, f.lists[id].targets...), errors.Join(all.problem, f.lists[id].problem)}
	}
	changed, f.changed = f.changed, false
	return all, changed
}

// followDNS looks again early when one of its pods fails, since that has most likely left.
func (s *Server) followDNS(ctx context.Context, settings config.DNSSD) {
	dns := discovery.NewDNS(settings.Query)
	var found list
	var looked time.Time
	names := map[string]bool{}
	s.finds.follow(ctx, min(settings.Every(), failuresEvery), func() list {
		var fleet report.Snapshot
		if latest, _ := s.Latest(); latest != nil {
			fleet = latest.Snapshot
		}
		failing := slices.ContainsFunc(fleet.Targets, func(t report.Target) bool { return isFailing(t, fleet.Now) && names[t.Name] })
		if since := time.Since(looked); since < settings.Every() && (!failing || since < discoverEvery) {
			return found
		}
		looked = time.Now()
		worth := worthReading(fleet)
		pods, problem := dns.Look(ctx, looked, func(url string) bool { return worth[source.NameOf(url)] })
		found = list{problem: problem}
		clear(names)
		for _, pod := range pods {
			found.targets, names[source.NameOf(pod.URL)] = append(found.targets, settings.Target(pod)), true
		}
		return found
	})
}

func isFailing(t report.Target, now time.Time) bool {
	return t.Problem != "" || now.Sub(t.LastSeen) > 2*max(t.Interval, time.Second)
}

// worthReading says of each target whether it is still read once it is no longer listed.
// A calm pod goes at its first failure; one in trouble may miss some readings.
func worthReading(fleet report.Snapshot) map[string]bool {
	troubled := map[string]bool{}
	for _, w := range fleet.Pools {
		for i := range w.Instances {
			if in := &w.Instances[i]; !in.Faultless {
				troubled[in.Target] = true
			}
		}
	}
	worth := make(map[string]bool, len(fleet.Targets))
	for _, t := range fleet.Targets {
		worth[t.Name] = !isFailing(t, fleet.Now) || troubled[t.Name] && fleet.Now.Sub(t.LastSeen) < max(2*t.Interval, answeredLately)
	}
	return worth
}

// followProbes reads the feeds of the probes that Prometheus scrapes, unless another target has them.
func (s *Server) followProbes(ctx context.Context, src *source.Prometheus, feeds config.Feeds) {
	s.awaitTargets(ctx)
	var probes []source.Probe
	s.finds.follow(ctx, probesEvery, func() (found list) {
		if now, err := src.Probes(ctx); err == nil {
			probes = now
		} else if s.targetsByName()[src.Name()].Problem == "" || len(probes) > 0 {
			found.problem = fmt.Errorf("%s: %w", src.Name(), err)
		}
		readers := s.readers()
		for _, probe := range probes {
			feed := feeds.Of(probe)
			if reader := readers[[2]string{probe.Service, probe.Instance}]; reader == "" || reader == source.NameOf(string(feed.URL)) {
				found.targets = append(found.targets, feed)
			}
		}
		return found
	})
}

func (s *Server) targetsByName() map[string]report.Target {
	targets := map[string]report.Target{}
	if latest, _ := s.Latest(); latest != nil {
		for _, t := range latest.Targets {
			targets[t.Name] = t
		}
	}
	return targets
}

// readers names the target that reads each feed, by its service and instance.
func (s *Server) readers() map[[2]string]string {
	targets, readers := s.targetsByName(), map[[2]string]string{}
	if latest, _ := s.Latest(); latest != nil {
		for _, w := range latest.Pools {
			for _, in := range w.Instances {
				if targets[in.Target].Kind == report.TargetFeed {
					readers[[2]string{w.Service, in.Instance}] = in.Target
				}
			}
		}
	}
	return readers
}
