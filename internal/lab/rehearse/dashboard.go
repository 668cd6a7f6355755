package rehearse

import (
	"context"
	"sync"

	"github.com/prometheus/common/config"

	"github.com/poolwatch/poolwatch/internal/app"
	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

// Scene is what a dashboard must read to follow a run.
type Scene struct {
	Pool    frame.PoolKey
	Targets []string
	// Database is empty when the run goes without the database's view.
	Database string
	// ControlToken is what its targets take controls with, if they do.
	ControlToken string
}

// AddTo returns the settings with the scene's sources added.
func (s Scene) AddTo(settings app.Settings) app.Settings {
	for _, url := range s.Targets {
		settings.Targets = append(settings.Targets, app.TargetSettings{URL: config.Secret(url), ControlToken: config.Secret(s.ControlToken)})
	}
	if s.Database != "" {
		name := s.Pool.String()
		settings.Databases = append(settings.Databases, app.DatabaseSettings{Name: name, DSN: config.Secret(s.Database)})
		settings.Pools = append(settings.Pools, app.PoolSettings{Service: s.Pool.Service, Pool: s.Pool.Pool, Database: name})
	}
	return settings
}

// Dashboard watches a run.
type Dashboard interface {
	// Watch replaces the scene that it follows; the zero Scene is none.
	Watch(Scene) error
	Latest() (*report.Report, <-chan struct{})
}

// private is a dashboard of a run's own, on a free loopback port.
type private struct{ *app.App }

func (p private) Watch(scene Scene) error { return p.Reload(scene.AddTo(app.Settings{})) }

func startPrivate(ctx context.Context) (dashboard Dashboard, stop func(), err error) {
	a, err := app.New(app.Settings{Listen: "127.0.0.1:0"}, app.Options{})
	if err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { _ = a.Run(ctx) }) // Its reports do not depend on its listener.
	return private{a}, func() { cancel(); running.Wait() }, nil
}
