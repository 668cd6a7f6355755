package report

import (
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
)

// AlertState is where an alert stands.
type AlertState string

// The states of an alert.
const (
	AlertPending  AlertState = "pending"
	AlertFiring   AlertState = "firing"
	AlertResolved AlertState = "resolved"
)

// Severity says how urgent an alert is.
type Severity string

// The severities.
const (
	SeverityCritical Severity = "critical"
	SeverityWarning  Severity = "warning"
	SeverityNone     Severity = "none"
)

// Alert says that something hurts.
type Alert struct {
	Name        string                 `json:"name"`
	State       AlertState             `json:"state"`
	Labels      AlertLabels            `json:"labels"`
	Annotations AlertAnnotations       `json:"annotations"`
	Since       time.Time              `json:"since"`
	Until       frame.Maybe[time.Time] `json:"until"`
	// Deliveries has an entry for each Alertmanager.
	Deliveries []Delivery `json:"deliveries,omitempty"`
	// Lingering is set while it fires on although its harm is known to have ended.
	Lingering bool `json:"-"`
	// Restored is set on one from before the dashboard's restart, until its harm is seen again.
	Restored bool `json:"-"`
}

// Key returns the pool that the alert is about. A sale's has only a service.
func (a Alert) Key() frame.PoolKey {
	return frame.PoolKey{Service: a.Labels.Service, Pool: a.Labels.Pool}
}

// AlertLabels identify an alert, and stay the same for its whole life.
type AlertLabels struct {
	Severity Severity `json:"severity"`
	Service  string   `json:"service_name,omitempty"`
	Pool     string   `json:"pool,omitempty"`
	Database string   `json:"database,omitempty"`
	Target   string   `json:"target,omitempty"`
}

// AlertAnnotations describe an alert, and may change while it fires.
type AlertAnnotations struct {
	Summary      string `json:"summary"`
	Description  string `json:"description,omitempty"`
	Instances    string `json:"instances,omitempty"`
	Cause        Cause  `json:"cause,omitempty"`
	Advice       string `json:"advice,omitempty"`
	DashboardURL string `json:"dashboard_url,omitempty"`
	RunbookURL   string `json:"runbook_url,omitempty"`
}

// Delivery is how far an alert has got with one Alertmanager.
type Delivery struct {
	// Alertmanager is its URL without credentials.
	Alertmanager string `json:"alertmanager"`
	// Delivered is when it last accepted the alert.
	Delivered frame.Maybe[time.Time] `json:"delivered"`
	// Problem is the last attempt's error, or empty if it succeeded.
	Problem string `json:"problem,omitempty"`
}
