// Package demo is the product on one machine: private servers, a shop with its
// buyers, the drills, and the dashboard that watches them.
package demo

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/poolwatch/poolwatch/alerts"
	"github.com/poolwatch/poolwatch/internal/lab/rehearse"
	"github.com/poolwatch/poolwatch/internal/server"
	"github.com/poolwatch/poolwatch/internal/server/config"
)

// temporaryHistory is small, since a demo has an incident a minute for as long as it is left running.
// A directory that the user names may hold real history, which must not be cut down to this.
const temporaryHistory = 16_000_000

// keepFiring is short, since nobody is paged, and the next run should begin on a clean page.
const keepFiring = 5 * time.Second

// Options says where the demo listens and keeps its files.
type Options struct {
	Listen string
	// Data is a temporary directory unless set.
	Data string
	// HistoryMaxSize is as for any dashboard, but small by default in a temporary directory.
	HistoryMaxSize config.Size
	Log            *slog.Logger
	// Ready is told where the dashboard and the buyer's page are, once they answer.
	Ready func(dashboard, buyer string)
}

// Run shows the product on private servers until ctx ends, and leaves none of them behind.
func Run(ctx context.Context, options Options) error {
	return show(ctx, options, newScheduler(options.Log))
}

func show(ctx context.Context, options Options, s *scheduler) (err error) {
	if options.Data == "" {
		options.Data, err = os.MkdirTemp("", "poolwatch-demo-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(options.Data)
		options.HistoryMaxSize = cmp.Or(options.HistoryMaxSize, temporaryHistory)
	}
	settings := config.Settings{
		Listen: options.Listen, Data: options.Data, History: config.History{MaxSize: options.HistoryMaxSize},
		Alerts: alerts.Thresholds{KeepFiring: keepFiring},
	}
	srv, err := server.New(settings, server.Options{Log: options.Log, Drills: s})
	if err != nil {
		return err
	}
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error { return srv.Run(running) })
	group.Go(func() error {
		shop, err := rehearse.OpenShop(running)
		if err != nil {
			return err
		}
		defer shop.Close()
		dashboard := rehearse.ServerDashboard{Server: srv, Base: shop.Sources.AddTo(settings)}
		if err := dashboard.Watch(rehearse.Sources{}); err != nil {
			return err
		}
		options.Ready(srv.URL(), shop.URL+"/seckill/")
		s.run(running, shop, dashboard)
		return nil
	})
	if err := group.Wait(); ctx.Err() == nil {
		return err
	}
	return nil
}
