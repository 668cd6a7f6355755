package app

import (
	"time"

	"github.com/prometheus/common/config"

	"github.com/poolwatch/poolwatch/alerts"
)

// AlertmanagerSettings is one Alertmanager to send to. In a file it may be just its URL.
type AlertmanagerSettings struct {
	URL  config.Secret           `yaml:"url"`
	HTTP config.HTTPClientConfig `yaml:"http_config"`
}

// UnmarshalYAML reads an Alertmanager, or just its URL.
func (m *AlertmanagerSettings) UnmarshalYAML(unmarshal func(any) error) error {
	if unmarshal(&m.URL) == nil {
		return nil
	}
	type plain AlertmanagerSettings
	return unmarshal((*plain)(m))
}

// AlertOptions gathers what the settings say about when alerts fire, for the
// dashboard and for the Prometheus rules alike.
func (s *Settings) AlertOptions() alerts.Options {
	options := alerts.Options{ExternalURL: s.ExternalURL, Thresholds: s.Alerts}
	options.WaitBudget = time.Duration(s.WaitBudget)
	for _, p := range s.Pools {
		limits := p.Alerts
		limits.WaitBudget = time.Duration(p.WaitBudget)
		options.Pools = append(options.Pools, alerts.PoolThresholds{Service: p.Service, Pool: p.Pool, Thresholds: limits})
	}
	return options
}

func (s *Settings) alertmanagers() []alerts.Alertmanager {
	list := make([]alerts.Alertmanager, len(s.Alertmanagers))
	for i, m := range s.Alertmanagers {
		list[i] = alerts.Alertmanager{URL: string(m.URL), HTTPConfig: &m.HTTP}
	}
	return list
}

func (s *Settings) checkAlerting() error {
	for i, m := range s.alertmanagers() {
		if err := m.Validate(); err != nil {
			return &settingError{"alertmanagers", "alertmanager", i, err}
		}
	}
	for i, p := range s.Pools {
		if err := (alerts.PoolThresholds{Thresholds: p.Alerts}).Validate(); err != nil {
			return &settingError{"pools", "pool", i, err}
		}
	}
	return s.AlertOptions().Validate()
}
