package app

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/collect/source"
)

// followSources keeps a reader running for each source in the settings and in their files of targets.
func (a *App) followSources(ctx context.Context) {
	targets := workers[TargetSettings]{start: a.followTarget}
	defer targets.match(ctx, nil)
	databases := workers[DatabaseSettings]{start: a.databases.follow}
	defer databases.match(ctx, nil)
	prometheus := workers[PrometheusSettings]{start: a.followPrometheus}
	defer prometheus.match(ctx, nil)
	var files discovery
	var followed *Settings
	for {
		if settings := a.settings.Load(); files.look(settings.FileSD) || settings != followed {
			listed, problems := files.targets(settings)
			a.reportDiscovery(errors.Join(problems...))
			a.targets.Store(int64(len(listed)))
			targets.match(ctx, listed)
			databases.match(ctx, settings.Databases)
			prometheus.match(ctx, settings.Prometheus.list())
			followed = settings
		}
		select {
		case <-ctx.Done():
			return
		case <-a.reloaded:
		case <-time.After(discoverEvery):
		}
	}
}

func (a *App) followTarget(ctx context.Context, settings TargetSettings) {
	target := settings.source()
	src, err := source.Open(target)
	if err != nil {
		a.log.Error("cannot open a target", "error", err)
		return
	}
	for _, problem := range settings.problems {
		a.log.Warn("a target's settings_file has a problem", "target", src.Name(), "at", problem.Place, "problem", problem.Message)
	}
	if settings.discovered {
		a.fleet.AddDiscovered(src.Name(), target.Interval, time.Now())
	} else {
		a.fleet.AddTarget(src.Name(), target.Interval, time.Now())
	}
	defer a.fleet.RemoveTarget(src.Name())
	if token := string(settings.ControlToken); token != "" {
		defer a.controls.Connect(src.Name(), source.ControlRoute{Target: target, Token: token})()
	}
	source.Follow(ctx, pacedSource{src, &a.targets}, target.Interval, completingSink{a.fleet, settings.pools})
}

func (t TargetSettings) source() source.Target {
	return source.Target{
		URL: string(t.URL), Interval: cmp.Or(time.Duration(t.Interval), source.DefaultInterval), HTTP: t.HTTP,
		Service: t.Service, Instance: t.Instance, Labels: t.labels,
	}
}

// workers runs one goroutine for each entry of a list of settings that can change.
type workers[S any] struct {
	start   func(context.Context, S)
	running []worker[S]
}

type worker[S any] struct {
	settings S
	stop     context.CancelFunc
	done     chan struct{}
}

// match stops the workers whose settings are no longer wanted, waits for them,
// and starts the missing ones. The others are left running.
func (w *workers[S]) match(ctx context.Context, wanted []S) {
	missing := slices.Clone(wanted)
	w.running = slices.DeleteFunc(w.running, func(r worker[S]) bool {
		i := slices.IndexFunc(missing, func(s S) bool { return reflect.DeepEqual(s, r.settings) })
		if i >= 0 {
			missing = slices.Delete(missing, i, i+1)
			return false
		}
		r.stop()
		<-r.done
		return true
	})
	for _, settings := range missing {
		ctx, stop := context.WithCancel(ctx)
		r := worker[S]{settings: settings, stop: stop, done: make(chan struct{})}
		w.running = append(w.running, r)
		go func() {
			defer close(r.done)
			w.start(ctx, settings)
		}()
	}
}
