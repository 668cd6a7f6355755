package app

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/prometheus/common/config"

	"github.com/poolwatch/poolwatch/internal/collect/source"
	"github.com/poolwatch/poolwatch/internal/report"
)

const (
	// defaultBackfill is as far back as advice looks.
	defaultBackfill = 24 * time.Hour
	longestBackfill = 7 * 24 * time.Hour
	// firstPoll is how often Prometheus is expected to answer, until it has shown how often it scrapes.
	firstPoll = 5 * time.Second
)

// PrometheusSettings is a Prometheus to find pools in. In a file it may be just its URL.
type PrometheusSettings struct {
	URL  config.Secret           `yaml:"url"`
	HTTP config.HTTPClientConfig `yaml:"http_config"`
	// Match keeps the series whose labels fit these regular expressions.
	Match map[string]string `yaml:"match"`
	// Backfill is how much of the past is read at start.
	Backfill *Duration `yaml:"backfill"`
}

// UnmarshalYAML reads the settings, or just the URL.
func (p *PrometheusSettings) UnmarshalYAML(unmarshal func(any) error) error {
	if unmarshal(&p.URL) == nil {
		return nil
	}
	type plain PrometheusSettings
	return unmarshal((*plain)(p))
}

// list has the settings, if they name a Prometheus.
func (p PrometheusSettings) list() []PrometheusSettings {
	if p.URL == "" {
		return nil
	}
	return []PrometheusSettings{p}
}

func (p PrometheusSettings) open() (*source.Prometheus, error) {
	return source.OpenPrometheus(source.Target{URL: string(p.URL), HTTP: p.HTTP}, p.Match)
}

func (p PrometheusSettings) backfill() time.Duration {
	if p.Backfill == nil {
		return defaultBackfill
	}
	return time.Duration(*p.Backfill)
}

// check lets the URL be missing, since a flag may give it.
func (p PrometheusSettings) check(targets map[string]bool) error {
	if p.backfill() > longestBackfill {
		return errors.New("backfill is longer than the limit of 168h")
	}
	if p.URL == "" {
		return nil
	}
	src, err := p.open()
	if err != nil {
		return err
	}
	defer src.Close()
	if targets[src.Name()] {
		return errors.New("it is also listed as a target")
	}
	return nil
}

func (a *App) followPrometheus(ctx context.Context, settings PrometheusSettings) {
	src, err := settings.open()
	if err != nil {
		return // The settings have been checked.
	}
	started := time.Now()
	a.fleet.AddTarget(src.Name(), firstPoll, started)
	defer a.fleet.RemoveTarget(src.Name())

	var filling sync.WaitGroup
	defer filling.Wait()
	sink := prometheusSink{Sink: a.fleet, startBackfill: func() {}}
	if settings.backfill() > 0 {
		sink.startBackfill = sync.OnceFunc(func() {
			now := time.Now()
			past, err := a.history.Backfill(ctx, now)
			filling.Go(func() {
				if err == nil {
					err = a.backfill(ctx, src, past, report.Range{From: now.Add(-settings.backfill()), To: now})
				}
				a.reportBackfill(ctx, err)
			})
		})
	}
	defer a.notices.set(backfillNotice, "")
	source.Follow(ctx, src, firstPoll, sink)
}

// prometheusSink starts the backfill before it passes a reading on, and says so when one has no pools.
type prometheusSink struct {
	source.Sink
	startBackfill func()
}

func (f prometheusSink) Ingest(name string, reading report.Reading, now time.Time) {
	f.startBackfill()
	f.Sink.Ingest(name, reading, now)
	if len(reading.Feeds) == 0 {
		f.Fail(name, errors.New("it has no recent pool metrics that poolwatch knows; docs/existing-pools.md lists the names"))
	}
}

func (a *App) reportBackfill(ctx context.Context, err error) {
	switch {
	case ctx.Err() != nil:
	case err != nil:
		a.log.Warn("cannot read the past from Prometheus", "error", err)
		a.notices.set(backfillNotice, "History and advice lack some of the past in Prometheus: "+err.Error()+".")
	default:
		a.log.Info("the past has been read from Prometheus")
	}
}
