// Package app is the dashboard service as a value: its settings, its wiring and
// the one loop that turns the fleet into reports. It alone knows every part.
package app

import (
	"cmp"
	"context"
	"log/slog"
	"net"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/poolwatch/poolwatch/internal/collect/fleet"
	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/history"
	"github.com/poolwatch/poolwatch/internal/judge/diagnose"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/report/exporter"
	"github.com/poolwatch/poolwatch/internal/server/controls"
	"github.com/poolwatch/poolwatch/ui"
)

// Options is what a program adds to the settings. The zero value works.
type Options struct {
	// Log is silent if nil.
	Log *slog.Logger
	// Drills is set by the demo alone.
	Drills ui.Drills
	// UserState keeps files in the user's state directory if the settings name no other. Without it, nothing is kept then.
	UserState bool
}

// App is one dashboard.
type App struct {
	options  Options
	log      *slog.Logger
	listener net.Listener
	access   access
	// data is the data directory, or empty.
	data     string
	settings atomic.Pointer[Settings]
	// reloaded tells Run that the settings have changed.
	reloaded chan struct{}
	// targets is how many the settings and their files list.
	targets atomic.Int64

	fleet     *fleet.Fleet
	databases databases
	findings  diagnose.Tracker
	advising  advising
	controls  *controls.Keeper
	reports   *reports
	history   *history.Store
	notices   notices
	outages   outages
	// earlier is nil until Prometheus's past has been read.
	earlier atomic.Pointer[earlier]

	alerting *alerting
	exported exporter.Reports
}

// New checks the settings and opens the history and the listener, which Run closes.
func New(settings Settings, options Options) (_ *App, err error) {
	if err := settings.check(); err != nil {
		return nil, err
	}
	listener, err := listen(settings.Listen)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			listener.Close()
		}
	}()
	var data string
	if settings.Data != "" || options.UserState {
		if data, err = createDataDirectory(settings.Data, listener); err != nil {
			return nil, err
		}
	}
	store, err := openHistory(data, settings.History)
	if err != nil {
		return nil, err
	}
	access, err := newAccess(settings, listener, func() (string, error) { return data, nil })
	if err != nil {
		store.Close()
		return nil, err
	}
	a := &App{
		options:  options,
		log:      cmp.Or(options.Log, slog.New(slog.DiscardHandler)),
		listener: listener,
		access:   access,
		data:     data,
		history:  store,
		reloaded: make(chan struct{}, 1),
		fleet:    fleet.New(),
		reports:  newReports(),
	}
	a.alerting = newAlerting(a.URL(), data, &a.notices, a.log)
	if a.controls, err = controls.NewKeeper(data); err != nil {
		a.log.Warn("the controls of the last run stay in force and can be undone, but reach no further instance", "error", err)
	}
	a.settings.Store(&settings)
	a.fleet.SetWaitBudgets(func(key frame.PoolKey) time.Duration { return a.settings.Load().waitBudget(key) })
	return a, nil
}

// URL is where the dashboard answers.
func (a *App) URL() string { return a.access.url(a.listener) }

// Latest returns the newest report, or nil before the first, and a channel that
// is closed once there is a newer one.
func (a *App) Latest() (*report.Report, <-chan struct{}) { return a.reports.Latest() }

// Reload takes new targets, databases, Alertmanagers, thresholds and pool settings. If they are wrong, the old ones stay.
func (a *App) Reload(settings Settings) error {
	if err := settings.check(); err != nil {
		return err
	}
	a.settings.Store(&settings)
	select {
	case a.reloaded <- struct{}{}:
	default:
	}
	return nil
}

// Run serves until ctx ends, and returns when all its goroutines have.
func (a *App) Run(ctx context.Context) error {
	a.log.Info("the dashboard is listening", "address", a.listener.Addr().String(), "url", a.URL())
	defer a.history.Close()
	defer a.alerting.close()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return serve(ctx, a.listener, a.access, a.routes(), a.ready, a.log) })
	group.Go(func() error { a.keepHistory(ctx); return nil })
	group.Go(func() error { a.followSources(ctx); return nil })
	group.Go(func() error { a.evaluateForever(ctx); return nil })
	group.Go(func() error { a.recallEvidence(ctx); return nil })
	group.Go(func() error { a.controls.Run(ctx, a.Latest, a.log); return nil })
	group.Go(func() error { a.alerting.deliver(ctx); return nil })
	group.Go(func() error { a.alerting.keep(ctx); return nil })
	return group.Wait()
}
