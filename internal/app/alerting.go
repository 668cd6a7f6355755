package app

import (
	"cmp"
	"context"
	"log/slog"
	"reflect"
	"sync"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/poolwatch/poolwatch/alerts"
	"github.com/poolwatch/poolwatch/internal/model"
)

// alerting raises alerts in the evaluation loop, and delivers them beside it.
// It is a prometheus.Collector of the deliveries.
type alerting struct {
	log *slog.Logger
	// ownURL is what links point to when the settings have no external URL.
	ownURL string

	// settings are those that evaluator and sender go by. Only judge uses them.
	settings  *Settings
	evaluator *alerts.Evaluator
	sender    atomic.Pointer[alerts.Sender]
	// replaced tells deliver that there is a new sender.
	replaced chan struct{}
}

func newAlerting(ownURL string, log *slog.Logger) *alerting {
	return &alerting{log: log, ownURL: ownURL, evaluator: alerts.NewEvaluator(alerts.Options{}), replaced: make(chan struct{}, 1)}
}

// judge returns the alerts of a report that has its findings and advice.
func (al *alerting) judge(settings *Settings, report *model.Report) []model.Alert {
	if settings != al.settings {
		al.configure(settings)
	}
	list := al.evaluator.Evaluate(report.Snapshot, report.Findings, report.Advice)
	if sender := al.sender.Load(); sender != nil {
		sender.Offer(list)
	}
	return list
}

func (al *alerting) configure(settings *Settings) {
	options := settings.AlertOptions()
	options.ExternalURL = cmp.Or(options.ExternalURL, al.ownURL)
	al.evaluator.Configure(options)

	before := al.settings
	al.settings = settings
	if before != nil && reflect.DeepEqual(before.Alertmanagers, settings.Alertmanagers) {
		return
	}
	sender, err := alerts.NewSender(settings.alertmanagers(), al.log)
	if err != nil {
		al.log.Error("cannot use the Alertmanagers in the settings", "error", err)
		return
	}
	al.sender.Store(sender)
	select {
	case al.replaced <- struct{}{}:
	default:
	}
}

// deliver runs the current sender until ctx ends.
func (al *alerting) deliver(ctx context.Context) {
	for ctx.Err() == nil {
		current, stop := context.WithCancel(ctx)
		var sending sync.WaitGroup
		if sender := al.sender.Load(); sender != nil {
			sending.Go(func() { sender.Run(current) })
		}
		select {
		case <-ctx.Done():
		case <-al.replaced:
		}
		stop()
		sending.Wait()
	}
}

func (*alerting) Describe(chan<- *prometheus.Desc) {}

func (al *alerting) Collect(out chan<- prometheus.Metric) {
	if sender := al.sender.Load(); sender != nil {
		sender.Collect(out)
	}
}
