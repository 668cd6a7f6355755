package server

import (
	"cmp"
	"context"
	"log/slog"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/poolwatch/poolwatch/alerts"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/server/config"
	"github.com/poolwatch/poolwatch/internal/statefile"
)

// resaveAlerts is how often the alerts are stored while none fires, resolves or is delivered.
const resaveAlerts = 15 * time.Second

// alerting raises alerts in the evaluation loop, and delivers them beside it.
// It is a prometheus.Collector of the deliveries.
type alerting struct {
	log *slog.Logger
	// ownURL is what links point to when the settings have no external URL.
	ownURL string

	// settings are those that evaluator and sender go by, until Evaluate finds others in latest.
	latest    *atomic.Pointer[config.Settings]
	settings  *config.Settings
	evaluator *alerts.Evaluator
	sender    atomic.Pointer[alerts.Sender]
	// replaced tells deliver that there is a new sender.
	replaced chan struct{}

	file statefile.File[alerts.State]
	// restored is what the first sender takes up.
	restored alerts.State
	// unsaved holds the latest state that is not on disk yet; savedAt and savedChanges describe it.
	unsaved      chan alerts.State
	savedAt      time.Time
	savedChanges int
	notices      *notices
}

// newAlerting takes up the alerts that the last run left in the data directory, if there is one.
func newAlerting(ownURL, data string, latest *atomic.Pointer[config.Settings], notices *notices, log *slog.Logger) *alerting {
	al := &alerting{
		log: log, ownURL: ownURL, latest: latest, notices: notices,
		evaluator: alerts.NewEvaluator(alerts.Options{}), replaced: make(chan struct{}, 1),
		file: statefile.In[alerts.State](data, "alerts.json", alerts.StateVersion), unsaved: make(chan alerts.State, 1),
	}
	restored, err := al.file.Read()
	if err != nil {
		log.Error("the alerts of the last run are forgotten; any that was undelivered is lost", "error", err)
	}
	al.restored = restored
	al.evaluator.Restore(restored)
	return al
}

// Evaluate returns a snapshot's alerts, and hands them on to be sent and stored.
func (al *alerting) Evaluate(snapshot report.Snapshot, findings []report.Finding, advice []report.Advice) []report.Alert {
	if settings := al.latest.Load(); settings != al.settings {
		al.configure(settings)
	}
	list := al.evaluator.Evaluate(snapshot, findings, advice)
	if sender := al.sender.Load(); sender != nil {
		sender.Offer(list)
		al.noteCutOff(sender.CutOff())
		changes := al.evaluator.Changes() + sender.Changes()
		// A state that is still waiting for the disk is replaced at a later evaluation.
		if len(al.unsaved) == 0 && (changes != al.savedChanges || snapshot.Now.Sub(al.savedAt) >= resaveAlerts) {
			al.savedAt, al.savedChanges = snapshot.Now, changes
			al.unsaved <- al.state()
		}
	}
	return list
}

func (al *alerting) noteCutOff(cutOff bool) {
	var notice string
	if cutOff {
		notice = "No Alertmanager takes alerts, so nobody is being paged. They are kept, and sent when one is back; the Alerts page has the error."
	}
	al.notices.set(pagingNotice, notice)
}

func (al *alerting) state() alerts.State {
	state := al.restored
	if sender := al.sender.Load(); sender != nil {
		state = alerts.State{}
		al.evaluator.Save(&state)
		sender.Save(&state)
	}
	return state
}

// keep writes each state that Evaluate hands over, until ctx ends.
func (al *alerting) keep(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case state := <-al.unsaved:
			al.write(state)
		}
	}
}

// close stores the last state. Call it once Evaluate, deliver and keep have returned.
func (al *alerting) close() { al.write(al.state()) }

func (al *alerting) write(state alerts.State) {
	var notice string
	if err := al.file.Write(state); err != nil {
		notice = "Alerts are not being saved, so a restart would lose any that is undelivered: " + err.Error()
	}
	if al.notices.set(alertsNotice, notice) {
		al.log.Warn(cmp.Or(notice, "alerts are being saved again"))
	}
}

func (al *alerting) configure(settings *config.Settings) {
	options := settings.AlertOptions()
	options.ExternalURL = cmp.Or(options.ExternalURL, al.ownURL)
	al.evaluator.Configure(options)

	before := al.settings
	al.settings = settings
	if before != nil && reflect.DeepEqual(before.Alertmanagers, settings.Alertmanagers) {
		return
	}
	sender, err := alerts.NewSender(settings.Receivers(), al.log)
	if err != nil {
		al.log.Error("cannot use the Alertmanagers in the settings", "error", err)
		return
	}
	sender.Restore(al.state())
	al.sender.Store(sender)
	al.restored = alerts.State{}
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
