package rehearse

import (
	"context"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/server"
	"github.com/poolwatch/poolwatch/internal/server/config"
)

// Sources are what a dashboard must read to follow a run.
type Sources struct {
	Pool    frame.PoolKey
	Targets []string
	// Database is empty when the run goes without the database's view.
	Database string
	// ControlToken is what its targets take controls with, if they do.
	ControlToken string
}

// AddTo returns the settings with the sources added.
func (s Sources) AddTo(settings config.Settings) config.Settings {
	for _, url := range s.Targets {
		settings.Targets = append(settings.Targets, config.Target{URL: config.Secret(url), ControlToken: config.Secret(s.ControlToken), Temporary: true})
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
	// Watch replaces the sources that it follows; the zero value is none.
	Watch(Sources) error
	Latest() (*report.Report, <-chan struct{})
}

// ServerDashboard is a server that follows a run beside what its Base settings name.
type ServerDashboard struct {
	*server.Server
	Base config.Settings
}

// Watch implements Dashboard.
func (d ServerDashboard) Watch(sources Sources) error { return d.Reload(sources.AddTo(d.Base)) }

// startPrivate starts a dashboard of a run's own, on a free loopback port.
func startPrivate(ctx context.Context) (dashboard Dashboard, stop func(), err error) {
	s, err := server.New(config.Settings{Listen: "127.0.0.1:0"}, server.Options{})
	if err != nil {
		return nil, nil, err
	}
	// Its reports do not depend on its listener.
	return ServerDashboard{Server: s}, inBackground(ctx, func(ctx context.Context) { _ = s.Run(ctx) }), nil
}
