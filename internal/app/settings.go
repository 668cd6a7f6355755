package app

import (
	"cmp"
	"time"

	"github.com/prometheus/common/config"

	"github.com/poolwatch/poolwatch/alerts"
	"github.com/poolwatch/poolwatch/internal/frame"
)

// DefaultListen is where the dashboard listens unless told otherwise.
const DefaultListen = "127.0.0.1:9470"

// Settings is the settings file, and what the flags of serve add to it.
type Settings struct {
	Listen string `yaml:"listen"`
	// Data is the directory that the dashboard keeps its files in: see DataDirectory.
	Data    string          `yaml:"data"`
	History HistorySettings `yaml:"history"`
	// WebConfig is the exporter-toolkit's file, for TLS and passwords.
	WebConfig string `yaml:"web_config"`
	// NoLogin opens the dashboard to all, read-only.
	NoLogin bool `yaml:"no_login"`
	// WaitBudget is the longest wait that does no harm.
	WaitBudget Duration `yaml:"wait_budget"`

	Targets    []TargetSettings   `yaml:"targets"`
	FileSD     []FileSDSettings   `yaml:"file_sd"`
	Prometheus PrometheusSettings `yaml:"prometheus"`
	Databases  []DatabaseSettings `yaml:"databases"`
	Pools      []PoolSettings     `yaml:"pools"`

	// ExternalURL is where people reach the dashboard, for the links in alerts. Its path is the pages' prefix.
	ExternalURL   string                 `yaml:"external_url"`
	Alertmanagers []AlertmanagerSettings `yaml:"alertmanagers"`
	Alerts        alerts.Thresholds      `yaml:"alerts"`
}

// TargetSettings is one source to read. In a file it may be just its URL.
type TargetSettings struct {
	URL      config.Secret           `yaml:"url"`
	Interval Duration                `yaml:"interval"`
	HTTP     config.HTTPClientConfig `yaml:"http_config"`
	// Service and Instance name a metrics page or a console, in place of its host.
	Service  string `yaml:"service"`
	Instance string `yaml:"instance"`
	// ControlToken is the one that the service's Watcher was given. Without it, controls do not reach the target.
	ControlToken config.Secret `yaml:"control_token"`

	ServiceFile `yaml:",inline"`

	// A target from a file_sd file is discovered, and has labels.
	discovered bool
	labels     []frame.Label
}

// DatabaseSettings is one server to look at. In a file it may be just its DSN.
type DatabaseSettings struct {
	// Name is what a pool's settings call it.
	Name string        `yaml:"name"`
	DSN  config.Secret `yaml:"dsn"`
}

// PoolSettings is what the dashboard cannot see about some pools. An empty
// Service or Pool matches all; where entries overlap, the later one wins.
type PoolSettings struct {
	Service string `yaml:"service"`
	Pool    string `yaml:"pool"`
	// Database names the server behind the pool, where its address does not tell.
	Database string `yaml:"database"`
	// Pooler names the PgBouncer pool that it connects through, as "database/user" or
	// "service/database/user", where its address does not tell; or "none".
	Pooler     string            `yaml:"pooler"`
	WaitBudget Duration          `yaml:"wait_budget"`
	Alerts     alerts.Thresholds `yaml:"alerts"`

	Expectations `yaml:",inline"`
}

func (p *PoolSettings) matches(key frame.PoolKey) bool {
	return cmp.Or(p.Service, key.Service) == key.Service && cmp.Or(p.Pool, key.Pool) == key.Pool
}

// forPool merges the entries that match a pool over the defaults.
func (s *Settings) forPool(key frame.PoolKey) PoolSettings {
	merged := PoolSettings{WaitBudget: cmp.Or(s.WaitBudget, Duration(frame.DefaultWaitBudget))}
	for _, p := range s.Pools {
		if p.matches(key) {
			merged.Database = cmp.Or(p.Database, merged.Database)
			merged.Pooler = cmp.Or(p.Pooler, merged.Pooler)
			merged.Expectations = p.over(merged.Expectations)
			merged.WaitBudget = cmp.Or(p.WaitBudget, merged.WaitBudget)
		}
	}
	return merged
}

func (s *Settings) waitBudget(key frame.PoolKey) time.Duration {
	return time.Duration(s.forPool(key).WaitBudget)
}

// Duration is a time.Duration whose errors name their line in the settings file.
type Duration time.Duration
