package config

import (
	"errors"
	"time"

	promconfig "github.com/prometheus/common/config"

	"github.com/poolwatch/poolwatch/alerts"
	"github.com/poolwatch/poolwatch/internal/frame"
)

// Alertmanager is one Alertmanager to send to. In a file it may be just its URL.
type Alertmanager struct {
	URL  Secret                      `yaml:"url"`
	HTTP promconfig.HTTPClientConfig `yaml:"http_config"`
}

// UnmarshalYAML reads an Alertmanager, or just its URL.
func (m *Alertmanager) UnmarshalYAML(unmarshal func(any) error) error {
	type plain Alertmanager
	return urlOrSettings(unmarshal, &m.URL, (*plain)(m))
}

// AlertOptions gathers what the settings say about when alerts fire, for the
// dashboard and for the Prometheus rules alike.
func (s *Settings) AlertOptions() alerts.Options {
	options := alerts.Options{ExternalURL: s.ExternalURL, Given: func(key frame.PoolKey) alerts.Thresholds { return s.ForPool(key).Alerts }}
	for _, p := range s.Pools {
		options.Named = append(options.Named, frame.PoolKey{Service: p.Service, Pool: p.Pool})
	}
	return options
}

// Receivers returns the Alertmanagers as a Sender takes them.
func (s *Settings) Receivers() []alerts.Alertmanager {
	list := make([]alerts.Alertmanager, len(s.Alertmanagers))
	for i, m := range s.Alertmanagers {
		list[i] = alerts.Alertmanager{URL: string(m.URL), HTTPConfig: &m.HTTP}
	}
	return list
}

func (s *Settings) checkAlerting() error {
	for i, m := range s.Receivers() {
		if err := m.Validate(); err != nil {
			return &settingError{"alertmanagers", "alertmanager", i, err}
		}
	}
	for i, p := range s.Pools {
		p.Alerts.WaitBudget = time.Duration(p.WaitBudget)
		err := p.Alerts.Validate()
		if p.Alerts.DatabaseShare != 0 {
			err = errors.New("alerts: database_share is about a server, not a pool; put it under the top-level alerts")
		}
		if err != nil {
			return &settingError{"pools", "pool", i, err}
		}
	}
	top := s.Alerts
	top.WaitBudget = time.Duration(s.WaitBudget)
	return errors.Join(top.Validate(), s.AlertOptions().Validate())
}
