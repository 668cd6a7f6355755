package rehearse

import (
	"context"
	"sync"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/server"
	"github.com/poolwatch/poolwatch/internal/server/config"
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
func (s Scene) AddTo(settings config.Settings) config.Settings {
	for _, url := range s.Targets {
		settings.Targets = append(settings.Targets, config.Target{URL: config.Secret(url), ControlToken: config.Secret(s.ControlToken)})
	}
	if s.Database != "" {
		name := s.Pool.String()
		settings.Databases = append(settings.Databases, config.Database{Name: name, DSN: config.Secret(s.Database)})
		settings.Pools = append(settings.Pools, config.Pool{Service: s.Pool.Service, Pool: s.Pool.Pool, Database: name})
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
type private struct{ *server.Server }

func (p private) Watch(scene Scene) error { return p.Reload(scene.AddTo(config.Settings{})) }

func startPrivate(ctx context.Context) (dashboard Dashboard, stop func(), err error) {
	a, err := server.New(config.Settings{Listen: "127.0.0.1:0"}, server.Options{})
	if err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { _ = a.Run(ctx) }) // Its reports do not depend on its listener.
	return private{a}, func() { cancel(); running.Wait() }, nil
}
