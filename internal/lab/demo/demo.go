// Package demo is the product on one machine: private servers, a shop with its
// buyers, the drills, and the dashboard that watches them.
package demo

import (
	"cmp"
	"context"
	"log/slog"
	"os"

	"golang.org/x/sync/errgroup"

	"github.com/poolwatch/poolwatch/internal/lab/rehearse"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/server"
	"github.com/poolwatch/poolwatch/internal/server/config"
)

// temporaryHistory is small, since a demo has an incident a minute for as long as it is left running.
// A directory that the user names may hold real history, which must not be cut down to this.
const temporaryHistory = 16_000_000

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
func Run(ctx context.Context, options Options) (err error) {
	if options.Data == "" {
		if options.Data, err = os.MkdirTemp("", "poolwatch-demo-"); err != nil {
			return err
		}
		defer os.RemoveAll(options.Data)
		options.HistoryMaxSize = cmp.Or(options.HistoryMaxSize, temporaryHistory)
	}
	d := newDirector(options.Log)
	settings := config.Settings{Listen: options.Listen, Data: options.Data, History: config.History{MaxSize: options.HistoryMaxSize}}
	a, err := server.New(settings, server.Options{Log: options.Log, Drills: d})
	if err != nil {
		return err
	}
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error { return a.Run(running) })
	group.Go(func() error {
		shop, err := rehearse.OpenShop(running)
		if err != nil {
			return err
		}
		defer shop.Close()
		board := dashboard{Server: a, always: shop.Scene().AddTo(settings)}
		if err := board.Watch(rehearse.Scene{}); err != nil {
			return err
		}
		options.Ready(a.URL(), shop.URL+"/seckill/")
		d.direct(running, shop, board)
		return nil
	})
	if err := group.Wait(); ctx.Err() == nil {
		return err
	}
	return nil
}

// dashboard always follows the shop, and a drill beside it.
type dashboard struct {
	*server.Server
	always config.Settings
}

func (d dashboard) Watch(scene rehearse.Scene) error { return d.Reload(scene.AddTo(d.always)) }

// advisedPermits is what the dashboard recommends for the shop, or 0 if it withholds that.
func (d dashboard) advisedPermits() int {
	rep, _ := d.Latest()
	return int(rehearse.AdviceOn(rep, rehearse.ShopPool).Setting(report.SettingPermits).Recommended.Or(0))
}
